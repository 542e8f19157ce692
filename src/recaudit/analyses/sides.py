"""A release's baseline and one candidate, as far as the evidence sets them side by side."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recaudit.analyses.experiment import Experiment
from recaudit.evidence.arms import arm_named
from recaudit.evidence.observations import Observations
from recaudit.evidence.setup import Basis
from recaudit.metrics.registry import COUNT_FREE
from recaudit.statistics.arrays import Bools, Floats
from recaudit.statistics.changes import Sides, paired
from recaudit.statistics.cohorts import Cohorts


@dataclass(frozen=True, eq=False)
class SameUsers:
    """Both systems' lists for each user. With `kept`, accuracy is item NDCG on those of the
    held-out rows alone."""

    observed: Observations
    baseline: str
    candidate: str
    kept: Bools | None = None

    def sides(
        self, metric: int, cohorts: Cohorts, where: Bools | None = None
    ) -> tuple[Sides, Sides]:
        """Of each group, and of the other known users."""
        scores = self._scores(metric)
        if not self._arms:
            return paired(*scores, cohorts, where)
        first, second = (
            paired(*scores, cohorts, arm if where is None else arm & where) for arm in self._arms
        )
        return first[0].halfway(second[0]), first[1].halfway(second[1])

    def gains(self, metric: int) -> Floats:
        """A score for each user, whose mean in any segment is what the candidate gains there."""
        before, after = self._scores(metric)
        gains = (after - before) * self.observed.signs[metric]
        if not self._arms:
            return gains
        balanced, users = np.full(len(gains), np.nan), sum(arm.sum() for arm in self._arms)
        for arm in self._arms:
            balanced[arm] = (gains[arm] - np.nanmean(gains[arm])) * users / (2 * arm.sum())
        return balanced

    def basis(self, metric: str) -> Basis:
        return "randomised" if self._arms else self.observed.measures[metric].basis

    def item_gains(self) -> Floats:
        """What the candidate gains on each held-out row."""
        before, after = (self.observed.item_scores(COUNT_FREE, [at]) for at in self._places)
        return after - before

    @property
    def _places(self) -> list[int]:
        return [self.observed.place_of(name) for name in (self.baseline, self.candidate)]

    def _scores(self, metric: int) -> tuple[Floats, Floats]:
        observed = self.observed
        before, after = (observed.values[:, metric, at] for at in self._places)
        if self.kept is not None and list(observed.measures.values())[metric].accuracy:
            return self._on_kept_rows
        return before, after

    @cached_property
    def _on_kept_rows(self) -> tuple[Floats, Floats]:
        choices, scores = self.observed.choices, self.observed.item_scores
        before, after = (choices.means(scores(COUNT_FREE, [at]), self.kept) for at in self._places)
        return before, after

    @cached_property
    def _arms(self) -> list[Bools]:
        """The users who were shown each system. Each arm's log favours its own, so the two count
        equally whatever their sizes."""
        if self.observed.people.arms is None or self.observed.basis != "shaped":
            return []
        return [arm_named(self.observed.people, name) for name in (self.baseline, self.candidate)]


Comparison = SameUsers | Experiment
