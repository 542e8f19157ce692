"""A release's baseline and one candidate, as far as the evidence sets them side by side."""

from dataclasses import dataclass

from recaudit.evidence.observations import Observations
from recaudit.statistics.arrays import Bools, Floats
from recaudit.statistics.changes import Sides, paired
from recaudit.statistics.cohorts import Cohorts


@dataclass(frozen=True)
class Comparison:
    observed: Observations
    candidate: str

    def sides(
        self, metric: int, cohorts: Cohorts, where: Bools | None = None
    ) -> tuple[Sides, Sides]:
        """Of each group, and of the other known users."""
        return paired(*self._scores(metric), cohorts, where)

    def gains(self, metric: int) -> Floats:
        """A score for each user, whose mean in any segment is what the candidate gains there."""
        before, after = self._scores(metric)
        return (after - before) * self.observed.signs[metric]

    def _scores(self, metric: int) -> tuple[Floats, Floats]:
        observed, release = self.observed, self.observed.setup.release
        assert release
        values = observed.values[:, metric]
        return values[:, observed.place_of(release.baseline)], values[
            :, observed.place_of(self.candidate)
        ]
