"""A matrix of users and items that is read a shard at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse


@dataclass(frozen=True, eq=False)
class UserItems:
    shards: Sequence[Callable[[], sparse.csr_array]]
    names: pl.Series  # of the items
    kept: NDArray[np.integer] | None = None  # the users who count, rising; by default, all

    @classmethod
    def of(cls, matrix: sparse.csr_array, names: pl.Series) -> Self:
        return cls([lambda: matrix], names)

    def only(self, users: NDArray[np.integer]) -> Self:
        return replace(self, kept=users if self.kept is None else self.kept[users])

    def __iter__(self) -> Iterator[tuple[slice, sparse.csr_array]]:
        """Each shard's place among the users, and its rows."""
        return iter(self._whole) if len(self.shards) == 1 else self._read()

    def __getitem__(self, users: NDArray[np.integer]) -> sparse.csr_array:
        """The rows of a few users, in their order."""
        order = np.argsort(users)
        parts = [matrix[_within(users[order], span)] for span, matrix in self]
        return sparse.vstack(parts, format="csr")[order.argsort()]

    @cached_property
    def lengths(self) -> NDArray[np.integer]:
        return np.concatenate([np.diff(matrix.indptr) for _, matrix in self])

    @cached_property
    def _whole(self) -> list[tuple[slice, sparse.csr_array]]:
        return list(self._read())

    def _read(self) -> Iterator[tuple[slice, sparse.csr_array]]:
        passed = given = 0
        for read in self.shards:
            matrix = read()
            span = slice(passed, passed := passed + matrix.shape[0])
            if self.kept is not None and len(own := _within(self.kept, span)) < matrix.shape[0]:
                matrix = matrix[own]
            if matrix.shape[0]:
                yield slice(given, given := given + matrix.shape[0]), matrix


def _within(users: NDArray[np.integer], span: slice) -> NDArray[np.integer]:
    first, end = np.searchsorted(users, [span.start, span.stop])
    return np.asarray(users[first:end] - span.start)
