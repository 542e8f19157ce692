"""NNCF: Bai et al., "A Neural Collaborative Filtering Model with Interaction-based
Neighborhood", CIKM 2017."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from recaudit.models.base import Loss, small_normal
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.pair_base import PairRecommender
from recaudit.models.settings import TEMPERATURES, BuiltInTraining, Sizes, between, setting, tuned
from recaudit.models.slates import Slate
from recaudit.ops.convolution import pooled_convolution
from recaudit.ops.dense import linear
from recaudit.ops.dropout import dropout
from recaudit.ops.lookup import distinct, row_products, rows
from recaudit.ops.mlp import MLP, Picked
from recaudit.ops.pair_network import PairNetwork
from recaudit.ops.sparse import Sparse

_NODES_AT_ONCE = 4096


class NeighbourTower(nn.Module):
    """ReLU(max-pool(convolution(embeddings of a node's neighbours)))"""

    neighbours: Tensor

    def __init__(self, matrix: Sparse, settings: "NNCF.Settings") -> None:
        super().__init__()
        # Neighbours are drawn once, with replacement. The table's last row stands for "none".
        degrees = matrix.starts.diff()[:, None]
        draws = torch.randint(2**62, (matrix.n_rows, settings.neigh_num)).to(degrees.device)
        entries = matrix.starts[:-1, None] + draws % degrees.clamp(min=1)
        drawn = matrix.columns[entries.clamp(max=len(matrix.columns) - 1)].long()
        self.register_buffer("neighbours", drawn.where(degrees > 0, matrix.n_columns), False)
        self.embeddings = small_normal(matrix.n_columns + 1, settings.neigh_embedding_size)
        self.filters = nn.Conv1d(
            settings.neigh_embedding_size, settings.num_conv_kernel, settings.conv_kernel_size
        )
        self.pool = settings.pool_kernel_size

    def forward(self, ids: Tensor) -> Tensor:
        pooled = pooled_convolution(self.embeddings, self.neighbours[ids], self.filters, self.pool)
        return pooled.flatten(1)

    def of_batch(self, ids: Tensor) -> Picked:
        found, places = distinct(ids, len(self.neighbours))
        return Picked(self(found), places)

    def projected(
        self, ids: Tensor, rate: float, weight: Tensor, bias: Tensor | None = None
    ) -> Tensor:
        """These nodes' outputs, after dropout, times `weight`."""
        parts = [ids] if self.training else ids.split(_NODES_AT_ONCE)
        return torch.cat([linear(dropout(self(part), rate), weight, bias) for part in parts])


class NNCF(PairRecommender):
    @dataclass(frozen=True)
    class Settings(BuiltInTraining):
        ui_embedding_size: int = setting(64, "Width of the id embeddings.", ge=1, le=1024)
        neigh_embedding_size: int = setting(16, "Width of neighbours' embeddings.", ge=1, le=1024)
        neigh_num: int = setting(20, "Neighbours drawn at random for each node.", ge=1)
        num_conv_kernel: int = setting(16, "Convolution filters.", ge=1, le=1024)
        conv_kernel_size: int = setting(5, "Length of a filter.", ge=1)
        pool_kernel_size: int = setting(5, "Length and stride of the max-pool.", ge=1)
        mlp_hidden_size: Sizes = setting((16, 8), "The MLP's layers.", min_length=1)
        dropout: float = setting(0.5, "Dropout in the MLP.", ge=0, lt=1)
        learning_rate: float = tuned("learning_rate", 0.005)
        validate_every: int = tuned("validate_every", 5)
        patience: int = tuned("patience", 10)

        @property
        def windows(self) -> int:
            return (self.neigh_num - self.conv_kernel_size + 1) // self.pool_kernel_size

        def __post_init__(self) -> None:
            if self.windows < 1:
                raise ValueError("neigh_num is too small for one convolution and one pool")

    SEARCH = {
        "temperature": TEMPERATURES,
        "dropout": [0.1, 0.3, 0.5],
        "learning_rate": between(0.001, 0.02),
    }

    def __init__(self, train: Interactions, settings: Settings) -> None:
        super().__init__(train, settings)
        self.user_embeddings = small_normal(self.n_users, settings.ui_embedding_size)
        self.item_embeddings = small_normal(self.n_items, settings.ui_embedding_size)
        self.user_tower = NeighbourTower(train.history, settings)
        self.item_tower = NeighbourTower(train.audience, settings)
        self.widths = [
            settings.ui_embedding_size,
            *[settings.windows * settings.num_conv_kernel] * 2,
        ]
        self.mlp = MLP([sum(self.widths), *settings.mlp_hidden_size], settings.dropout)
        self.output = nn.Linear(settings.mlp_hidden_size[-1], 1)
        if settings.softmax:
            self._start_as_cosine()

    @torch.no_grad()
    def _start_as_cosine(self) -> None:
        """Each unit of the first layer starts near 1 + p·q, and later ones as means of those."""
        first, *later = self.mlp.layers
        first.weight[:, : self.widths[0]] += 1
        first.bias += 1
        for layer in [*later, self.output]:
            layer.weight.uniform_(0, 2 / layer.in_features)
            layer.bias.zero_()

    def loss(self, batch: Batch | Slate) -> Loss:
        def user_vectors(part: slice) -> Tensor:
            users = batch.users[part]
            return torch.cat([rows(self.user_embeddings, users), self.user_tower(users)], 1)

        return Loss(self.ranking_losses(batch), user_vectors=user_vectors)

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        """logit = wᵀ MLP([p_u ⊙ q_i ; c_u ; c_i]) + b"""
        crossed = row_products(self.user_embeddings, users, self.item_embeddings, items)
        c_u, c_i = self.user_tower.of_batch(users), self.item_tower.of_batch(items)
        return self.output(self.mlp(crossed, c_u, c_i))

    def network(self, users: Tensor, items: Tensor) -> PairNetwork:
        first, rate = self.mlp.layers[0], self.settings.dropout if self.training else 0.0
        crossed, user_weight, item_weight = first.weight.split(self.widths, 1)
        p = self.embedded(self.user_embeddings, users)
        q = self.embedded(self.item_embeddings, items)
        return PairNetwork(
            self.user_tower.projected(users, rate, user_weight, first.bias),
            self.item_tower.projected(items, rate, item_weight),
            self.later_layers(),
            (self.bounded(self.output.weight[0]), self.output.bias),
            crossed=(p, q, self.bounded(crossed, torch.inf)),
        )
