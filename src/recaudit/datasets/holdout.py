"""A split as sparse matrices: what each user has, and what their list should find."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from recaudit.core.chance import held_back
from recaudit.datasets.events import Events
from recaudit.datasets.shards import Census
from recaudit.reading.ids import Ids
from recaudit.reading.times import units_in_a_second

PER_ENTRY = ("ratings", "times", "own")


@dataclass(frozen=True, eq=False)
class Holdout:
    users: Ids
    items: Ids
    train: sparse.csr_array
    valid: sparse.csr_array
    test: sparse.csr_array
    popularity: NDArray[np.float64]  # per item: the share of all users who have it in training
    # Of each entry of `test`:
    ratings: NDArray[np.float64] | None = None
    times: NDArray[np.float64] | None = None  # in seconds, if they are real times
    own: NDArray[np.bool_] | None = None  # did the user find it without the lists?
    # Where some test rows come from random slots, the others are left out. Each user's number:
    passed_over: NDArray[np.integer] | None = None
    in_order: bool = False  # do all test rows come after all others?
    repeats: bool = False  # may a user's own items be listed?
    # Of all shards together:
    any_rated: bool = False  # has a test row a rating over 0?
    any_valid: bool = False

    @classmethod
    def of(cls, events: Events, repeats: bool = False, census: Census | None = None) -> Self:
        """The rows are in order of user and item, and have a `part`. If they are one shard's,
        `census` is that of all."""
        rows, shape = events.rows, (len(events.users), len(events.items))
        census = census or Census.of(events)
        users, items, parts = (
            rows[name].to_physical().to_numpy() for name in ("user", "item", "part")
        )
        tested, facts = parts == 2, dict[str, Any]()
        if census.tested.randomised:
            at_random = rows["via"].eq_missing("random").to_numpy()
            facts["passed_over"] = np.bincount(users[tested & ~at_random], minlength=shape[0])
            tested &= at_random
        elif census.tested.has_ways:
            facts["own"] = rows["via"].eq_missing("own").to_numpy()[tested]
        if "rating" in rows.columns:
            facts["ratings"] = rows["rating"].filter(tested).to_numpy()
        if span := census.tested.times:
            facts["in_order"] = census.last_before_test <= span[0]
            facts["times"] = rows["time"].filter(tested).to_numpy() / units_in_a_second(span[1])
        firsts = np.searchsorted(users, np.arange(shape[0] + 1, dtype=users.dtype))
        train, valid, test = (
            pairs(np.searchsorted(at, firsts).astype(np.int32), items.take(at), shape[1])
            for at in map(np.flatnonzero, (parts == 0, parts == 1, tested))
        )
        facts |= {"any_rated": census.tested.rated, "any_valid": bool(census.by_item[1].any())}
        popularity = census.by_item[0] / census.users
        return cls(
            events.users, events.items, train, valid, test, popularity, repeats=repeats, **facts
        )

    def for_validation(self, seed: int) -> Self:
        """The same for validation lists, with the rows that training holds back if it has none."""
        train, test, popularity = self.train, self.valid, self.popularity
        if not self.has_valid:
            held, owners = held_back(train.nnz, seed), owners_of(train)
            train, test = (_matrix(owners[k], train.indices[k], train.shape) for k in (~held, held))
            popularity = np.bincount(train.indices, minlength=train.shape[1]) / train.shape[0]
        nothing = sparse.csr_array(train.shape, dtype=np.float32)
        return type(self)(
            self.users, self.items, train, nothing, test, popularity, repeats=self.repeats
        )

    def only(self, rows: NDArray[np.integer]) -> Self:
        """These users, given in rising order."""
        if len(rows) == len(self.users):
            return self
        starts = np.append(0, self.held_out[rows].cumsum())
        shifts = np.repeat(self.test.indptr[rows] - starts[:-1], self.held_out[rows])
        return self.regrouped(rows, starts, np.arange(starts[-1]) + shifts)

    def regrouped(
        self, owners: NDArray[np.integer], starts: NDArray[np.integer], entries: NDArray | slice
    ) -> Self:
        """A row for each of `owners`, who may repeat, with its run of those `entries` of `test`."""
        facts: dict[str, Any] = {name: getattr(self, name) for name in PER_ENTRY}
        return replace(
            self,
            users=Ids(self.users.names.gather(owners)),
            train=self.train[owners],
            valid=self.valid[owners],
            test=pairs(starts.astype(np.int32), self.test.indices[entries], len(self.items)),
            passed_over=None if self.passed_over is None else self.passed_over[owners],
            **{name: one[entries] for name, one in facts.items() if one is not None},
        )

    @property
    def has_history(self) -> bool:
        """Has any user training rows, in this shard or another?"""
        return bool(self.popularity.any())

    @property
    def has_valid(self) -> bool:
        return self.any_valid or bool(self.valid.nnz)

    @property
    def randomised(self) -> bool:
        return self.passed_over is not None

    @property
    def returned(self) -> NDArray[np.bool_]:
        """Per user: have they any test row, scored or not?"""
        return self.held_out + (0 if self.passed_over is None else self.passed_over) > 0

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
