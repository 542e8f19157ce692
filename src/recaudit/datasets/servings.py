"""Lists, and which of them each held-out row is scored against."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from recaudit.datasets.holdout import Holdout, owners_of
from recaudit.datasets.top_lists import TopLists

Ints = NDArray[np.integer]


@dataclass(frozen=True, eq=False)
class Servings:
    """A serving is one user's list, with the rows that they chose while it was theirs."""

    owners: Ints  # of each serving, rising
    rows: Ints  # each one's row of the lists
    starts: Ints  # each one's first place in `entries`
    entries: Ints | None = None  # the test rows by serving; None if they are in that order

    @classmethod
    def one_each(cls, holdout: Holdout) -> Self:
        users = np.flatnonzero(holdout.held_out)
        return cls(users, users, np.append(holdout.test.indptr[users], holdout.test.nnz))

    @classmethod
    def by_time(cls, holdout: Holdout, owners: Ints, made: NDArray) -> tuple[Self, Ints]:
        """Give each test row the last list made no later than it, or else an empty one.

        The lists come by user and then by time. Also returns each serving's list, or -1.
        """
        assert holdout.times is not None
        choosers = owners_of(holdout.test)
        merged = np.lexsort((np.append(made, holdout.times), np.append(owners, choosers)))
        chosen = merged >= len(owners)
        latest = np.maximum.accumulate(np.where(chosen, -1, merged))[chosen]
        entries = merged[chosen] - len(owners)
        latest[np.append(owners, -1)[latest] != choosers] = -1
        opens = (np.diff(latest, prepend=-2) != 0) | (np.diff(choosers, prepend=-1) != 0)
        starts = np.flatnonzero(opens)
        entries = entries[np.lexsort((entries, opens.cumsum()))]  # by item within a serving
        found = cls(
            choosers[starts], np.arange(len(starts)), np.append(starts, len(entries)), entries
        )
        return found, latest[starts]

    def __len__(self) -> int:
        return len(self.owners)

    def part(self, holdout: Holdout, first: int, end: int) -> tuple[Holdout, Ints | slice]:
        """Some servings as if each were a user, and their places among the test rows."""
        starts = self.starts[first : end + 1]
        span = slice(starts[0], starts[-1])
        entries = span if self.entries is None else self.entries[span]
        return holdout.regrouped(self.owners[first:end], starts - starts[0], entries), entries

    def last_lists(self, lists: TopLists, users: int) -> TopLists:
        """One for each user, for the analyses of what lists hold."""
        last = np.flatnonzero(np.diff(self.owners, append=-1))
        items = np.full((users, lists.items.shape[1]), -1, np.int32)
        items[self.owners[last]] = lists.items[self.rows[last]]
        return TopLists(items, lists.names)
