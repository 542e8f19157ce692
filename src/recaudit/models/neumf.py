"""NeuMF: He et al., "Neural Collaborative Filtering", WWW 2017."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from recaudit.models.base import Loss, NeuralRecommender, Scorer, binary_cross_entropy, small_normal
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.settings import Sizes, Training, between, setting, tuned
from recaudit.ops.dense import product
from recaudit.ops.lookup import row_products, rows
from recaudit.ops.mlp import MLP, Picked
from recaudit.ops.pair_network import PAIR_COST, PairNetwork


class NeuMF(NeuralRecommender):
    pointwise = True

    @dataclass(frozen=True)
    class Settings(Training):
        mf_embedding_size: int = setting(64, "Width of the product branch.", ge=1, le=1024)
        mlp_embedding_size: int = setting(64, "Width of the MLP's embeddings.", ge=1, le=1024)
        mlp_hidden_size: Sizes = setting((128, 64), "The MLP's layers.", min_length=1)
        dropout_prob: float = setting(0.1, "Dropout before each MLP layer.", ge=0, lt=1)
        batch_size: int | None = tuned("batch_size", None)
        batches_per_epoch: int = tuned("batches_per_epoch", 40)
        learning_rate: float = tuned("learning_rate", 0.002)
        averaging: float = tuned("averaging", 0.8)
        patience: int = tuned("patience", 8)

    SEARCH = {
        "dropout_prob": [0, 0.1, 0.3, 0.5],
        "learning_rate": between(0.0005, 0.03),
        "batches_per_epoch": [5, 10, 20, 40],
        "patience": [8, 25],
    }

    def __init__(self, train: Interactions, settings: Settings) -> None:
        super().__init__(train, settings)
        self.user_mf = small_normal(self.n_users, settings.mf_embedding_size)
        self.item_mf = small_normal(self.n_items, settings.mf_embedding_size)
        self.user_mlp = small_normal(self.n_users, settings.mlp_embedding_size)
        self.item_mlp = small_normal(self.n_items, settings.mlp_embedding_size)
        sizes = [2 * settings.mlp_embedding_size, *settings.mlp_hidden_size]
        self.mlp = MLP(sizes, settings.dropout_prob)
        self.output = nn.Linear(settings.mf_embedding_size + sizes[-1], 1)

    def _output_weights(self) -> tuple[Tensor, ...]:
        return self.output.weight[0].tensor_split([self.settings.mf_embedding_size])

    def loss(self, batch: Batch) -> Loss:
        """logit = wᵀ [p_u ⊙ q_i ; MLP([p'_u ; q'_i])] + b"""
        users, items = batch.pairs()
        mf_weight, mlp_weight = self._output_weights()
        crossed = row_products(self.user_mf, users, self.item_mf, items)
        deep = self.mlp(Picked(self.user_mlp, users), Picked(self.item_mlp, items))
        logits = crossed @ mf_weight + deep @ mlp_weight + self.output.bias
        tables = self.user_mf, self.user_mlp
        return Loss(
            binary_cross_entropy(logits),
            user_vectors=lambda count: torch.cat([rows(t, users[:count]) for t in tables], 1),
        )

    def scorer(self) -> Scorer:
        mf_weight, mlp_weight = self._output_weights()
        p, q = self.user_mf * mf_weight, self.item_mf
        # The first layer is a sum of a user's half and an item's half.
        first = self.mlp.layers[0]
        user, item = (half.contiguous() for half in first.weight.chunk(2, 1))
        halves = product(self.user_mlp, user, first.bias), product(self.item_mlp, item)
        deep = PairNetwork(*halves, self.mlp, mlp_weight, self.output.bias)
        return Scorer(
            block=lambda users: deep.block(users).add_(product(p[users], q)),
            pairs=lambda users, items: deep.pairs(users, items) + (p[users] * q[items]).sum(1),
            pair_cost=PAIR_COST,
        )
