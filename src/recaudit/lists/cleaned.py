"""Supplied lists under the rules that our own models keep."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recaudit.datasets.holdout import Holdout
from recaudit.datasets.ledger import Ledger, Reason
from recaudit.datasets.servings import Servings
from recaudit.datasets.top_lists import TopLists, entries_at
from recaudit.lists.supplied import ListRows

_ROWS_AT_ONCE = 1 << 18
_LARGEST = ("longest", "fullest", "deepest", "deepest_validation")  # and the other counts add up
Counts = NDArray[np.integer]


class Cleaned(NamedTuple):
    lists: TopLists  # one for each user or, if they are dated, for each of the `servings`
    servings: Servings | None
    counts: dict[str, int]
    book: Ledger  # the same by user, for the evaluated ones

    @property
    def one_each(self) -> TopLists:
        if self.servings is None:
            return self.lists
        return self.servings.last_lists(self.lists, self.book.users)


def clean(rows: ListRows, holdout: Holdout, depth: int) -> Cleaned:
    """Unknown users, repeats and seen items are removed, and the rest moves up, as our own models
    never list them. An unknown item keeps its place and is a miss."""
    n_users = len(holdout.users)
    supplied = np.zeros(max(n_users, rows.users.max(initial=0) + 1), int)
    np.add.at(supplied, rows.users, 1)
    numbers: Counts = rows.users
    owners: Counts = np.arange(n_users)
    servings, dated = None, rows.made is not None
    longest = int(supplied[:n_users].max(initial=0))
    if dated:
        servings, numbers, longest = _dated(rows, holdout)
        owners = servings.owners
    lists, removed = _tabled(rows, numbers, owners, holdout, min(longest, depth), depth)

    def by_user(counts: NDArray) -> Counts:
        return np.bincount(owners, counts, n_users).astype(int) if dated else counts

    tested, book = holdout.held_out > 0, Ledger(n_users)
    lengths, fullest = by_user(lists.lengths), lists.lengths[tested[owners]].max(initial=0)
    unknown = by_user(np.count_nonzero(lists.items >= len(holdout.items), axis=1))
    short = tested & (by_user((lists.lengths > 0) & (lists.lengths < fullest)) > 0)
    strangers = int(supplied[n_users:].sum())
    book.post("lists", Reason.NO_LIST, tested & (lengths == 0), lengths)
    if servings is not None:
        unserved = by_user(np.diff(servings.starts) * (lists.lengths == 0))
        book.post("lists", Reason.NO_LIST_THEN, (unserved > 0) & (lengths > 0), unserved)
    book.post("lists", Reason.SHORT_LIST, short, lengths)
    book.post("lists", Reason.ANY_LIST, tested & (lengths > 0), lengths)
    if holdout.has_history:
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
        "deepest": int(lists.lengths.max(initial=0)),  # the same, once cleaned
        "fullest": int(fullest),  # and among the evaluated users
        "unknown_users": int(np.count_nonzero(supplied[n_users:])),
        "unknown_user_rows": strangers,
        **{name: int(tally.sum()) for name, tally in removed.items()},
        "unknown_items": int(unknown.sum()),
        "users_without_list": int((tested & (lengths == 0)).sum()),
        "users_with_list": int((tested & (lengths > 0)).sum()),
        "short_lists": int(short.sum()),
    }
    if dated:
        counts["later_lists"] = _later_lists(rows)
    return Cleaned(lists, servings, counts | rows.counts, book)


def joined_counts(shards: Sequence[Mapping[str, int]]) -> dict[str, int]:
    joined = {
        name: (max if name in _LARGEST else sum)([one[name] for one in shards])
        for name in shards[0]
    }
    if "fullest" in joined:
        joined["short_lists"] = sum(
            one["short_lists" if one["fullest"] == joined["fullest"] else "users_with_list"]
            for one in shards
        )
    return joined


def joined_books(books: Iterable[Ledger], shards: Sequence[Mapping[str, int]]) -> Ledger:
    """Where another shard has a longer list, each list is short."""
    fullest = joined_counts(shards)["fullest"]

    def settled(book: Ledger, counts: Mapping[str, int]) -> Ledger:
        unused = Reason.ANY_LIST if counts["fullest"] == fullest else Reason.SHORT_LIST
        postings = [
            one._replace(reason=str(Reason.SHORT_LIST)) if one.reason == Reason.ANY_LIST else one
            for one in book.postings
            if one.reason != unused
        ]
        return Ledger(book.users, postings)

    return Ledger.joined(map(settled, books, shards))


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
    return servings, numbers, int(np.bincount(lists).max(initial=0))


def _opens_a_list(rows: ListRows) -> NDArray[np.bool_]:
    assert rows.made is not None
    return (np.diff(rows.users, prepend=-1) != 0) | (np.diff(rows.made, prepend=np.nan) != 0)


def _later_lists(rows: ListRows) -> int:
    """How many lists replace an earlier one."""
    return int(_opens_a_list(rows).sum() - np.count_nonzero(np.diff(rows.users, prepend=-1)))


def _tabled(
    rows: ListRows, numbers: Counts, owners: Counts, holdout: Holdout, width: int, depth: int
) -> tuple[TopLists, dict[str, Counts]]:
    """`numbers` give each row's list, and `owners` each list's user."""
    table = np.full((len(owners), width), -1, np.int32)
    scores = None if rows.scores is None else np.full(table.shape, np.nan, np.float32)
    removed = {name: np.zeros(len(owners), int) for name in ("repeated", "seen", "beyond_depth")}
    starts = np.append(_starts(numbers), len(numbers))
    cuts = starts[np.searchsorted(starts, np.arange(0, len(numbers), _ROWS_AT_ONCE))]
    columns: dict[str, Any] = {"list": numbers, "user": rows.users, "item": rows.items}
    columns |= {} if scores is None else {"score": rows.scores}
    for start, end in pairwise(np.unique([*cuts, len(numbers)])):
        part = {name: one[start:end] for name, one in columns.items()}
        part = _without(part["list"] >= len(owners), part)
        for name, tally in removed.items():
            if name == "repeated":
                bad = _repeats(part["list"].astype(np.int64) * len(rows.names) + part["item"])
            elif name == "seen":
                bad = entries_at(holdout.seen, part["user"], part["item"]) > 0
            else:
                part["rank"] = _ranks(part["list"])
                bad = part["rank"] >= depth
            np.add.at(tally, part["list"][bad], 1)
            part = _without(bad, part)
        cells = part["list"].astype(np.int64) * width + part["rank"]
        table.reshape(-1)[cells] = part["item"]
        if scores is not None:
            scores.reshape(-1)[cells] = part["score"]
    return TopLists(table, rows.names, scores), dict(removed)


def _without(bad: NDArray[np.bool_], columns: dict[str, Any]) -> dict[str, Any]:
    return {name: one[~bad] for name, one in columns.items()} if bad.any() else columns


def _starts(lists: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.append(len(lists) > 0, lists[1:] != lists[:-1]))


def _repeats(keys: np.ndarray) -> np.ndarray:
    ordered = np.sort(keys)
    again = np.full(len(keys), (ordered[1:] == ordered[:-1]).any())
    if again.any():
        again[np.unique(keys, return_index=True)[1]] = False
    return again


def _ranks(lists: np.ndarray) -> np.ndarray:
    starts = _starts(lists)
    return np.arange(len(lists)) - np.repeat(starts, np.diff(starts, append=len(lists)))
