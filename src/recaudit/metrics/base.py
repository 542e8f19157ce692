"""What a metric is, and what it is computed from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from recaudit.datasets.holdout import Holdout
from recaudit.datasets.item_facts import Labelling
from recaudit.datasets.top_lists import TopLists, entries_at

Scores = NDArray[np.float64]  # one for each user; NaN where the metric is not defined
Need = Literal["training rows", "categories", "ratings"]


class Hits(NamedTuple):
    """The held-out items that were listed, by user and then by rank."""

    users: NDArray[np.integer]
    ranks: NDArray[np.integer]  # from 0
    entries: NDArray[np.integer]  # their places among the test rows

    def within(self, k: int) -> "Hits":
        return Hits(*(column[self.ranks < k] for column in self))


@dataclass(frozen=True, eq=False)
class Served:
    """Some users, each with held-out items, and their lists."""

    holdout: Holdout
    lists: TopLists
    items: pl.DataFrame | None = None  # the item table
    categories: Labelling | None = None  # of `lists.names`
    negatives: int | None = None  # for each held-out item, under sampled evaluation
    depth: int = 0  # of the deep test

    def __len__(self) -> int:
        return len(self.holdout.users)

    @cached_property
    def hits(self) -> Hits:
        test, depth = self.holdout.test, max(1, self.lists.items.shape[1])
        numbers = np.arange(1, test.nnz + 1, dtype=np.int32)
        numbered = sparse.csr_array((numbers, test.indices, test.indptr), test.shape)
        owners = np.repeat(np.arange(len(self), dtype=np.int32), self.lists.items.shape[1])
        found = entries_at(numbered, owners, self.lists.items.ravel())
        cells = np.flatnonzero(found)
        return Hits(cells // depth, cells % depth, found[cells] - 1)

    def total(self, users: NDArray[np.integer], values: NDArray | None = None) -> Scores:
        return np.bincount(users, values, minlength=len(self)).astype(float)


Compute = Callable[[Served, int], Scores]


@dataclass(frozen=True)
class Metric:
    label: str
    reading: str  # one sentence for a reader who has not met it
    compute: Compute
    higher_is_better: bool = True
    needs: tuple[Need, ...] = ()
    # Measures of the same thing that the number of held-out items cannot move, by column name.
    # A verdict stands only if they all agree with it.
    checks: Mapping[str, Compute] = field(default_factory=dict)
    follows_profile_size: bool = False  # if so, a verdict must also hold at equal profile size
    reads_held_out: bool = True  # or else no log can favour a system in it
    in_blocks: bool = True  # may it be computed for some of the users at a time?


def discounts(count: int) -> Scores:
    return np.asarray(1 / np.log2(np.arange(count) + 2))


def ratio(top: NDArray, bottom: NDArray) -> Scores:
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))
