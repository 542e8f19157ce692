"""Each group's mean under two systems, as estimates whose difference has the right error."""

from typing import NamedTuple

import numpy as np

from recaudit.statistics.arrays import Bools, Floats
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.estimates import Estimate, Sums
from recaudit.statistics.intervals import Scale


class Sides(NamedTuple):
    """For one set of users in each group."""

    before: Estimate
    after: Estimate
    before_users: Floats  # with a value
    after_users: Floats

    @property
    def change(self) -> Estimate:
        return self.after - self.before

    @property
    def relative_change(self) -> Estimate:
        return self.change / abs(self.before)

    def halfway(self, other: "Sides") -> "Sides":
        """Two sets of users together, with equal weight."""
        return Sides(
            (self.before + other.before) * 0.5,
            (self.after + other.after) * 0.5,
            *(
                np.where(np.minimum(own, more) > 1, own + more, 0)
                for own, more in zip(self[2:], other[2:], strict=True)
            ),
        )

    @property
    def fewer_users(self) -> Floats:
        return np.minimum(self.before_users, self.after_users)


def paired(
    before: Floats, after: Floats, cohorts: Cohorts, where: Bools | None = None
) -> tuple[Sides, Sides]:
    """Of each group, and of the other known users, from the same users' scores under both.

    Each side's mean is over all users who have a score there. Keeping only those who have both
    would leave out the very users whom a system gives a list, or denies one.
    """
    had, has = ~np.isnan(before), ~np.isnan(after)
    terms = {"users": had | has, "before": np.nan_to_num(before), "after": np.nan_to_num(after)}
    low, high = _widest_pair(before, after)
    extremes = [(1.0, low, high), (1.0, high, low)]
    counted = ("users", "users")
    if (had != has).any():
        terms |= {"had": had, "has": has}
        counted = ("had", "has")
        extremes = [(*pair, 1, 1) for pair in extremes]  # type: ignore[misc]

    def sides(sums: Sums) -> Sides:
        first, second = (sums[name] for name in counted)
        return Sides(
            sums["before"] / first,
            sums["after"] / second,
            first.value.round(),
            second.value.round(),
        )

    own, others = cohorts.sums(terms, np.array(extremes), where)  # type: ignore[arg-type]
    return sides(own), sides(others)


def _widest_pair(before: Floats, after: Floats) -> tuple[float, float]:
    """The scores of the user who changed most or, if nobody did, the ends of the scale."""
    distances = np.nan_to_num(np.abs(after - before))
    if distances[at := distances.argmax()] > 1e-12:
        return float(before[at]), float(after[at])
    scale = Scale.of(np.concatenate([before, after]))
    return float(scale.low), float(scale.low + scale.width)
