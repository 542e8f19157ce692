"""ItemKNN: Deshpande and Karypis, "Item-based Top-N Recommendation Algorithms", TOIS 2004."""

from dataclasses import dataclass

import torch

from recaudit.models.base import Recommender, Scorer
from recaudit.models.interactions import Interactions
from recaudit.models.settings import Strict, setting
from recaudit.ops.sparse import Sparse
from recaudit.ops.topk import top_k

_BLOCK_CELLS = 2**18  # stays in the processor's cache


class ItemKNN(Recommender):
    @dataclass(frozen=True)
    class Settings(Strict):
        k: int = setting(100, "Neighbours kept for each item.", ge=1)
        shrink: float = setting(0.0, "Added to the cosine's denominator.", ge=0)

    def __init__(self, train: Interactions, settings: Settings) -> None:
        super().__init__(train, settings)
        self.history, audience = train.history, train.audience
        norms = audience.row_sums().sqrt()
        k = min(settings.k, self.n_items)
        values = norms.new_empty(self.n_items, k)
        neighbours = torch.empty_like(values, dtype=torch.long)
        for items in audience.all_rows().split(max(8, _BLOCK_CELLS // self.n_items)):
            # S_ij = r_i·r_j / (‖r_i‖ ‖r_j‖ + shrink + 1e-6), and S_jj = 0
            similarity = audience.rows_times_sparse(items, self.history)
            similarity /= torch.outer(norms[items], norms).add_(settings.shrink + 1e-6)
            similarity.diagonal(int(items[0])).zero_()
            values[items], neighbours[items] = top_k(similarity, k)
        kept = values.nonzero(as_tuple=True)
        shape = (self.n_items, self.n_items)
        self.weights = Sparse.from_sorted(
            kept[0].contiguous(), neighbours[kept], values[kept], shape
        ).transposed()

    @classmethod
    def memory_needed(cls, train: Interactions, settings: Settings) -> int:
        return 60 * train.n_items * min(settings.k, train.n_items)

    def scorer(self) -> Scorer:
        """score(u, j) = Σ_i R_ui W_ij, over the neighbours i of the candidate j."""
        return Scorer(lambda users: self.history.rows_times_sparse(users, self.weights))
