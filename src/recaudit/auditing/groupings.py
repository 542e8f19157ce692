"""Which user is in which group, as arrays in one fixed order of users."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.auditing.arrays import Bools, Floats, Ints
from recaudit.group_names import ALL, UNKNOWN


@dataclass(frozen=True)
class Grouping:
    name: str
    groups: Sequence[str]
    codes: Ints  # each user's index into `groups`
    numbers: Floats | None = None  # each user's unbinned value, for binned groupings
    positions: Sequence[int] | None = None

    @cached_property
    def named(self) -> Bools:
        """Per group: is it a real group, rather than `unknown`?"""
        return np.array([group != UNKNOWN for group in self.groups])

    @cached_property
    def known(self) -> Bools:
        """Per user: do they have a value?"""
        return self.named[self.codes]

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.groups))

    @cached_property
    def members(self) -> sparse.csr_array:
        return indicator(self.codes, len(self.groups))

    def others(self, totals: Floats | Ints) -> Floats:
        """From a total per group (first axis), the total over all other known groups."""
        return np.asarray(totals[self.named].sum(axis=0) - totals, dtype=float)

    def judged(self, min_users: int) -> Bools:
        """Per group: are it and the others both large enough for a claim?"""
        return self.named & (np.minimum(self.sizes, self.others(self.sizes)) >= min_users)

    def labels(self) -> pl.DataFrame:
        positions = self.positions or range(len(self.groups))
        return pl.DataFrame({"group": self.groups, "position": positions}).select(
            pl.lit(self.name).alias("grouping"), pl.all(), users=pl.Series(self.sizes)
        )


def indicator(codes: Ints, count: int) -> sparse.csr_array:
    """The matrix whose product with per-user rows sums them by code."""
    users = len(codes)
    return sparse.csr_array((np.ones(users), (codes, np.arange(users))), shape=(count, users))


def everyone(users: int) -> Grouping:
    return Grouping(ALL, [ALL], np.zeros(users, dtype=int))


def labels(groupings: Sequence[Grouping]) -> pl.DataFrame:
    """The key columns of the groupings' groups, end to end."""
    return pl.concat(grouping.labels() for grouping in groupings)


def align(groups: pl.DataFrame, users: pl.Series) -> list[Grouping]:
    """Turn the rows of `groups.parquet` into groupings over `users`, in that order."""
    aligned = []
    for (name,), rows in groups.partition_by("grouping", as_dict=True).items():
        rows = users.to_frame("user_id").join(rows, "user_id", "left", maintain_order="left")
        present = rows.select("group", "position").unique().sort("position")
        names = present["group"].to_list()
        codes = rows["group"].cast(pl.Enum(names)).to_physical().to_numpy().astype(int)
        numbers = rows["value"].to_numpy() if rows["value"].count() else None
        aligned.append(Grouping(str(name), names, codes, numbers, present["position"].to_list()))
    return aligned
