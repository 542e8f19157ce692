"""NeuMF: He et al., "Neural Collaborative Filtering", WWW 2017."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from recaudit.models.base import Loss, NeuralRecommender, Scorer, binary_cross_entropy, small_normal
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.settings import Sizes, Training, setting, tuned
from recaudit.ops.dense import MLP, product
from recaudit.ops.lookup import rows, weighted_pair_dots
from recaudit.ops.pair_network import PairNetwork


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

    def __init__(self, train: Interactions, settings: Settings) -> None:
        super().__init__(train, settings)
        nodes = self.n_users + self.n_items  # users first
        self.mf_embeddings = small_normal(nodes, settings.mf_embedding_size)
        self.mlp_embeddings = small_normal(nodes, settings.mlp_embedding_size)
        sizes = [2 * settings.mlp_embedding_size, *settings.mlp_hidden_size]
        self.mlp = MLP(sizes, settings.dropout_prob)
        self.output = nn.Linear(settings.mf_embedding_size + sizes[-1], 1)

    def _output_weights(self) -> tuple[Tensor, ...]:
        return self.output.weight[0].tensor_split([self.settings.mf_embedding_size])

    def loss(self, batch: Batch) -> Loss:
        """logit = wᵀ [p_u ⊙ q_i ; MLP([p'_u ; q'_i])] + b"""
        users, items = batch.pairs()
        items = items + self.n_users
        mf_weight, mlp_weight = self._output_weights()
        joined = rows(self.mlp_embeddings, torch.stack([users, items], 1).flatten())
        logits = weighted_pair_dots(self.mf_embeddings, users, items, mf_weight)
        logits = logits + self.mlp(joined.view(len(users), -1)) @ mlp_weight + self.output.bias
        tables = self.mf_embeddings, self.mlp_embeddings
        return Loss(
            binary_cross_entropy(logits),
            user_vectors=lambda count: torch.cat([rows(t, users[:count]) for t in tables], 1),
        )

    def scorer(self) -> Scorer:
        sides = [self.n_users, self.n_items]
        mf_weight, mlp_weight = self._output_weights()
        p, q = self.mf_embeddings.split(sides)
        p = p * mf_weight
        # The first layer is a sum of a user's half and an item's half.
        first = self.mlp.layers[0]
        user_vectors, item_vectors = self.mlp_embeddings.split(sides)
        user_weight, item_weight = (half.contiguous() for half in first.weight.chunk(2, 1))
        halves = product(user_vectors, user_weight, first.bias), product(item_vectors, item_weight)
        deep = PairNetwork(*halves, self.mlp, mlp_weight, self.output.bias)
        return Scorer(
            block=lambda users: deep.block(users).add_(product(p[users], q)),
            pairs=lambda users, items: deep.pairs(users, items) + (p[users] * q[items]).sum(1),
        )
