"""A whole split in a few numbers for each user and each test row. Earlier rows stay in their
shards."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from recaudit.datasets.holdout import Holdout
from recaudit.datasets.user_items import UserItems
from recaudit.reading.ids import Ids

_OF_USERS: dict[str, Callable[[Holdout], NDArray]] = {
    "held_out": lambda holdout: holdout.held_out,
    "profile_size": lambda holdout: holdout.profile_size,
    "earlier": lambda holdout: holdout.profile_size + np.diff(holdout.valid.indptr),
    "mainstreamness": lambda holdout: holdout.mainstreamness,
    "returned": lambda holdout: holdout.returned,
}
_OF_TEST_ROWS: dict[str, Callable[[Holdout], NDArray | None]] = {
    "chosen": lambda holdout: holdout.test.indices,
    "times": lambda holdout: holdout.times,
    "own": lambda holdout: holdout.own,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Overview:
    """Its fields mean what those of a `Holdout` do."""

    shards: Sequence[Callable[[], Holdout]]
    items: Ids
    popularity: NDArray[np.float64]
    chosen_before: NDArray[np.bool_]  # per item: is it in anyone's train or valid rows?
    train: UserItems
    test: UserItems
    held_out: NDArray[np.integer]
    profile_size: NDArray[np.integer]
    earlier: NDArray[np.integer]  # train and valid rows
    mainstreamness: NDArray[np.float64]
    returned: NDArray[np.bool_]
    chosen: NDArray[np.integer]  # each test row's item
    times: NDArray[np.float64] | None = None
    own: NDArray[np.bool_] | None = None
    in_order: bool
    randomised: bool
    repeats: bool
    any_rated: bool

    @classmethod
    def of(cls, shards: Sequence[Callable[[], Holdout]], *, with_test_rows: bool = True) -> Self:
        parts: dict[str, list[NDArray]] = defaultdict(list)
        validated: Any = False
        for read in shards:
            holdout = read()
            for name, fact in (_OF_USERS | _OF_TEST_ROWS).items():
                if (values := fact(holdout)) is not None:
                    wanted = with_test_rows or name in _OF_USERS
                    parts[name].append(values if wanted else values[:0].copy())
            validated |= np.bincount(holdout.valid.indices, minlength=len(holdout.items)) > 0
        fields: dict[str, Any] = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
        for part in ("train", "test"):
            readers = [partial(_matrix, read, part) for read in shards]
            fields[part] = UserItems(readers, holdout.items.names)
        for name in ("items", "popularity", "in_order", "randomised", "repeats", "any_rated"):
            fields[name] = getattr(holdout, name)
        return cls(shards=shards, chosen_before=validated | (holdout.popularity > 0), **fields)

    def __len__(self) -> int:
        return len(self.held_out)

    @property
    def has_history(self) -> bool:
        return bool(self.profile_size.any())

    def of_ids(self, function: Callable[[pl.Series], NDArray]) -> NDArray:
        """A value for each user, from their id."""
        values = np.concatenate([function(read().users.names) for read in self.shards])
        return values if self.train.kept is None else values[self.train.kept]

    def only(self, users: NDArray[np.integer]) -> Self:
        """These users, given in rising order, among whom are all who have test rows."""
        if len(users) == len(self):
            return self
        facts: dict[str, Any] = {name: getattr(self, name)[users] for name in _OF_USERS}
        return replace(self, train=self.train.only(users), test=self.test.only(users), **facts)


def _matrix(read: Callable[[], Holdout], part: str) -> sparse.csr_array:
    return getattr(read(), part)
