"""What the four graph models share: one table of nodes, users first, and the loss."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from recaudit.models.base import Loss, Scorer
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.slates import Slate, cosine_losses
from recaudit.models.softmax_base import SoftmaxRecommender
from recaudit.ops.graph import normalised_adjacency
from recaudit.ops.lookup import dot_differences, rows, squared_lengths
from recaudit.ops.reach import narrowed
from recaudit.ops.sparse import Sparse


class GraphRecommender(SoftmaxRecommender):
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
        return self.vector_scorer(*self().split([self.n_users, self.n_items]))

    def node_rows(self, batch: Batch | Slate) -> Batch | Slate:
        """The batch as rows of a table of all nodes."""
        return batch._replace(
            positives=batch.positives + self.n_users, negatives=batch.negatives + self.n_users
        )

    def focus(self, batch: Batch | Slate) -> tuple[Tensor | None, Batch | Slate]:
        """The nodes that a batch needs, or None for all, and the batch as rows of their table."""
        nodes, places = narrowed(_all_ids(self.node_rows(batch)), self.graph)
        users, positives, negatives = _by_column(places, batch)
        negatives = negatives.view_as(batch.negatives)
        return nodes, batch._replace(users=users, positives=positives, negatives=negatives)

    def regulariser(
        self, batch: Batch | Slate, squared: bool = False, added: float = 0.0
    ) -> Tensor | float:
        """λ (‖users‖ + ‖positives‖ + ‖negatives‖) / B, of the embeddings, with `added` in each
        row's squared length. As in RecBole, norms are not squared."""
        if not self.settings.reg_weight:
            return 0.0
        at = self.node_rows(batch)
        lengths = squared_lengths(self.embeddings, _all_ids(at)) + added
        squares = torch.stack([column.sum() for column in _by_column(lengths, at)])
        norms = squares / 2 if squared else squares.sqrt()
        return norms.sum() * (self.settings.reg_weight / len(at.users))

    def ranking_loss(self, final: list[Tensor], at: Batch | Slate, penalty: Tensor | float) -> Loss:
        """The softmax over cosines, or BPR. The final vectors may come in parts, side by side."""
        if isinstance(at, Slate):
            whole = torch.cat(final, 1) if len(final) > 1 else final[0]
            ranking = cosine_losses(whole, at, self.settings.temperature)
        else:
            margin = torch.stack([dot_differences(columns, *at) for columns in final]).sum(0)
            ranking = -torch.log(1e-10 + torch.sigmoid(margin))

        def user_vectors(part: slice) -> Tensor:
            return torch.cat([rows(columns, at.users[part]) for columns in final], 1)

        return Loss(ranking, penalty, user_vectors)


def _all_ids(batch: Batch | Slate) -> Tensor:
    return torch.cat([batch.users, batch.positives, batch.negatives.flatten()])


def _by_column(values: Tensor, batch: Batch | Slate) -> tuple[Tensor, ...]:
    """Values for `_all_ids`, as those of the users, the positives and the negatives."""
    return values.split([len(batch.users), len(batch.positives), batch.negatives.numel()])
