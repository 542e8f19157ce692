"""NNCF: Bai et al., "A Neural Collaborative Filtering Model with Interaction-based
Neighborhood", CIKM 2017."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from recaudit.models.base import Loss, NeuralRecommender, Scorer, binary_cross_entropy, small_normal
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.settings import Sizes, Training, between, setting, tuned
from recaudit.ops.convolution import pooled_convolution
from recaudit.ops.dense import product
from recaudit.ops.lookup import distinct, row_products, rows
from recaudit.ops.mlp import MLP, Picked
from recaudit.ops.pair_network import PAIR_COST, PairNetwork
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

    def projected(self, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """Every node's output times `weight`."""
        ids = torch.arange(len(self.neighbours), device=weight.device)
        out = weight.new_empty(len(ids), len(weight))
        for part in ids.split(_NODES_AT_ONCE):
            out[part] = product(self(part), weight, bias)
        return out


class NNCF(NeuralRecommender):
    pointwise = True

    @dataclass(frozen=True)
    class Settings(Training):
        ui_embedding_size: int = setting(64, "Width of the id embeddings.", ge=1, le=1024)
        neigh_embedding_size: int = setting(32, "Width of neighbours' embeddings.", ge=1, le=1024)
        neigh_num: int = setting(20, "Neighbours drawn at random for each node.", ge=1)
        num_conv_kernel: int = setting(16, "Convolution filters.", ge=1, le=1024)
        conv_kernel_size: int = setting(5, "Length of a filter.", ge=1)
        pool_kernel_size: int = setting(5, "Length and stride of the max-pool.", ge=1)
        mlp_hidden_size: Sizes = setting((64, 32, 16), "The MLP's layers.", min_length=1)
        dropout: float = setting(0.5, "Dropout before each MLP layer.", ge=0, lt=1)
        batch_size: int | None = tuned("batch_size", None)
        batches_per_epoch: int = tuned("batches_per_epoch", 20)
        learning_rate: float = tuned("learning_rate", 0.008)
        averaging: float = tuned("averaging", 0.8)
        patience: int = tuned("patience", 10)

        @property
        def windows(self) -> int:
            return (self.neigh_num - self.conv_kernel_size + 1) // self.pool_kernel_size

        def __post_init__(self) -> None:
            if self.windows < 1:
                raise ValueError("neigh_num is too small for one convolution and one pool")

    SEARCH = {
        "dropout": [0.1, 0.3, 0.5],
        "learning_rate": between(0.001, 0.03),
        "batches_per_epoch": [10, 20, 40],
        "patience": [10, 25],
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

    def loss(self, batch: Batch) -> Loss:
        """logit = wᵀ MLP([p_u ⊙ q_i ; c_u ; c_i]) + b"""
        users, items = batch.pairs()
        p, q = self.user_embeddings, self.item_embeddings
        c_u, c_i = self.user_tower.of_batch(users), self.item_tower.of_batch(items)
        logits = self.output(self.mlp(row_products(p, users, q, items), c_u, c_i))
        return Loss(
            binary_cross_entropy(logits),
            user_vectors=lambda count: torch.cat(
                [rows(p, users[:count]), rows(c_u.table, c_u.ids[:count])], 1
            ),
        )

    def scorer(self) -> Scorer:
        first = self.mlp.layers[0]
        crossed, user, item = (part.contiguous() for part in first.weight.split(self.widths, 1))
        network = PairNetwork(
            self.user_tower.projected(user, first.bias),
            self.item_tower.projected(item),
            self.mlp,
            self.output.weight[0],
            self.output.bias,
            crossed=(self.user_embeddings, self.item_embeddings, crossed),
        )
        return Scorer(network.block, network.pairs, pair_cost=PAIR_COST)
