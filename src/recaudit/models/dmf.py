"""DMF: Xue et al., "Deep Matrix Factorization Models for Recommender Systems", IJCAI 2017."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from recaudit.models.base import Loss, Scorer, binary_cross_entropy, small_normal
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.settings import TEMPERATURES, BuiltInTraining, Sizes, between, setting, tuned
from recaudit.models.slates import Slate, cosine_losses
from recaudit.models.softmax_base import SoftmaxRecommender
from recaudit.ops.dropout import dropout
from recaudit.ops.lookup import distinct, pair_dots, rows
from recaudit.ops.mlp import MLP
from recaudit.ops.sparse import Sparse


class RowTower(nn.Module):
    """MLP(W r), for r a row of the interaction matrix."""

    def __init__(self, matrix: Sparse, sizes: list[int], settings: "DMF.Settings") -> None:
        super().__init__()
        self.matrix = matrix
        self.input_dropout = settings.input_dropout
        self.projection = small_normal(matrix.n_columns, sizes[0])
        self.mlp = MLP(sizes, signed=settings.softmax)  # or no cosine could be negative
        for layer in self.mlp.layers:
            if settings.softmax:
                _pass_on(layer.weight)
            else:
                nn.init.normal_(layer.weight, std=0.01)
            nn.init.zeros_(layer.bias)

    def forward(self, ids: Tensor) -> Tensor:
        matrix = self.matrix
        if self.training and self.input_dropout:
            matrix = matrix.with_values(dropout(matrix.values, self.input_dropout))
        return self.mlp(matrix.rows_times(ids, self.projection))


@torch.no_grad()
def _pass_on(weight: Tensor) -> None:
    """Start a widening layer as x -> [x ; −x], of which ReLU loses nothing, and a narrowing one as
    the way back. From small random weights, the towers are slow to learn anything."""
    width = min(weight.shape)
    outputs, inputs = (torch.arange(count) for count in weight.shape)
    signs = (-1) ** (outputs[:, None] // width + inputs // width)
    weight.normal_(std=0.01).add_(signs * (outputs[:, None] % width == inputs % width))


class DMF(SoftmaxRecommender):
    pointwise = True

    @dataclass(frozen=True)
    class Settings(BuiltInTraining):
        user_embedding_size: int = setting(64, "Width of the users' projection.", ge=1, le=1024)
        item_embedding_size: int = setting(64, "Width of the items' projection.", ge=1, le=1024)
        user_hidden_size_list: Sizes = setting((128, 64), "The user tower's layers.", min_length=1)
        item_hidden_size_list: Sizes = setting((128, 64), "The item tower's layers.", min_length=1)
        input_dropout: float = setting(0.5, "Share of a row's entries dropped.", ge=0, lt=1)
        learning_rate: float = tuned("learning_rate", 0.002)

        def __post_init__(self) -> None:
            if self.user_hidden_size_list[-1] != self.item_hidden_size_list[-1]:
                raise ValueError("both towers must end in the same width")

    SEARCH = {
        "temperature": TEMPERATURES,
        "learning_rate": between(0.0003, 0.01),
        "input_dropout": [0, 0.25, 0.5, 0.75],
    }

    def __init__(self, train: Interactions, settings: Settings) -> None:
        super().__init__(train, settings)
        user_sizes = [settings.user_embedding_size, *settings.user_hidden_size_list]
        item_sizes = [settings.item_embedding_size, *settings.item_hidden_size_list]
        self.user_tower = RowTower(train.history, user_sizes, settings)
        self.item_tower = RowTower(train.audience, item_sizes, settings)

    def loss(self, batch: Batch | Slate) -> Loss:
        items = torch.cat([batch.positives, batch.negatives.flatten()])
        user_ids, users = distinct(batch.users, self.n_users)
        item_ids, items = distinct(items, self.n_items)
        vectors = torch.cat([self.user_tower(user_ids), self.item_tower(item_ids)])
        positives, negatives = (items + len(user_ids)).tensor_split([len(users)])
        negatives = negatives.view_as(batch.negatives)
        at = batch._replace(users=users, positives=positives, negatives=negatives)
        if isinstance(at, Slate):
            ranking = cosine_losses(vectors, at, self.settings.temperature)
        else:
            ranking = binary_cross_entropy(pair_dots(vectors, *at.pairs()))
        return Loss(ranking, user_vectors=lambda part: rows(vectors, users[part]))

    def scorer(self) -> Scorer:
        towers = self.user_tower, self.item_tower
        return self.vector_scorer(*(tower(tower.matrix.all_rows()) for tower in towers))
