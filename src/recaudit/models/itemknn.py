"""ItemKNN: Deshpande and Karypis, "Item-based Top-N Recommendation Algorithms", TOIS 2004."""

from dataclasses import dataclass

from torch import Tensor

from recaudit.models.base import Recommender, Scorer
from recaudit.models.interactions import Interactions
from recaudit.models.settings import Strict, setting
from recaudit.ops.sparse import Sparse
from recaudit.ops.sparse_product import dense_product, product_parts
from recaudit.ops.topk import Best


class ItemKNN(Recommender):
    @dataclass(frozen=True)
    class Settings(Strict):
        k: int = setting(100, "Neighbours kept for each item.", ge=1)
        shrink: float = setting(0.0, "Added to the cosine's denominator.", ge=0)

    def __init__(self, train: Interactions, settings: Settings) -> None:
        super().__init__(train, settings)
        self.history, audience = train.history, train.audience
        norms = audience.row_sums().sqrt()
        items = audience.all_rows()
        itself = Sparse.from_sorted(items, items, norms, (self.n_items, self.n_items))
        nearest = Best(itself, min(settings.k, self.n_items))
        for rows, shared in product_parts(audience, self.history):
            # S_ij = r_i·r_j / (‖r_i‖ ‖r_j‖ + shrink + 1e-6), for i ≠ j
            scale = norms[rows].index_select(0, shared.entry_rows())
            scale.mul_(norms.index_select(0, shared.columns)).add_(settings.shrink + 1e-6)
            nearest.take_entries(rows, shared.with_values(shared.values / scale))
        kept = (nearest.scores > 0).nonzero(as_tuple=True)
        shape = (self.n_items, self.n_items)
        self.weights = Sparse.from_sorted(
            kept[0].contiguous(), nearest.columns[kept], nearest.scores[kept], shape
        ).transposed()

    @classmethod
    def memory_needed(cls, train: Interactions, settings: Settings) -> int:
        return 60 * train.n_items * min(settings.k, train.n_items)

    def scorer(self) -> Scorer:
        """score(u, j) = Σ_i R_ui W_ij, over the neighbours i of the candidate j."""
        return Scorer(
            block=lambda users: dense_product(self.history.select(users), self.weights),
            search=self._search,
        )

    def _search(self, users: Tensor, best: Best) -> None:
        # Most scores are 0. Only the first unseen items can enter a list with that score.
        leading = best.scores.shape[1] + best.barred.starts.diff()
        for rows, scores in product_parts(self.history.select(users), self.weights, leading):
            best.take_entries(rows, scores)
