"""Gaps over several periods, and the alerts that their changes raise.

The same users return each period. So each falls into one of some fixed random sets, and the error
of any sum or difference of periods' gaps comes from how it varies between those sets.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from recaudit.statistics.arrays import Bools, Floats, Ints, divide
from recaudit.statistics.intervals import Cumulants, evidence

SETS = 256
WORTH_AN_ALERT = 0.2  # of the margin; with millions of users, smaller changes are real too
_CLOSED = 1 / 3  # a gap counts as closed once less than this share of it seems to be left


class Spread(NamedTuple):
    """Estimates, with each set's influence on a last axis, and the most that one user could add."""

    value: Floats
    influence: Floats
    reach: Floats
    users: Floats  # on its smaller side; 0 where there is no estimate

    def __sub__(self, other: "Spread") -> "Spread":
        return Spread(
            self.value - other.value,
            self.influence - other.influence,
            np.maximum(self.reach, other.reach),
            np.minimum(self.users, other.users),
        )

    def _cumulants(self, pull: Floats) -> Cumulants:
        squares = self.influence**2
        second = squares.sum(-1) * SETS / (SETS - 1) + pull**2
        return Cumulants(
            self.value + pull, second, 2 * ((squares * self.influence).sum(-1) + pull**3)
        )

    @property
    def _freedom(self) -> Floats:
        return np.clip(self.users, 2, SETS) - 1

    def p_below(self, limit: Floats | float = 0.0) -> Floats:
        """One-sided, with an imagined user who weakens the claim. 1 where there is no estimate."""
        centre, second, third = self._cumulants(self.reach)
        z = evidence(Cumulants(centre - limit, second, third), self.value - limit)
        return np.where((self.value < limit) & (self.users > 0), stdtr(self._freedom, -z), 1)

    def p_above(self, limit: Floats | float = 0.0) -> Floats:
        return self._replace(value=-self.value, influence=-self.influence).p_below(-limit)

    def interval(self) -> tuple[Floats, Floats]:
        z = stdtrit(self._freedom, ndtr(1.959964))
        ends = self._cumulants(-self.reach).quantile(-z), self._cumulants(self.reach).quantile(z)
        low, high = np.minimum(ends[0], self.value), np.maximum(ends[1], self.value)
        return np.where(self.users > 0, low, np.nan), np.where(self.users > 0, high, np.nan)


@dataclass(frozen=True, eq=False)
class Series:
    """One gap for each period (first axis) and group. Periods are averaged, and never summed, so
    that a season in which one group is the more active makes no gap."""

    periods: Spread

    @cached_property
    def _sums(self) -> list[Floats]:
        value, influence, reach, users = (np.nan_to_num(one) for one in self.periods)
        terms = users * value, users[..., None] * influence, users * reach, users, users > 0
        return [
            np.concatenate([np.zeros_like(one[:1], float), one.cumsum(axis=0)]) for one in terms
        ]

    def over(self, first: Ints, end: Ints | int, without: Ints | None = None) -> Spread:
        """Each group's mean over its periods from `first` up to `end`. Groups are the last axis."""
        groups = np.arange(self.periods.value.shape[1])
        sums = [one[end, groups] - one[first, groups] for one in self._sums]
        if without is not None:
            left_out = (one[without + 1, groups] - one[without, groups] for one in self._sums)
            sums = [whole - part for whole, part in zip(sums, left_out, strict=True)]
        value, influence, reach, users, periods = sums
        users = np.where(periods > 0, users, 0)
        return Spread(
            divide(value, users),
            divide(influence, users[..., None], 0),
            divide(reach, users, 0),
            divide(users, periods, 0),
        )


def gaps_of(own: Floats, others: Floats, reach: Floats, users: Floats) -> tuple[Spread, Spread]:
    """The gap, and the gap as a share of the others' mean. The sums have a first axis of top and
    bottom and a last one of sets. `reach` is the furthest that any user's top lies from its due."""
    means, influences, reaches = [], [], []
    for tops, bottoms in own, others:
        total = bottoms.sum(-1)
        means.append(divide(tops.sum(-1), total))
        influences.append(divide(tops - means[-1][..., None] * bottoms, total[..., None]))
        reaches.append(divide(reach, total))
    value, base = means[0] - means[1], np.where(means[1] > 0, means[1], np.nan)
    users = np.where(np.isnan(value), 0, users)
    absolute = Spread(value, influences[0] - influences[1], reaches[0] + reaches[1], users)
    influence = (influences[0] - influences[1] * (means[0] / base)[..., None]) / base[..., None]
    return absolute, Spread(value / base, influence, absolute.reach / base, users * (base > 0))


class Alerts(NamedTuple):
    """By period and group."""

    kind: np.ndarray  # `new`, `worse`, `resolved` or None
    since: Ints  # the first period of the state that an alert reports
    earlier: Ints  # and that of the state before it
    is_open: Bools


def alerts(
    absolute: Series, relative: Series, margins: Floats, levels: Floats, confirmed: Bools
) -> Alerts:
    """Below 0 is worse. `margins` are the gaps that count as small, `levels` each period's error
    rate for each group, and `confirmed` marks gaps that are already known to be real."""
    count, groups = absolute.periods.value.shape
    began, earlier = np.zeros((2, count, groups), int)
    found = Alerts(np.full((count, groups), None), began, earlier, np.zeros((count, groups), bool))
    is_open = np.zeros(groups, bool)
    since, told = np.zeros((2, groups), int)
    every = np.arange(groups)
    for now in range(count):
        # The windows are the last 1, 2, 4, ... periods, and all since the last alert.
        lengths = np.append(2 ** np.arange(int(np.log2(max(now, 1))) + 1), now + 1)
        firsts = np.maximum(now + 1 - lengths[:, None], told)
        weights = np.append(np.full(len(lengths) - 1, 0.5 / (len(lengths) - 1)), 0.5)[:, None]
        least = margins[now] * WORTH_AN_ALERT
        recent, standing = absolute.over(firsts, now + 1), absolute.over(since, firsts)
        change = recent - standing
        shift = relative.over(firsts, now + 1) - relative.over(since, firsts)
        no_shares = shift.users == 0
        below = recent.p_below()
        opened = np.where(
            confirmed[now] & (firsts == now), 0, np.where(recent.value < -least, below, 1)
        )
        # A season may scale all groups or shift them, so a change must show on both scales.
        widened = np.maximum(change.p_below(), np.where(no_shares, 0, shift.p_below()))
        narrowed = np.maximum(change.p_above(), np.where(no_shares, 0, shift.p_above()))
        narrowed = np.minimum(narrowed, recent.p_above(-margins[now] / 2))
        gone = (below > 0.05) & (recent.value > _CLOSED * standing.value)
        chances = {  # an open gap has two tests
            "new": np.where(is_open, 1, opened),
            "worse": np.where(
                is_open & (np.maximum(recent.value, change.value) < -least), 2 * widened, 1
            ),
            "resolved": np.where(is_open & gone, 2 * narrowed, 1),
        }
        raised = np.zeros(groups, bool)
        for kind, p in chances.items():
            hit = (
                (p <= weights * levels[now]).any(axis=0)
                & (absolute.periods.users[now] > 0)
                & ~raised
            )
            found.kind[now, hit], found.earlier[now, hit] = kind, since[hit]
            since = np.where(hit, firsts[p.argmin(axis=0), every], since)
            is_open, raised = np.where(hit, kind != "resolved", is_open), raised | hit
        told = np.where(raised, now + 1, told)
        found.since[now], found.is_open[now] = since, is_open
    return found
