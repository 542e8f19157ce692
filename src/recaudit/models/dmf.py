"""DMF: Xue et al., "Deep Matrix Factorization Models for Recommender Systems", IJCAI 2017."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from recaudit.models.base import (
    Loss,
    NeuralRecommender,
    Scorer,
    binary_cross_entropy,
    dot_scorer,
    small_normal,
)
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.settings import Sizes, Training, between, setting, tuned
from recaudit.ops.lookup import distinct, pair_dots, rows
from recaudit.ops.mlp import MLP
from recaudit.ops.sparse import Sparse


class RowTower(nn.Module):
    """MLP(W r), for r a row of the interaction matrix."""

    def __init__(self, matrix: Sparse, sizes: list[int]) -> None:
        super().__init__()
        self.matrix = matrix
        self.projection = small_normal(matrix.n_columns, sizes[0])
        self.mlp = MLP(sizes)
        for layer in self.mlp.layers:
            nn.init.normal_(layer.weight, std=0.01)
            nn.init.zeros_(layer.bias)

    def forward(self, ids: Tensor) -> Tensor:
        return self.mlp(self.matrix.rows_times(ids, self.projection))


class DMF(NeuralRecommender):
    pointwise = True

    @dataclass(frozen=True)
    class Settings(Training):
        user_embedding_size: int = setting(64, "Width of the users' projection.", ge=1, le=1024)
        item_embedding_size: int = setting(64, "Width of the items' projection.", ge=1, le=1024)
        user_hidden_size_list: Sizes = setting((64, 64), "The user tower's layers.", min_length=1)
        item_hidden_size_list: Sizes = setting((64, 64), "The item tower's layers.", min_length=1)
        batch_size: int | None = tuned("batch_size", None)
        batches_per_epoch: int = tuned("batches_per_epoch", 20)
        learning_rate: float = tuned("learning_rate", 0.002)
        min_epochs: int = tuned("min_epochs", 100)
        patience: int = tuned("patience", 25)

        def __post_init__(self) -> None:
            if self.user_hidden_size_list[-1] != self.item_hidden_size_list[-1]:
                raise ValueError("both towers must end in the same width")

    SEARCH = {
        "learning_rate": between(0.0003, 0.02),
        "batches_per_epoch": [5, 10, 20, 40],
        "averaging": [0, 0.8],
    }

    def __init__(self, train: Interactions, settings: Settings) -> None:
        super().__init__(train, settings)
        user_sizes = [settings.user_embedding_size, *settings.user_hidden_size_list]
        item_sizes = [settings.item_embedding_size, *settings.item_hidden_size_list]
        self.user_tower = RowTower(train.history, user_sizes)
        self.item_tower = RowTower(train.audience, item_sizes)

    def loss(self, batch: Batch) -> Loss:
        users, items = batch.pairs()
        user_ids, user_places = distinct(users, self.n_users)
        item_ids, item_places = distinct(items, self.n_items)
        vectors = torch.cat([self.user_tower(user_ids), self.item_tower(item_ids)])
        logits = pair_dots(vectors, user_places, item_places + len(user_ids))
        return Loss(
            binary_cross_entropy(logits),
            user_vectors=lambda count: rows(vectors, user_places[:count]),
        )

    def scorer(self) -> Scorer:
        towers = self.user_tower, self.item_tower
        return dot_scorer(*(tower(tower.matrix.all_rows()) for tower in towers))
