"""The groups of several groupings end to end, and sums of scores over them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.groups.group import Group
from recaudit.groups.groupings import Grouping
from recaudit.statistics.arrays import Bools, Floats, Ints, divide
from recaudit.statistics.cells import Cells
from recaudit.statistics.estimates import Estimate, Sums
from recaudit.statistics.intervals import Gap, Sample, Scale

_CELLS_AT_ONCE = 1 << 17  # of scores; their powers then stay in the processor's cache


Denominators = Mapping[int, Floats]  # by the number of their column
NO_DENOMINATORS: Denominators = {}


def mean_terms(values: Floats, denominators: Floats | None = None) -> dict[str, Floats]:
    """The terms of a mean, or of a ratio of sums, over the users whose value is not NaN."""
    present = ~np.isnan(values)
    whole = present.all()
    terms: dict[str, Any] = {
        "users": present,
        "top": values if whole else np.where(present, values, 0),
    }
    if denominators is not None:
        terms["bottom"] = denominators if whole else np.where(present, denominators, 0)
    return terms


def mean_of(sums: Sums) -> Estimate:
    return sums["top"] / sums["bottom" if "bottom" in sums.names else "users"]


def linearised(values: Floats, denominators: Floats | None) -> Floats:
    """Per-user scores whose mean is the ratio of sums, and varies as it does."""
    present = ~np.isnan(values)
    counted = True if present.all() else present
    if denominators is None or not (bottom := denominators.sum(where=counted)):
        return values
    ratio = values.sum(where=counted) / bottom
    scores = values - ratio * denominators
    scores *= present.sum() / bottom
    scores += ratio
    return np.asarray(scores)


def indicator(codes: Ints, count: int) -> sparse.csc_array:
    """The matrix whose product with per-user rows sums them by code. A user may have several."""
    codes = codes.reshape(len(codes), -1)
    starts = np.arange(len(codes) + 1, dtype=np.int32) * codes.shape[1]
    return sparse.csc_array((np.ones(codes.size), codes.ravel(), starts), (count, len(codes)))


def total(members: sparse.csr_array | sparse.csc_array, values: Floats) -> Floats:
    """Sum `values` over the users in each row of `members`."""
    sums = members @ values.reshape(len(values), -1)
    return np.asarray(sums).reshape(members.shape[0], *values.shape[1:])


def per_group(numbers: Floats | Ints | Bools, like: Floats) -> Floats:
    """Shape one value per group so that it broadcasts against `like`."""
    return numbers.reshape(-1, *[1] * (like.ndim - 1))  # type: ignore[return-value]


@dataclass(frozen=True, eq=False)
class Cohorts:
    groupings: Sequence[Grouping]
    clusters: Ints | None = None  # users with one number are not independent

    def __len__(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(
            [0, *(len(grouping.groups) for grouping in self.groupings)], dtype=np.int32
        )

    @cached_property
    def labels(self) -> pl.DataFrame:
        return pl.concat(grouping.labels() for grouping in self.groupings)

    @cached_property
    def definitions(self) -> list[Group]:
        return [group for grouping in self.groupings for group in grouping.definitions]

    @cached_property
    def named(self) -> Bools:
        return np.concatenate([grouping.named for grouping in self.groupings])

    @property
    def other_users(self) -> Ints:
        return self.others(self.labels["users"].to_numpy()).astype(int)

    def judged(self, min_users: int) -> Bools:
        return np.concatenate([grouping.judged(min_users) for grouping in self.groupings])

    def regrouped(self, groupings: Sequence[Grouping], rows: Any = slice(None)) -> "Cohorts":
        """Other groupings, of these users or of those in `rows`."""
        return Cohorts(groupings, None if self.clusters is None else self.clusters[rows])

    def members(self, users: slice = slice(None)) -> sparse.csc_array:
        codes = np.column_stack([grouping.codes[users] for grouping in self.groupings])
        return indicator(codes + self.starts[:-1], len(self))

    def totals(self, values: Floats, terms: Callable[[Floats], Floats] = np.asarray) -> Floats:
        """Each group's sum of `terms(values)`, which are made for a few users at a time."""
        cells = self._cells
        step = max(cells.size, _CELLS_AT_ONCE // max(1, values[0].size))
        parts = (slice(start, start + step) for start in range(0, len(values), step))
        sums = (
            total(indicator(cells.codes[:, at].T, cells.size), terms(values[at])) for at in parts
        )
        return total(cells.members, np.asarray(sum(sums)))

    def others(self, totals: Floats) -> Floats:
        """From a total per group, that of its grouping's other known groups; 0 for `unknown`."""
        named = per_group(self.named, totals)
        known = np.add.reduceat(totals * named, self.starts[:-1], axis=0)
        return np.asarray((np.repeat(known, np.diff(self.starts), axis=0) - totals) * named)

    def gap_of(self, totals: Floats) -> Gap:
        return Gap(Sample.of(totals), Sample.of(self.others(totals)))

    def contrast(
        self, values: Floats, *, signed: bool = False, denominators: Denominators = NO_DENOMINATORS
    ) -> tuple[Gap, Scale]:
        """Each group against the others. A column with denominators is a ratio of sums."""
        if not denominators and self.clusters is None:
            scale = Scale.of(values, signed=signed)
            return self.gap_of(self.totals(values, scale.powers)), scale
        totals, ends = (
            np.empty((2, len(self), 4, *values.shape[1:])),
            np.empty((2, *values.shape[1:])),
        )
        at: Any
        for at in np.ndindex(values.shape[1:]):
            column, bottom = values[:, *at], denominators.get(at[0]) if at else None
            scale = Scale.of(linearised(column, bottom), signed=signed)
            ends[:, *at] = scale
            for side, sums in enumerate(self.sums(mean_terms(column, bottom), np.zeros((1, 1)))):
                totals[side][:, :, *at] = mean_of(sums).as_totals(scale, sums.users)
        return Gap(Sample.of(totals[0]), Sample.of(totals[1])), Scale(*ends)

    def sums(
        self, terms: Mapping[str, Floats], extremes: Floats, where: Bools | None = None
    ) -> tuple[Sums, Sums]:
        """Of each group's users among those `where` is true, and of the other known users'."""
        from recaudit.statistics.moment_sums import moment_sums  # most audits need no Numba

        cells, arrays = self._cells, list(terms.values())
        own = total(cells.members, moment_sums(arrays, cells.codes, cells.size, where))
        clustered: Sequence[Floats | None] = (None, None)
        if self.clusters is not None:
            clustered = self._cluster_sums(np.stack(arrays) * (1.0 if where is None else where))
        return (
            Sums(tuple(terms), own, extremes, clustered[0]),
            Sums(tuple(terms), self.others(own), extremes, clustered[1]),
        )

    def _cluster_sums(self, terms: Floats) -> tuple[Floats, Floats]:
        """A cluster may have users in several groups, and counts in each with those alone."""
        from recaudit.statistics.moment_sums import moment_sums

        own, others = [], []
        for grouping, (part, clusters, groups) in zip(self.groupings, self._parts, strict=True):
            count, named = len(grouping.groups), grouping.named
            inside = np.stack([np.bincount(part, term) for term in terms])
            known = np.stack([np.bincount(clusters, term * named[groups]) for term in inside])
            every = moment_sums(known, np.zeros((1, known.shape[1])), 1)
            # The clusters that reach into a group count for the others without that group's users.
            whole = moment_sums(known[:, clusters], groups[None], count)
            rest = moment_sums(known[:, clusters] - inside, groups[None], count)
            own.append(moment_sums(inside, groups[None], count))
            others.append((every - whole + rest) * per_group(named, rest))
        return np.concatenate(own), np.concatenate(others)

    @cached_property
    def _parts(self) -> list[tuple[Ints, Ints, Ints]]:
        """By grouping: each user's pair of a cluster and a group, and those of each pair."""
        assert self.clusters is not None
        found: list[tuple[Ints, Ints, Ints]] = []
        for grouping in self.groupings:
            count = len(grouping.groups)
            keys = self.clusters.astype(np.int64) * count + grouping.codes
            pairs, part = np.unique(keys, return_inverse=True)
            found.append((part, pairs // count, pairs % count))
        return found

    @cached_property
    def _cells(self) -> Cells:
        return Cells.of(self.groupings)

    def means(self, values: Floats) -> tuple[Floats, Floats]:
        """Each group's mean of the values that are not NaN, and the other known users'."""

        def terms(part: Floats) -> Floats:
            present = ~np.isnan(part)
            return np.stack([present, np.where(present, part, 0)], axis=1)

        own = self.totals(values, terms)
        others = self.others(own)
        return divide(own[:, 1], own[:, 0]), divide(others[:, 1], others[:, 0])

    def gaps(self, values: Floats) -> Floats:
        return np.subtract(*self.means(values))

    @cached_property
    def overlaps(self) -> Floats:
        """The number of users whom each pair of groups shares."""
        if len((cells := self._cells).codes) == 1:
            sizes = np.bincount(cells.codes[0], minlength=cells.size)
            return np.asarray((cells.members * sizes @ cells.members.T).toarray())
        step, users = 1 << 18, len(self.groupings[0].codes)
        parts = (self.members(slice(start, start + step)) for start in range(0, users, step))
        return np.asarray(sum((part.tocsr() @ part.T).toarray() for part in parts))
