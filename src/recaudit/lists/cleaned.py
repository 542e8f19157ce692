"""Supplied lists under the rules that our own models keep."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recaudit.datasets.holdout import Holdout
from recaudit.datasets.ledger import Ledger, Reason
from recaudit.datasets.servings import Servings
from recaudit.datasets.top_lists import TopLists, entries_at
from recaudit.lists.supplied import ListRows

_ROWS_AT_ONCE = 1 << 21
Counts = NDArray[np.integer]


class Cleaned(NamedTuple):
    lists: TopLists  # one for each user or, if they are dated, for each of the `servings`
    servings: Servings | None
    counts: dict[str, int]
    book: Ledger  # the same by user, for the evaluated ones

    @property
    def one_each(self) -> TopLists:
        users = len(self.book.users)
        return self.servings.last_lists(self.lists, users) if self.servings else self.lists


def clean(rows: ListRows, holdout: Holdout, depth: int) -> Cleaned:
    """Unknown users, repeats and seen items are removed, and the rest moves up, as our own models
    never list them. An unknown item keeps its place and is a miss."""
    n_users, supplied = len(holdout.users), np.bincount(rows.users, minlength=len(holdout.users))
    numbers: Counts = rows.users
    owners: Counts = np.arange(n_users)
    servings = None
    longest = int(supplied[:n_users].max())
    if rows.made is not None:
        servings, numbers, longest = _dated(rows, holdout)
        owners = servings.owners
    lists, removed = _tabled(rows, numbers, owners, holdout, min(longest, depth), depth)

    def by_user(counts: NDArray) -> Counts:
        return np.bincount(owners, counts, n_users).astype(int) if servings else counts

    tested, book = holdout.held_out > 0, Ledger(holdout.users)
    lengths, fullest = by_user(lists.lengths), lists.lengths[tested[owners]].max()
    unknown = by_user(np.count_nonzero(lists.items >= len(holdout.items), axis=1))
    short = tested & (by_user((lists.lengths > 0) & (lists.lengths < fullest)) > 0)
    strangers = int(supplied[n_users:].sum())
    book.post("lists", Reason.NO_LIST, tested & (lengths == 0), lengths)
    if servings:
        unserved = by_user(np.diff(servings.starts) * (lists.lengths == 0))
        book.post("lists", Reason.NO_LIST_THEN, (unserved > 0) & (lengths > 0), unserved)
    book.post("lists", "list shorter than the longest", short, lengths)
    if holdout.train.nnz:
        book.post("lists", Reason.UNKNOWN_ITEMS, tested & (unknown > 0), unknown)
    for name, reason in {
        "repeated": "items listed twice",
        "seen": "listed items that the user had",
    }.items():
        book.post("lists", reason, tested & (by_user(removed[name]) > 0), by_user(removed[name]))
    book.remark("lists", Reason.UNKNOWN_USERS, strangers)
    book.remark("lists", "ids matched in spite of their spelling", rows.counts["respelt_ids"])
    counts = {
        "rows": len(rows.users),
        "longest": longest,
        "unknown_users": int(np.count_nonzero(supplied[n_users:])),
        "unknown_user_rows": strangers,
        **{name: int(tally.sum()) for name, tally in removed.items()},
        "unknown_items": int(unknown.sum()),
        "users_without_list": int((tested & (lengths == 0)).sum()),
        "short_lists": int(short.sum()),
    }
    if servings:
        counts["later_lists"] = _later_lists(rows)
    return Cleaned(lists, servings, counts | rows.counts, book)


def _dated(rows: ListRows, holdout: Holdout) -> tuple[Servings, Counts, int]:
    """Also each row's serving, which is past the last for a row that none needs, and the length of
    the longest list."""
    assert rows.made is not None
    opens = _opens_a_list(rows)
    servings, chosen = Servings.by_time(holdout, rows.users[opens], rows.made[opens])
    of_list = np.full(opens.sum() + 1, len(servings), np.int32)
    of_list[chosen] = np.arange(len(servings))
    lists = opens.cumsum(dtype=np.int32) - 1
    numbers = np.where(rows.items >= 0, of_list[lists], len(servings))
    return servings, numbers, int(np.bincount(lists).max())


def _opens_a_list(rows: ListRows) -> NDArray[np.bool_]:
    assert rows.made is not None
    return np.append(True, (np.diff(rows.users) != 0) | (np.diff(rows.made) != 0))


def _later_lists(rows: ListRows) -> int:
    """How many lists replace an earlier one."""
    return int(_opens_a_list(rows).sum() - np.count_nonzero(np.diff(rows.users)) - 1)


def _tabled(
    rows: ListRows, numbers: Counts, owners: Counts, holdout: Holdout, width: int, depth: int
) -> tuple[TopLists, dict[str, Counts]]:
    """`numbers` give each row's list, and `owners` each list's user."""
    table = np.full((len(owners), width), -1, np.int32)
    scores = None if rows.scores is None else np.full(table.shape, np.nan, np.float32)
    removed = {name: np.zeros(len(owners), int) for name in ("repeated", "seen", "beyond_depth")}
    starts = np.append(np.flatnonzero(np.diff(numbers, prepend=-1)), len(numbers))
    cuts = starts[np.searchsorted(starts, np.arange(0, len(numbers), _ROWS_AT_ONCE))]
    for start, end in pairwise(np.unique([*cuts, len(numbers)])):
        at = start + np.flatnonzero(numbers[start:end] < len(owners))
        for name, tally in removed.items():
            lists, items = numbers[at], rows.items[at]
            if name == "repeated":
                bad = _repeats(lists.astype(np.int64) * len(rows.names) + items)
            elif name == "seen":
                bad = entries_at(holdout.seen, rows.users[at], items) > 0
            else:
                ranks = _ranks(lists)
                bad = ranks >= depth
                ranks = ranks[~bad]
            np.add.at(tally, lists[bad], 1)
            at = at[~bad]
        table[numbers[at], ranks] = rows.items[at]
        if scores is not None and rows.scores is not None:
            scores[numbers[at], ranks] = rows.scores[at]
    return TopLists(table, rows.names, scores), dict(removed)


def _repeats(keys: np.ndarray) -> np.ndarray:
    ordered = np.sort(keys)
    again = np.full(len(keys), (ordered[1:] == ordered[:-1]).any())
    if again.any():
        again[np.unique(keys, return_index=True)[1]] = False
    return again


def _ranks(lists: np.ndarray) -> np.ndarray:
    starts = np.flatnonzero(np.diff(lists, prepend=-1))
    return np.arange(len(lists)) - np.repeat(starts, np.diff(starts, append=len(lists)))
