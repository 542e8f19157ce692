"""ItemKNN: Deshpande and Karypis, "Item-based Top-N Recommendation Algorithms", TOIS 2004."""

from dataclasses import dataclass

from torch import Tensor

from recaudit.models.interactions import Interactions
from recaudit.models.neighbourhood import NeighbourRecommender
from recaudit.models.settings import Strict, between, setting
from recaudit.ops.sparse import Sparse


class ItemKNN(NeighbourRecommender):
    @dataclass(frozen=True)
    class Settings(Strict):
        k: int = setting(100, "Neighbours kept for each item.", ge=1)
        shrink: float = setting(0.0, "Added to the cosine's denominator.", ge=0)

    SEARCH = {"k": between(10, 1000), "shrink": [0, 3, 10, 30, 100, 300, 1000]}

    def __init__(self, train: Interactions, settings: Settings) -> None:
        super().__init__(train, settings)
        norms = train.audience.row_sums().sqrt()

        def cosines(rows: Tensor, shared: Sparse) -> Tensor:
            """S_ij = r_i·r_j / (‖r_i‖ ‖r_j‖ + shrink + 1e-6)"""
            scale = shared.of_rows(norms[rows]).mul_(norms.index_select(0, shared.columns))
            return shared.values.div_(scale.add_(settings.shrink + 1e-6))

        # The neighbours are those of the candidate j.
        self.weights = self.nearest(train.audience, self.history, cosines).transposed()
