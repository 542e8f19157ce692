"""Which user is in which group, as arrays in one fixed order of users."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.core.group_names import ALL, POOLED, UNKNOWN
from recaudit.reading.ids import Ids


@dataclass(frozen=True, eq=False)
class Grouping:
    name: str
    groups: Sequence[str]
    codes: NDArray[np.int32]  # each user's index into `groups`
    numbers: NDArray[np.float64] | None = None  # each user's unbinned value, for binned groupings
    positions: Sequence[int] | None = None
    pooled: int = 0  # how many groups `POOLED` stands for

    @cached_property
    def named(self) -> NDArray[np.bool_]:
        """Per group: is it a real group, rather than `unknown`?"""
        return np.array([group != UNKNOWN for group in self.groups], bool)

    @cached_property
    def known(self) -> NDArray[np.bool_]:
        """Per user: do they have a value?"""
        return self.named[self.codes]

    @cached_property
    def sizes(self) -> NDArray[np.integer]:
        return np.bincount(self.codes, minlength=len(self.groups))

    def judged(self, min_users: int) -> NDArray[np.bool_]:
        """Per group: are it and the others both large enough for a claim?"""
        others = self.sizes[self.named].sum() - self.sizes
        return self.named & (np.minimum(self.sizes, others) >= min_users)

    def only(self, rows: NDArray[np.integer]) -> Self:
        """For these users, and without the groups that they leave empty."""
        codes = self.codes if len(rows) == len(self.codes) else self.codes[rows]
        used = np.bincount(codes, minlength=len(self.groups)) > 0
        return replace(
            self,
            groups=[group for group, kept in zip(self.groups, used, strict=True) if kept],
            codes=(used.cumsum(dtype=np.int32) - 1)[codes],
            numbers=None if self.numbers is None else self.numbers[rows],
            positions=np.array(self.positions or range(len(used)))[used].tolist(),
        )

    def pool(self, min_users: int) -> Self:
        """With the groups under `min_users` as one, so that their values are not printed."""
        small = self.named & (self.sizes < min_users)
        if not small.any():
            return self
        order = [*np.flatnonzero(self.named & ~small), -1, *np.flatnonzero(~self.named)]
        places = np.full(len(self.groups), order.index(-1), np.int32)
        places[[at for at in order if at >= 0]] = [n for n, at in enumerate(order) if at >= 0]
        groups = [self.groups[at] if at >= 0 else POOLED for at in order]
        codes = places[self.codes]
        return replace(self, groups=groups, codes=codes, positions=None, pooled=int(small.sum()))

    def labels(self) -> pl.DataFrame:
        positions = self.positions or range(len(self.groups))
        return pl.DataFrame({"group": self.groups, "position": positions}).select(
            pl.lit(self.name).alias("grouping"), pl.all(), users=pl.Series(self.sizes)
        )

    def to_frame(self, users: Ids) -> pl.DataFrame:
        """Its rows of `groups.parquet`."""
        rows = (
            self.labels().drop("users")[self.codes].insert_column(0, users.names.alias("user_id"))
        )
        return rows.with_columns(value=pl.lit(self.numbers).cast(pl.Float64).fill_nan(None))


def everyone(users: int) -> Grouping:
    return Grouping(ALL, [ALL], np.zeros(users, np.int32))


def from_frame(groups: pl.DataFrame, users: Ids) -> list[Grouping]:
    """Turn the rows of `groups.parquet` into groupings over `users`, all of whom it holds."""
    found, start = [], 0
    for length, name in groups["grouping"].rle().struct.unnest().iter_rows():
        rows, start = groups.slice(start, length), start + length
        rows = rows[Ids(rows["user_id"]).places(users.names)]
        present = rows.select("position", "group").unique("position").sort("position")
        codes = np.searchsorted(present["position"].to_numpy(), rows["position"].to_numpy())
        numbers = rows["value"].to_numpy() if rows["value"].count() else None
        names, positions = present["group"].to_list(), present["position"].to_list()
        found.append(Grouping(name, names, codes.astype(np.int32), numbers, positions))
    return found
