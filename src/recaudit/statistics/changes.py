"""Each group's mean under two systems, as estimates whose difference has the right error."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recaudit.statistics.arrays import Bools, Floats, divide
from recaudit.statistics.cohorts import Cohorts, linearised, mean_of, mean_terms
from recaudit.statistics.estimates import Estimate, Sums
from recaudit.statistics.intervals import Scale

_FEWEST_ADJUSTED = 50  # in each arm; with fewer, a fitted slope adds more noise than it removes
_FIELLER_STEPS = 4  # each cuts the error by about the baseline's relative margin of error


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

    def relative_interval(self) -> tuple[Floats, Floats]:
        """The shares r that a test of `change - r * before` would not reject (Fieller), so that
        it agrees with the test against a tolerance where the baseline is noisy."""
        base, change, bounds = abs(self.before), self.change, []
        for end in 0, 1:
            share = divide(change.value, base.value)
            for _ in range(_FIELLER_STEPS):
                share = share + divide((change - base * share).interval()[end], base.value)
            bounds.append(share)
        return bounds[0], bounds[1]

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


def unpaired(
    values: Floats,
    denominators: Floats | None,
    before: Floats | None,
    cohorts: Cohorts,
    arms: Sequence[Bools],
) -> tuple[Sides, Sides]:
    """The same from a control arm and a treated one. `before` takes out the chance differences
    between the arms that it predicts (CUPED), with a slope for each group."""
    terms, scores = mean_terms(values, denominators), linearised(values, denominators)
    covariates = {} if before is None else _covariates(before, ~np.isnan(values))
    if covariates:  # the imagined users are those whom the earlier value predicts worst
        earlier = covariates["earlier"]
        scores = scores - earlier * divide(earlier @ np.nan_to_num(scores), earlier @ earlier, 0)
    ends = [0, 0] if np.isnan(scores).all() else [np.nanargmin(scores), np.nanargmax(scores)]
    extremes = np.column_stack([term[ends] for term in (terms | covariates).values()]).astype(float)
    if extremes[0, 1] == extremes[1, 1] and denominators is None:
        extremes[:, 1] = min(extremes[0, 1], 0), max(extremes[0, 1], 1)
    control, treated = (cohorts.sums(terms | covariates, extremes, arm) for arm in arms)
    own, others = (
        _adjusted(*pair, list(covariates)) for pair in zip(control, treated, strict=True)
    )
    return own, others


def _covariates(before: Floats, counted: Bools) -> dict[str, Floats]:
    """A new user has no earlier value, and that is a covariate of its own."""
    known = ~np.isnan(before) & counted
    if known.all():
        return {"earlier": before - before.mean()}
    earlier = np.where(known, before - before.sum(where=known) / max(known.sum(), 1), 0)
    return {"earlier": earlier, "new": (counted & ~known).astype(np.float32)}


def _adjusted(control: Sums, treated: Sums, covariates: Sequence[str]) -> Sides:
    """Both means are moved to where they would be at the two arms' joint mean of each covariate."""
    sides = Sides(mean_of(control), mean_of(treated), control.users, treated.users)
    share, done = divide(treated.users, control.users + treated.users, 0), list[Estimate]()
    for name in covariates:
        drift = treated[name] / treated["users"] - control[name] / control["users"]
        least = 1e-9 * drift.covariance(drift) + 1e-30  # below this, the others explain it
        for earlier in done:
            drift = drift - earlier * _slope(drift, earlier, 1e-30)
        done.append(drift)
        slope = _slope(sides.change, drift, least) * (sides.fewer_users >= _FEWEST_ADJUSTED)
        sides = sides._replace(
            before=sides.before + drift * (slope * share),
            after=sides.after - drift * (slope * (1 - share)),
        )
    return sides


def _slope(estimate: Estimate, on: Estimate, least: Floats | float) -> Floats:
    variance = on.covariance(on)
    return np.nan_to_num(
        divide(estimate.covariance(on), np.where(variance > least, variance, 0), 0)
    )


def _widest_pair(before: Floats, after: Floats) -> tuple[float, float]:
    """The scores of the user who changed most or, if nobody did, the ends of the scale."""
    distances = np.nan_to_num(np.abs(after - before))
    if distances[at := distances.argmax()] > 1e-12:
        return float(before[at]), float(after[at])
    scale = Scale.of(np.concatenate([before, after]))
    return float(scale.low), float(scale.low + scale.width)
