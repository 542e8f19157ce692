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
        shrink: float = setting(30.0, "Added to the cosine's denominator.", ge=0)
        alpha: float = setting(
            0.5,
            "Power of the candidate's popularity there; the neighbour's has the rest.",
            ge=0,
            le=1,
        )

    SEARCH = {
        "k": between(10, 1000),
        "shrink": [0, 3, 10, 30, 100, 300, 1000],
        "alpha": between(0, 1, log=False),
    }

    def __init__(self, train: Interactions, settings: Settings) -> None:
        super().__init__(train, settings)
        own, other = (train.popularity**power for power in (settings.alpha, 1 - settings.alpha))

        def cosines(rows: Tensor, shared: Sparse) -> Tensor:
            """S_ij = r_i·r_j / (n_j^α n_i^(1−α) + shrink + 1e-6), after Aiolli (RecSys 2013)"""
            scale = shared.of_rows(own[rows]).mul_(other.index_select(0, shared.columns))
            return shared.values.div_(scale.add_(settings.shrink + 1e-6))

        # The neighbours are those of the candidate j.
        self.weights = self.nearest(train.audience, self.history, cosines).transposed()
