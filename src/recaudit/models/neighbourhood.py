"""What models with sparse, positive item-to-item weights share."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from recaudit.models.base import Recommender, Scorer
from recaudit.models.interactions import Interactions
from recaudit.ops.sparse import Sparse
from recaudit.ops.sparse_product import dense_product, for_product_parts
from recaudit.ops.topk import Best


class NeighbourRecommender(Recommender):
    """score(u, j) = Σ_i R_ui W_ij"""

    weights: Sparse

    def __init__(self, train: Interactions, settings: Any) -> None:
        super().__init__(train, settings)
        self.history = train.history

    def nearest(
        self, left: Sparse, right: Sparse, weigh: Callable[[Tensor, Sparse], Tensor]
    ) -> Sparse:
        """The `k` largest of each row of left @ right, off the diagonal, after `weigh`."""
        items, shape = left.all_rows(), (self.n_items, self.n_items)
        itself = Sparse.from_sorted(items, items, torch.ones_like(items), shape)
        best = Best(itself, min(self.settings.k, self.n_items))
        for_product_parts(
            lambda rows, part: best.take_entries(rows, part.with_values(weigh(rows, part))),
            left,
            right,
        )
        columns, scores = best.ranked
        kept = scores > 0
        starts = torch.cat([items.new_zeros(1), kept.sum(1).cumsum(0)])
        entries = kept.flatten().nonzero().squeeze(1)
        columns, scores = (part.flatten().index_select(0, entries) for part in (columns, scores))
        return Sparse(starts, columns.int(), scores, self.n_items)

    @classmethod
    def memory_needed(cls, train: Interactions, settings: Any) -> int:
        return 60 * train.n_items * min(settings.k, train.n_items)

    def scorer(self) -> Scorer:
        return Scorer(
            block=lambda users: dense_product(self.history.select(users), self.weights),
            search=self._search,
        )

    def _search(self, users: Tensor, best: Best) -> None:
        for_product_parts(best.take_entries, self.history.select(users), self.weights)
        best.take_zeros(torch.arange(len(users)))
