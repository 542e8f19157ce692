"""One seed's split and lists as sparse users-by-items matrices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.auditing.arrays import Floats, Ints, divide


@dataclass(frozen=True)
class Split:
    """Rows follow `users`, and columns follow `items`, which is sorted."""

    users: pl.Series
    items: pl.Series
    train: sparse.csr_array
    seen: Ints  # per user: training and validation items
    held_out: Ints  # per user: test items
    popularity: Floats  # per item: the share of all users, evaluated or not, who trained on it

    @classmethod
    def of(cls, split: pl.LazyFrame, users: pl.Series, items: pl.Series | None = None) -> Self:
        """The catalogue is the split's items, unless `items` gives a wider one."""

        def distinct(name: str) -> pl.Series:
            return split.select(pl.col(name).unique().sort()).collect(engine="streaming")[name]

        items = distinct("item_id") if items is None else items
        part = pl.col("part")
        rows = split.select(*_indices(users, items), train=part == "train", test=part == "test")
        user, item, train, test = (c.to_numpy() for c in rows.collect(engine="streaming"))
        evaluated = user < len(users)
        return cls(
            users,
            items,
            _matrix(user[train], item[train], (len(users), len(items))),
            np.bincount(user[evaluated & ~test], minlength=len(users)),
            np.bincount(user[evaluated & test], minlength=len(users)),
            np.bincount(item[train], minlength=len(items)) / len(distinct("user_id")),
        )

    @cached_property
    def profile_size(self) -> Floats:
        return np.diff(self.train.indptr).astype(float)

    @cached_property
    def mainstreamness(self) -> Floats:
        return divide(self.train @ self.popularity, self.profile_size, 0)

    @property
    def covariates(self) -> Floats:
        return np.column_stack([np.log1p(self.profile_size), self.mainstreamness])

    def shown(self, lists: pl.LazyFrame, k: int) -> sparse.csr_array:
        """Which items of the catalogue each user is shown in the first `k` ranks."""
        rows = lists.filter(pl.col("rank") <= k).select(_indices(self.users, self.items))
        user, item = (column.to_numpy() for column in rows.collect(engine="streaming"))
        return _matrix(user, item, self.train.shape)


def _indices(users: pl.Series, items: pl.Series) -> list[pl.Expr]:
    """Each id's row or column. An id that is not listed gets the one past the end."""
    return [
        pl.col(name)
        .cast(pl.Enum(ids), strict=False)
        .to_physical()
        .cast(pl.Int32)
        .fill_null(len(ids))
        for name, ids in (("user_id", users), ("item_id", items))
    ]


def _matrix(user: Ints, item: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    inside = (user < shape[0]) & (item < shape[1])
    ones = np.ones(np.count_nonzero(inside), dtype=np.float32)
    return sparse.csr_array((ones, (user[inside], item[inside])), shape=shape)
