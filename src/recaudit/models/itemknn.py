"""ItemKNN: Deshpande and Karypis, "Item-based Top-N Recommendation Algorithms", TOIS 2004."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from recaudit.models.defaults import by_profile
from recaudit.models.interactions import Interactions
from recaudit.models.neighbourhood import NeighbourRecommender
from recaudit.models.settings import Strict, between, setting
from recaudit.ops.sparse import Sparse


class ItemKNN(NeighbourRecommender):
    @dataclass(frozen=True)
    class Settings(Strict):
        k: int | None = setting(
            None, "Neighbours kept for each item. Unset follows the data.", ge=1
        )
        shrink: float | None = setting(
            None, "Added to the cosine's denominator. Unset follows the data.", ge=0
        )
        alpha: float | None = setting(
            None,
            "Power of the candidate's popularity there; the neighbour's has the rest. "
            "Unset follows the data.",
            ge=0,
            le=1,
        )

    # Short profiles share few items, so a score must lean on popularity.
    FROM_DATA = {
        "k": by_profile(100, short=300),
        "shrink": by_profile(10.0, short=100.0),
        "alpha": by_profile(0.25, short=0.0),
    }
    SEARCH = {
        "k": between(10, 1000),
        "shrink": [0, 3, 10, 30, 100, 300, 1000],
        "alpha": between(0, 1, log=False),
    }

    def __init__(self, train: Interactions, settings: Any) -> None:
        super().__init__(train, settings)
        settings = self.settings
        own, other = (train.popularity**power for power in (settings.alpha, 1 - settings.alpha))

        def cosines(rows: Tensor, shared: Sparse) -> Tensor:
            """S_ij = r_i·r_j / (n_j^α n_i^(1−α) + shrink + 1e-6), after Aiolli (RecSys 2013)"""
            scale = shared.of_rows(own[rows]).mul_(other.index_select(0, shared.columns))
            return shared.values.div_(scale.add_(settings.shrink + 1e-6))

        # The neighbours are those of the candidate j.
        self.weights = self.nearest(train.audience, self.history, cosines).transposed()
