"""The groups of several groupings end to end, and sums of scores over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.groups.groupings import Grouping
from recaudit.statistics.arrays import Bools, Floats, Ints, divide
from recaudit.statistics.intervals import Gap, Sample, Scale

LABELS = {"grouping": pl.String, "group": pl.String, "position": pl.Int64, "users": pl.Int64}
_CELLS_AT_ONCE = 1 << 17  # of scores; their powers then stay in the processor's cache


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
    def named(self) -> Bools:
        return np.concatenate([grouping.named for grouping in self.groupings])

    def judged(self, min_users: int) -> Bools:
        return np.concatenate([grouping.judged(min_users) for grouping in self.groupings])

    def members(self, users: slice = slice(None)) -> sparse.csc_array:
        codes = np.column_stack([grouping.codes[users] for grouping in self.groupings])
        return indicator(codes + self.starts[:-1], len(self))

    def totals(self, values: Floats, terms: Callable[[Floats], Floats] = np.asarray) -> Floats:
        """Each group's sum of `terms(values)`, which are made for a few users at a time."""
        step = max(len(self), _CELLS_AT_ONCE // max(1, values[0].size))
        parts = (slice(start, start + step) for start in range(0, len(values), step))
        return np.asarray(sum(total(self.members(part), terms(values[part])) for part in parts))

    def others(self, totals: Floats) -> Floats:
        """From a total per group, that of its grouping's other known groups; 0 for `unknown`."""
        named = per_group(self.named, totals)
        known = np.add.reduceat(totals * named, self.starts[:-1], axis=0)
        return np.asarray((np.repeat(known, np.diff(self.starts), axis=0) - totals) * named)

    def gap_of(self, totals: Floats) -> Gap:
        return Gap(Sample.of(totals), Sample.of(self.others(totals)))

    def contrast(self, values: Floats, *, signed: bool = False) -> tuple[Gap, Scale]:
        """Each group against the others."""
        scale = Scale.of(values, signed=signed)
        return self.gap_of(self.totals(values, scale.powers)), scale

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
        step, users = 1 << 18, len(self.groupings[0].codes)
        parts = (self.members(slice(start, start + step)) for start in range(0, users, step))
        return np.asarray(sum((part.tocsr() @ part.T).toarray() for part in parts))
