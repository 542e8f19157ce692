"""Looking through the users' traits for segments that score low, and confirming them.

Some of the users suggest a few segments, and only the others test them. So the error rate does not
depend on how widely the search ranged, and the estimates are free of the winner's curse.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from recaudit.core.group_names import UNKNOWN
from recaudit.groups.binning import as_number, bin_labels
from recaudit.groups.group import Group
from recaudit.groups.groupings import Grouping
from recaudit.groups.people import People
from recaudit.groups.settings import BEHAVIOURS
from recaudit.groups.traits import Condition, Trait, as_group
from recaudit.statistics.arrays import Bools, Floats, Ints
from recaudit.statistics.cohorts import NO_DENOMINATORS, Cohorts, Denominators
from recaudit.statistics.intervals import Gap, Scale

_MOST_SEARCHED = 250_000  # users; all others confirm
_MOST_LEVELS = 30
_MOST_TRIPLES, _PAIRS_EXTENDED = 400, 8
_MOST_SEGMENTS = 4
_WORTH_A_TEST = -2.0  # the least evidence, in nats, once a segment has paid for its conditions
_NEEDED = 0.05  # the level at which each condition must add to the others


@dataclass(frozen=True, eq=False)
class _Axis:
    """A trait's users by level, and the conditions on it: one level, or a run of ranges."""

    codes: Ints
    picks: Floats  # conditions x levels
    conditions: list[Condition]


class Candidate(NamedTuple):
    segment: tuple[Condition, ...]
    conditions: list[Bools]  # per condition, the users who meet it

    @property
    def members(self) -> Bools:
        return np.asarray(np.logical_and.reduce(self.conditions))

    def repeats(self, other: "Candidate") -> bool:
        own, theirs = ({one.column for one in found.segment} for found in (self, other))
        return own == theirs and bool(
            (self.members & other.members).sum() > other.members.sum() / 2
        )


def confirming_users(people: People, seed: int) -> Bools:
    """Those who play no part in the search. A cluster is never split between the two sides."""
    share, clusters = min(0.5, _MOST_SEARCHED / len(people)), people.clusters
    lots = np.random.default_rng([seed, 1]).random(
        len(people) if clusters is None else clusters.max() + 1
    )
    return (lots if clusters is None else lots[clusters]) >= share


def as_grouping(segment: Sequence[Condition], members: Bools) -> Grouping:
    """The segment, and everyone else."""
    text = " and ".join(f"{one.column} {one.value}" for one in segment)
    defined = [as_group(segment), Group("named")]
    return Grouping("segment", [text, "rest"], (~members).astype(np.int32), defined=defined)


def as_confirming_grouping(segment: Sequence[Condition], members: Bools, kept: Bools) -> Grouping:
    """The same among the users `kept`. The others are unknown."""
    both = as_grouping(segment, members)
    return replace(
        both,
        groups=[*both.groups, UNKNOWN],
        defined=[*both.definitions, Group("unknown")],
        codes=np.where(kept, both.codes, np.int32(2)),
    )


class SegmentSearch:
    def __init__(self, people: People, min_users: int, seed: int) -> None:
        self.confirming, self.min_users = confirming_users(people, seed), min_users
        self._clusters, traits = people.clusters, people.traits
        axes = (_axis(trait, 2 * min_users) for trait in traits)
        self._axes = [axis for axis in axes if axis.conditions]
        self._price = np.log(max(2, sum(len(axis.conditions) for axis in self._axes)))

    def candidates(self, scores: Floats, known: Sequence[Candidate] = ()) -> Iterator[Candidate]:
        """Each is the best among the users whom the `known` and the earlier ones left."""
        left = ~self.confirming & ~np.isnan(scores)
        for one in known:
            left &= ~one.members
        for _ in range(_MOST_SEGMENTS if self._axes else 0):
            rows = np.flatnonzero(left)
            if len(rows) < 2 * self.min_users or not scores[rows].std() > 1e-12:
                return
            evidence, picked = self._best(
                (scores[rows] - scores[rows].mean()) / scores[rows].std(), rows
            )
            if evidence < _WORTH_A_TEST:
                return
            conditions = [axis.picks[at].astype(bool)[axis.codes] for axis, at in picked]
            found = Candidate(tuple(axis.conditions[at] for axis, at in picked), conditions)
            left &= ~found.members
            yield found

    def p_value(
        self,
        values: Floats,
        candidate: Candidate,
        earlier: Sequence[Candidate],
        denominators: Denominators = NO_DENOMINATORS,
    ) -> float:
        """One-sided, that every column of `values` is lower in the segment.

        It is 1 if a simpler segment or an earlier one explains the first column's shortfall, or if
        it only moves the edges of an earlier one.
        """
        if any(candidate.repeats(one) for one in earlier):
            return 1.0

        def lower(columns: Floats, pool: Bools) -> float:
            return self.lower(columns, candidate.members, pool, denominators)

        pools = [
            np.logical_and.reduce(rest)
            for rest in combinations(candidate.conditions, len(candidate.conditions) - 1)
            if rest
        ]
        if any(lower(values[:, :1], pool) > _NEEDED for pool in pools):
            return 1.0
        p = lower(values, np.ones(len(values), bool))
        if earlier:
            fresh = ~np.logical_or.reduce([one.members for one in earlier])
            p = max(p, lower(values[:, :1], fresh))
        return p

    def lower(
        self, values: Floats, members: Bools, pool: Bools, denominators: Denominators
    ) -> float:
        rows = np.flatnonzero(pool & self.confirming & ~np.isnan(values[:, 0]))
        inside = int(members[rows].sum())
        if min(inside, len(rows) - inside) < self.min_users:
            return 1.0
        gap, _ = self.contrast(values, members, rows, denominators)
        return float(np.where(gap.value < 0, ndtr(-gap.z_score()), 1)[0].max())

    def contrast(
        self, values: Floats, members: Bools, rows: Ints, denominators: Denominators
    ) -> tuple[Gap, Scale]:
        """Among `rows`, with the members as the first group."""
        clusters = None if self._clusters is None else self._clusters[rows]
        cohorts = Cohorts([as_grouping((), members[rows])], clusters)
        return cohorts.contrast(
            values[rows], denominators={at: one[rows] for at, one in denominators.items()}
        )

    def _best(self, scores: Floats, rows: Ints) -> tuple[float, list[tuple[_Axis, int]]]:
        """The log-likelihood ratio of the best segment, less a price for each of its conditions."""
        codes = [axis.codes[rows].astype(np.intp) for axis in self._axes]

        def best_of(chosen: tuple[int, ...]) -> tuple[float, list[tuple[_Axis, int]]]:
            axes, cells = [self._axes[at] for at in chosen], codes[chosen[0]]
            for at, axis in zip(chosen[1:], axes[1:], strict=True):
                cells = cells * axis.picks.shape[1] + codes[at]
            shape = [axis.picks.shape[1] for axis in axes]
            size = int(np.prod(shape))
            table: Floats = np.stack(
                [np.bincount(cells, minlength=size), np.bincount(cells, scores, size)]
            )
            for axis in axes:  # each turns from levels into conditions, and moves to the end
                table = table.reshape(2, axis.picks.shape[1], -1).swapaxes(1, 2) @ axis.picks.T
            users, sums = table.reshape(2, -1)
            usable = (sums < 0) & (np.minimum(users, len(rows) - users) >= self.min_users)
            evidence = np.where(
                usable, sums**2 / np.maximum(users * (1 - users / len(rows)), 1) / 2, -np.inf
            )
            places = np.unravel_index(evidence.argmax(), [len(axis.conditions) for axis in axes])
            return evidence.max() - self._price * len(axes), list(
                zip(axes, map(int, places), strict=True)
            )

        every = range(len(codes))
        found = {one: best_of(one) for count in (1, 2) for one in combinations(every, count)}
        triples = list(combinations(every, 3))
        if len(triples) > _MOST_TRIPLES:
            pairs = sorted(combinations(every, 2), key=lambda pair: -found[pair][0])[
                :_PAIRS_EXTENDED
            ]
            triples = [one for one in triples if any(set(pair) <= set(one) for pair in pairs)]
        return max([*found.values(), *map(best_of, triples)], key=lambda one: one[0])


def _axis(trait: Trait, fewest: int) -> _Axis:
    grouping, name = trait.grouping, trait.grouping.name
    count, sizes = len(grouping.groups), grouping.sizes
    if trait.edges:
        spans = [(low, high) for low in range(count - 1) for high in range(low + 1, count)]
        spans = [
            (low, high)
            for low, high in spans
            if high - low < count - 1 and sizes[low] and sizes[high - 1]
        ]
        conditions = {_range(trait, low, high): list(range(low, high)) for low, high in spans}
        conditions[Condition(name, UNKNOWN)] = [count - 1]
    else:
        conditions = {
            Condition(name, grouping.groups[at]): [at]
            for at in np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]
        }
    if name in BEHAVIOURS:
        conditions.pop(Condition(name, UNKNOWN), None)  # the same users as `history` new
    usable = {
        condition: levels
        for condition, levels in conditions.items()
        if fewest <= sizes[levels].sum() <= sizes.sum() - fewest
    }
    used = sorted({level for levels in usable.values() for level in levels})
    places: Ints = np.full(count, len(used), np.uint8 if len(used) < 255 else np.uint16)
    places[used] = np.arange(len(used))
    picks = np.zeros((len(usable), len(used) + 1))
    for row, levels in enumerate(usable.values()):
        picks[row, places[levels]] = 1
    return _Axis(places[grouping.codes], picks, list(usable))


def _range(trait: Trait, low: int, high: int) -> Condition:
    """The levels from `low` up to, and without, `high`."""
    name, edges = trait.grouping.name, trait.edges
    if low == 0:
        return Condition(name, bin_labels([edges[high - 1]])[0], None, as_number(edges[high - 1]))
    ends = edges[low - 1 : high : max(1, high - low)]
    return Condition(name, bin_labels(ends)[1], *map(as_number, ends))
