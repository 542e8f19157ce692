"""What the four graph models share: one table of nodes, users first, and the BPR loss."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from recaudit.models.base import Loss, NeuralRecommender, Scorer, dot_scorer
from recaudit.models.interactions import Batch, Interactions
from recaudit.ops.graph import normalised_adjacency
from recaudit.ops.lookup import pair_dots, rows, squared_lengths
from recaudit.ops.reach import narrowed
from recaudit.ops.sparse import Sparse


class GraphRecommender(NeuralRecommender):
    def __init__(self, train: Interactions, settings: Any, initialise: Callable[..., Any]) -> None:
        super().__init__(train, settings)
        tables = [torch.empty(n, settings.embedding_size) for n in (self.n_users, self.n_items)]
        self.embeddings = nn.Parameter(torch.cat([initialise(table) for table in tables]))
        self.use_edges(train.history)

    def use_edges(self, history: Sparse) -> None:
        """Propagate over this users x items matrix from now on."""
        self.history = history
        self.graph = normalised_adjacency(history)

    def forward(self) -> Tensor:
        """The final vector of every node."""
        raise NotImplementedError

    def scorer(self) -> Scorer:
        return dot_scorer(*self().split([self.n_users, self.n_items]))

    def node_rows(self, batch: Batch) -> Batch:
        """The batch as rows of a table of all nodes."""
        return Batch(batch.users, *(items + self.n_users for items in batch[1:]))

    def focus(self, batch: Batch) -> tuple[Tensor | None, Batch]:
        """The nodes that a batch needs, or None for all, and the batch as rows of their table."""
        nodes, places = narrowed(torch.cat(self.node_rows(batch)), self.graph)
        return nodes, Batch(*places.view(3, -1))

    def regulariser(self, table: Tensor, at: Batch, squared: bool = False) -> Tensor:
        """λ (‖users‖ + ‖positives‖ + ‖negatives‖) / B. As in RecBole, norms are not squared."""
        squares = squared_lengths(table, torch.cat(at)).view(3, -1).sum(1)
        norms = squares / 2 if squared else squares.sqrt()
        return norms.sum() * (self.settings.reg_weight / len(at.users))


def margins(final: Tensor, at: Batch) -> Tensor:
    """s⁺ − s⁻ for each triple of rows."""
    positive, negative = pair_dots(final, *at.pairs()).view(2, -1)
    return positive - negative


def bpr(final: Tensor, at: Batch, penalty: Tensor) -> Loss:
    ranking = -torch.log(1e-10 + torch.sigmoid(margins(final, at)))
    return Loss(ranking, penalty, lambda count: rows(final, at.users[:count]))
