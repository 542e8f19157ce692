"""RP3beta: Paudel et al., "Updatable, Accurate, Diverse, and Scalable Recommendations for
Interactive Applications", TiiS 2016."""

from dataclasses import dataclass

from torch import Tensor

from recaudit.models.interactions import Interactions
from recaudit.models.neighbourhood import NeighbourRecommender
from recaudit.models.settings import Strict, between, setting
from recaudit.ops.sparse import Sparse


class RP3beta(NeighbourRecommender):
    @dataclass(frozen=True)
    class Settings(Strict):
        k: int = setting(200, "Destinations kept for each item.", ge=1)
        alpha: float = setting(0.8, "Power of each step's probability.", ge=0, le=2)
        beta: float = setting(0.6, "Power of the popularity that divides a score.", ge=0, le=2)

    SEARCH = {
        "k": between(10, 1000),
        "alpha": between(0, 1.5, log=False),
        "beta": between(0, 1, log=False),
    }

    def __init__(self, train: Interactions, settings: Settings) -> None:
        """W_ij = Σ_u R_ui R_uj / (d_i d_u)^α / d_j^β, for a walk from i over u to j."""
        super().__init__(train, settings)
        history, alpha = self.history, settings.alpha
        popularity = train.audience.row_sums().clamp(min=1e-6)
        steps = history.with_values(history.of_rows(history.row_sums() ** -alpha))
        leaving, arriving = popularity**-alpha, popularity**-settings.beta

        def damped(rows: Tensor, walks: Sparse) -> Tensor:
            scale = walks.of_rows(leaving[rows]).mul_(arriving.index_select(0, walks.columns))
            return scale.mul_(walks.values)

        self.weights = self.nearest(train.audience, steps, damped)
