"""Which user is in which group, as arrays in one fixed order of users."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.core.group_names import ALL, POOLED, UNKNOWN
from recaudit.groups.group import EVERYONE, Group

# `grouping` and `group` are for people to read. Code goes by the three columns that follow them,
# which, like every column that starts with an underscore, are left out of the tables that users
# get.
IDENTITY = pl.Schema(
    dict.fromkeys(["grouping", "group", "_kind"], pl.String())
    | dict.fromkeys(["_columns", "_values"], pl.List(pl.String))
)
LABELS = pl.Schema(IDENTITY | {"position": pl.Int64(), "users": pl.Int64()})
IS_EVERYONE = pl.col("_kind") == "everyone"
_USERS_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class Grouping:
    name: str
    groups: Sequence[str]  # as tables print them
    codes: NDArray[np.int32]  # each user's index into `groups`
    numbers: NDArray[np.float64] | None = None  # each user's unbinned value, for binned groupings
    positions: Sequence[int] | None = None
    pooled: int = 0  # how many groups its pooled group stands for
    defined: Sequence[Group] | None = None  # unless `groups` are the values of the column `name`

    @cached_property
    def definitions(self) -> Sequence[Group]:
        return self.defined or [
            Group("unknown", (self.name,))
            if group == UNKNOWN
            else Group("named", (self.name,), (group,))
            for group in self.groups
        ]

    @property
    def columns(self) -> tuple[str, ...]:
        return self.definitions[0].columns

    @cached_property
    def named(self) -> NDArray[np.bool_]:
        """Per group: is it a real group, rather than `unknown`?"""
        return np.array([group.kind != "unknown" for group in self.definitions], bool)

    @cached_property
    def known(self) -> NDArray[np.bool_]:
        """Per user: do they have a value?"""
        return self.named.take(self.codes)

    @cached_property
    def sizes(self) -> NDArray[np.integer]:
        return np.bincount(self.codes, minlength=len(self.groups))

    def judged(self, min_users: int) -> NDArray[np.bool_]:
        """Per group: are it and the others both large enough for a claim?"""
        others = self.sizes[self.named].sum() - self.sizes
        return self.named & (np.minimum(self.sizes, others) >= min_users)

    def only(self, rows: NDArray[np.integer]) -> Self:
        """For these users, given in rising order, and without the groups that they leave empty."""
        whole = len(rows) == len(self.codes)
        if whole and self.sizes.all():
            return self
        codes = self.codes if whole else self.codes[rows]
        used = np.bincount(codes, minlength=len(self.groups)) > 0
        kept = np.flatnonzero(used).tolist()
        positions = self.positions or range(len(used))
        return replace(
            self,
            groups=[self.groups[at] for at in kept],
            defined=[self.definitions[at] for at in kept],
            positions=[positions[at] for at in kept],
            codes=codes if used.all() else (used.cumsum(dtype=np.int32) - 1).take(codes),
            numbers=None if self.numbers is None else self.numbers[rows],
        )

    def pool(self, min_users: int | None) -> Self:
        """With the groups under `min_users` as one, so that their values are not printed."""
        small = self.named & (self.sizes > 0) & (self.sizes < (min_users or 0))
        if not small.any():
            return self
        large, unknown = (
            np.flatnonzero(self.named & ~small).tolist(),
            np.flatnonzero(~self.named).tolist(),
        )
        places = np.full(len(self.groups), len(large), np.int32)
        places[large], places[unknown] = np.arange(len(large)), len(large) + 1

        def around(items: Sequence[Any], pool: Any) -> list[Any]:
            return [*(items[at] for at in large), pool, *(items[at] for at in unknown)]

        return replace(
            self,
            groups=around(self.groups, POOLED),
            defined=around(self.definitions, Group("pooled", self.columns)),
            codes=places[self.codes],
            positions=None,
            pooled=int(small.sum()),
        )

    def labels(self) -> pl.DataFrame:
        return pl.DataFrame(
            {
                "grouping": [self.name] * len(self.groups),
                "group": self.groups,
                "_kind": [group.kind for group in self.definitions],
                "_columns": [group.columns for group in self.definitions],
                "_values": [group.values for group in self.definitions],
                "position": self.positions or range(len(self.groups)),
                "users": self.sizes,
            },
            LABELS,
        )

    def frames(self, users: NDArray[np.integer]) -> Iterator[pl.DataFrame]:
        """Its rows of `groups.parquet`, with `users` for ids, a part at a time."""
        labels = self.labels().select("grouping", "group", "position")
        for start in range(0, len(users), _USERS_AT_ONCE):
            part = slice(start, start + _USERS_AT_ONCE)
            rows = labels[self.codes[part]].insert_column(0, pl.Series("user", users[part]))
            numbers = None if self.numbers is None else self.numbers[part]
            yield rows.with_columns(value=pl.lit(numbers).cast(pl.Float64).fill_nan(None))


def everyone(users: int) -> Grouping:
    return Grouping(ALL, [ALL], np.zeros(users, np.int32), defined=[EVERYONE])


def group_of(row: Mapping[str, Any]) -> Group:
    return Group(row["_kind"], tuple(row["_columns"]), tuple(row["_values"]))


def from_frame(groups: pl.DataFrame) -> list[Grouping]:
    """Turn the rows of `groups.parquet`, which come in the order of ids, into groupings."""
    found, start = [], 0
    for length, name in groups["grouping"].rle().struct.unnest().iter_rows():
        rows, start = groups.slice(start, length), start + length
        present = rows.select("position", "group").unique("position").sort("position")
        codes = np.searchsorted(present["position"].to_numpy(), rows["position"].to_numpy())
        numbers = rows["value"].to_numpy() if rows["value"].count() else None
        names, positions = present["group"].to_list(), present["position"].to_list()
        found.append(Grouping(name, names, codes.astype(np.int32), numbers, positions))
    return found
