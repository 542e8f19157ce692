"""NeuMF: He et al., "Neural Collaborative Filtering", WWW 2017."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from recaudit.models.base import Loss, small_normal
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.pair_base import PairRecommender
from recaudit.models.settings import TEMPERATURES, BuiltInTraining, Sizes, between, setting, tuned
from recaudit.models.slates import Slate
from recaudit.ops.dense import linear
from recaudit.ops.dropout import dropout
from recaudit.ops.lookup import row_products, rows
from recaudit.ops.mlp import MLP, Picked
from recaudit.ops.pair_network import PairNetwork


class NeuMF(PairRecommender):
    @dataclass(frozen=True)
    class Settings(BuiltInTraining):
        mf_embedding_size: int = setting(64, "Width of the product branch.", ge=1, le=1024)
        mlp_embedding_size: int = setting(16, "Width of the MLP's embeddings.", ge=1, le=1024)
        mlp_hidden_size: Sizes = setting((16, 8), "The MLP's layers.", min_length=1)
        dropout_prob: float = setting(0.5, "Dropout in the MLP.", ge=0, lt=1)
        learning_rate: float = tuned("learning_rate", 0.005)
        validate_every: int = tuned("validate_every", 5)
        patience: int = tuned("patience", 10)

    SEARCH = {
        "temperature": TEMPERATURES,
        "dropout_prob": [0.1, 0.3, 0.5],
        "learning_rate": between(0.001, 0.02),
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

    def loss(self, batch: Batch | Slate) -> Loss:
        def user_vectors(part: slice) -> Tensor:
            tables = self.user_mf, self.user_mlp
            return torch.cat([rows(table, batch.users[part]) for table in tables], 1)

        return Loss(self.ranking_losses(batch), user_vectors=user_vectors)

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        """logit = wᵀ [p_u ⊙ q_i ; MLP([p'_u ; q'_i])] + b"""
        mf_weight, mlp_weight = self._output_weights()
        crossed = row_products(self.user_mf, users, self.item_mf, items)
        deep = self.mlp(Picked(self.user_mlp, users), Picked(self.item_mlp, items))
        return crossed @ mf_weight + deep @ mlp_weight + self.output.bias

    def network(self, users: Tensor, items: Tensor) -> PairNetwork:
        """The first layer is a sum of a user's half and an item's half."""
        mf_weight, mlp_weight = self._output_weights()
        first, rate = self.mlp.layers[0], self.settings.dropout_prob if self.training else 0.0
        user_weight, item_weight = first.weight.chunk(2, 1)
        p = self.embedded(self.user_mf, users)
        if not self.settings.softmax:  # under which the product branch is a plain cosine
            p = p * mf_weight
        return PairNetwork(
            linear(dropout(self.embedded(self.user_mlp, users), rate), user_weight, first.bias),
            linear(dropout(self.embedded(self.item_mlp, items), rate), item_weight),
            self.later_layers(),
            (self.bounded(mlp_weight), self.output.bias),
            direct=(p, self.embedded(self.item_mf, items)),
        )
