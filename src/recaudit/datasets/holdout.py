"""A split as sparse matrices: what each user has, and what their list should find."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from recaudit.core.chance import held_back
from recaudit.datasets.events import Events
from recaudit.reading.ids import Ids


@dataclass(frozen=True, eq=False)
class Holdout:
    users: Ids
    items: Ids
    train: sparse.csr_array
    valid: sparse.csr_array
    test: sparse.csr_array
    popularity: NDArray[np.float64]  # per item: the share of all users who have it in training
    ratings: NDArray[np.float64] | None = None  # of the entries of `test`
    repeats: bool = False  # may a user's own items be listed?

    @classmethod
    def of(cls, events: Events, repeats: bool = False) -> Self:
        """The rows are in order of user and item, and have a `part`."""
        rows, shape = events.rows, (len(events.users), len(events.items))
        users, items, parts = (
            rows[name].to_physical().to_numpy() for name in ("user", "item", "part")
        )
        firsts = np.searchsorted(users, np.arange(shape[0] + 1, dtype=users.dtype))
        found = (np.flatnonzero(parts == at) for at in range(3))
        train, valid, test = (
            pairs(np.searchsorted(at, firsts).astype(np.int32), items.take(at), shape[1])
            for at in found
        )
        ratings = rows["rating"].to_numpy()[parts == 2] if "rating" in rows.columns else None
        return cls(events.users, events.items, train, valid, test, _shares(train), ratings, repeats)

    def for_validation(self, seed: int) -> Self:
        """The same for validation lists, with the rows that training holds back if it has none."""
        train, test = self.train, self.valid
        if not test.nnz:
            held, owners = held_back(train.nnz, seed), owners_of(train)
            train, test = (_matrix(owners[k], train.indices[k], train.shape) for k in (~held, held))
        nothing = sparse.csr_array(train.shape, dtype=np.float32)
        return replace(
            self, train=train, valid=nothing, test=test, popularity=_shares(train), ratings=None
        )

    def only(self, rows: NDArray[np.integer]) -> Self:
        """These users, given in rising order."""
        if len(rows) == len(self.users):
            return self
        ratings = self.ratings
        if ratings is not None:
            numbered = (np.arange(self.test.nnz), self.test.indices, self.test.indptr)
            ratings = ratings[sparse.csr_array(numbered, self.test.shape)[rows].data]
        parts = {name: getattr(self, name)[rows] for name in ("train", "valid", "test")}
        return replace(self, users=Ids(self.users.names.gather(rows)), ratings=ratings, **parts)

    @cached_property
    def seen(self) -> sparse.csr_array:
        """What a list may not hold."""
        if self.repeats:
            return sparse.csr_array(self.train.shape, dtype=np.float32)
        return self.train + self.valid if self.valid.nnz else self.train

    @cached_property
    def held_out(self) -> NDArray[np.integer]:
        return np.diff(self.test.indptr)

    @cached_property
    def profile_size(self) -> NDArray[np.integer]:
        return np.diff(self.train.indptr)

    @cached_property
    def mainstreamness(self) -> NDArray[np.float64]:
        """The mean popularity of each user's training items, and 0 for a user with none."""
        return np.asarray(self.train @ self.popularity / np.maximum(self.profile_size, 1))


def owners_of(matrix: sparse.csr_array) -> NDArray[np.int32]:
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def _matrix(users: NDArray, items: NDArray, shape: tuple[int, int]) -> sparse.csr_array:
    starts = np.append(0, np.bincount(users, minlength=shape[0]).cumsum()).astype(np.int32)
    return pairs(starts, items, shape[1])


def pairs(starts: NDArray, items: NDArray, n_items: int) -> sparse.csr_array:
    return sparse.csr_array(
        (np.ones(len(items), np.float32), items, starts), (len(starts) - 1, n_items)
    )


def _shares(train: sparse.csr_array) -> NDArray[np.float64]:
    return np.bincount(train.indices, minlength=train.shape[1]) / train.shape[0]
