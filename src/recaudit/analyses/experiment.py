"""A candidate's arm against the control, each group against its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recaudit.errors import InputError
from recaudit.evidence.arms import arm_named, same_arm
from recaudit.evidence.observations import Observations
from recaudit.evidence.setup import Basis
from recaudit.statistics import sample_ratio
from recaudit.statistics.arrays import Bools, Columns, Floats, Ints, divide
from recaudit.statistics.changes import Sides, unpaired
from recaudit.statistics.cohorts import Cohorts, linearised
from recaudit.statistics.multiplicity import holm_by_column


@dataclass(frozen=True, eq=False)
class Experiment:
    observed: Observations  # of the users of all arms
    baseline: str
    candidate: str

    def sides(
        self, metric: int, cohorts: Cohorts, where: Bools | None = None
    ) -> tuple[Sides, Sides]:
        observed = self.observed
        arms = [arm if where is None else arm & where for arm in self._arms]
        figures = observed.denominators.get(metric), observed.before.get(metric)
        return unpaired(observed.values[:, metric, 0], *figures, cohorts, arms)

    def gains(self, metric: int) -> Floats:
        """A score for each user, whose mean in any segment is what the candidate gains there.

        It is what is left of their value once their traits and earlier value have explained what
        they can, with the sign of their arm and over its share.
        """
        observed, (control, treated) = self.observed, self._arms
        scores = linearised(observed.values[:, metric, 0], observed.denominators.get(metric))
        rows = np.flatnonzero((control | treated) & ~np.isnan(scores))
        rest, tried = scores[rows], treated[rows].astype(np.intp)
        traits: list[Ints] = [trait.grouping.codes[rows] for trait in observed.people.traits]
        for codes in [*traits, tried]:
            rest = rest - divide(np.bincount(codes, rest), np.bincount(codes), 0)[codes]
        if (before := observed.before.get(metric)) is not None:
            earlier = np.nan_to_num(before[rows] - np.nanmean(before))
            rest = rest - earlier * divide(earlier @ rest, earlier @ earlier, 0)
        weights = divide([-len(rows), len(rows)], np.bincount(tried, minlength=2), 0)
        gains = np.full(len(scores), np.nan)
        gains[rows] = rest * weights[tried] * observed.signs[metric]
        return gains

    def basis(self, _: str) -> Basis:
        return "randomised"

    def sample_ratios(self, cohorts: Cohorts, columns: Columns) -> Columns:
        """All users are set against the planned shares, and a group against all users."""
        sizes = [np.count_nonzero(arm) for arm in self._arms]
        total, share = sum(sizes), sizes[1] / sum(sizes)
        planned, inflation = self._planned(share), sample_ratio.design_effect(cohorts.clusters)
        treated = columns["candidate_users"].astype(float)
        users = treated + columns["baseline_users"]
        everyone = (cohorts.labels["_kind"] == "everyone").to_numpy()[:, None]
        of_groups = sample_ratio.p_values(users, treated, share, inflation * (1 - users / total))
        of_groups = holm_by_column(np.where(everyone, np.nan, of_groups))
        overall = sample_ratio.p_values(users, treated, planned, inflation)
        return {
            "planned_share": np.where(everyone, planned, np.nan),
            "p_sample_ratio": np.where(everyone, overall, of_groups),
        }

    def _planned(self, actual: float) -> float:
        table = self.observed.setup.outcomes
        assert table
        if not table.shares:
            return sample_ratio.usual_share(actual)
        shares = np.array(list(table.shares.values()))
        both = [
            shares[same_arm(list(table.shares), one)] for one in (self.baseline, self.candidate)
        ]
        if not all(map(len, both)):
            raise InputError(f"shares: give one for both {self.baseline!r} and {self.candidate!r}")
        return float(both[1].sum() / sum(one.sum() for one in both))

    @cached_property
    def _arms(self) -> list[Bools]:
        return [arm_named(self.observed.people, name) for name in (self.baseline, self.candidate)]
