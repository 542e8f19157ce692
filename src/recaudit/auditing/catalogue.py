"""One seed's split and lists as sparse users-by-items matrices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.auditing.arrays import Floats, Ints, divide
from recaudit.auditing.ids import distinct, places


@dataclass(frozen=True)
class Catalogue:
    """A dataset's ids, which all of its seeds share."""

    users: pl.Enum  # the evaluated ones
    items: pl.Enum
    population: int  # all users, evaluated or not

    @classmethod
    def of(cls, split: pl.LazyFrame, items: pl.Series | None = None) -> Self:
        """The items are the split's, unless `items` gives more."""

        def ids(rows: pl.LazyFrame, name: str) -> pl.Series:
            return rows.select(pl.col(name).unique()).collect(engine="streaming").to_series()

        users = distinct(ids(split.filter(pl.col("part") == "test"), "user_id"))
        items = distinct(ids(split, "item_id") if items is None else items)
        return cls(pl.Enum(users), pl.Enum(items), len(ids(split, "user_id")))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users.categories), len(self.items.categories)

    def read(self, rows: pl.LazyFrame, *more: pl.Expr) -> list[Ints]:
        """Each row's user and item as indices, and the numbers `more`."""
        rows = rows.select("user_id", "item_id", *more)
        parts = [
            [places(user, self.users), places(item, self.items), *(c.to_numpy() for c in rest)]
            for batches in ([rows.clear().collect()], rows.collect_batches(chunk_size=4_000_000))
            for user, item, *rest in batches
        ]
        return [np.concatenate(column) for column in zip(*parts, strict=True)]

    def matrix(self, user: Ints, item: Ints) -> sparse.csr_array:
        """Ones at the pairs whose user and item are both in the catalogue."""
        inside = (user < self.shape[0]) & (item < self.shape[1])
        ones = np.ones(np.count_nonzero(inside), dtype=np.float32)
        return sparse.csr_array((ones, (user[inside], item[inside])), shape=self.shape)

    def shown(self, lists: pl.LazyFrame, k: int) -> sparse.csr_array:
        return self.matrix(*self.read(lists.filter(pl.col("rank") <= k)))


@dataclass(frozen=True)
class Split:
    train: sparse.csr_array
    seen: Ints  # per user: training and validation items
    held_out: Ints  # per user: test items
    popularity: Floats  # per item: the share of all users, evaluated or not, who trained on it

    @classmethod
    def of(cls, split: pl.LazyFrame, catalogue: Catalogue) -> Self:
        parts = [(pl.col("part") == part).alias(part) for part in ("train", "test")]
        user, item, train, test = catalogue.read(split, *parts)
        users, items = catalogue.shape
        return cls(
            catalogue.matrix(user[train], item[train]),
            np.bincount(user[~test], minlength=users)[:users],
            np.bincount(user[test], minlength=users)[:users],
            np.bincount(item[train], minlength=items) / catalogue.population,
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
