"""Supplied lists under the rules that our own models keep."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recaudit.datasets.holdout import Holdout
from recaudit.datasets.ledger import Ledger
from recaudit.datasets.top_lists import TopLists, entries_at
from recaudit.lists.supplied import ListRows

_ROWS_AT_ONCE = 1 << 21


class Cleaned(NamedTuple):
    lists: TopLists
    counts: dict[str, int]
    book: Ledger  # the same by user, for the evaluated ones


def clean(rows: ListRows, holdout: Holdout, depth: int) -> Cleaned:
    """Unknown users, repeats and seen items are removed, and the rest moves up, as our own models
    never list them. An unknown item keeps its place and is a miss."""
    n_users, supplied = len(holdout.users), np.bincount(rows.users, minlength=len(holdout.users))
    longest = int(supplied[:n_users].max())
    table = np.full((n_users, min(longest, depth)), -1, np.int32)
    scores = None if rows.scores is None else np.full(table.shape, np.nan, np.float32)
    removed = {name: np.zeros(n_users, np.int32) for name in ("repeated", "seen", "beyond_depth")}
    starts = np.append(np.flatnonzero(np.diff(rows.users, prepend=-1)), len(rows.users))
    cuts = starts[np.searchsorted(starts, np.arange(0, len(rows.users), _ROWS_AT_ONCE))]
    for start, end in pairwise(np.unique([*cuts, len(rows.users)])):
        at = start + np.flatnonzero(rows.users[start:end] < n_users)
        for name, tally in removed.items():
            users, items = rows.users[at], rows.items[at]
            if name == "repeated":
                bad = _repeats(users.astype(np.int64) * len(rows.names) + items)
            elif name == "seen":
                bad = entries_at(holdout.seen, users, items) > 0
            else:
                ranks = _ranks(users)
                bad = ranks >= depth
                ranks = ranks[~bad]
            np.add.at(tally, users[bad], 1)
            at = at[~bad]
        table[rows.users[at], ranks] = rows.items[at]
        if scores is not None and rows.scores is not None:
            scores[rows.users[at], ranks] = rows.scores[at]

    lists, tested, book = (
        TopLists(table, rows.names, scores),
        holdout.held_out > 0,
        Ledger(holdout.users),
    )
    lengths, unknown = lists.lengths, np.count_nonzero(table >= len(holdout.items), axis=1)
    short = tested & (lengths > 0) & (lengths < lengths[tested].max())
    strangers = int(supplied[n_users:].sum())
    book.post("lists", "no list", tested & (lengths == 0), lengths)
    book.post("lists", "list shorter than the longest", short, lengths)
    if holdout.train.nnz:
        book.post("lists", "listed items that the dataset lacks", tested & (unknown > 0), unknown)
    for name, reason in {
        "repeated": "items listed twice",
        "seen": "listed items that the user had",
    }.items():
        book.post("lists", reason, tested & (removed[name] > 0), removed[name])
    book.remark("lists", "rows of users whom the dataset lacks", strangers)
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
    return Cleaned(lists, counts | rows.counts, book)


def _repeats(keys: np.ndarray) -> np.ndarray:
    ordered = np.sort(keys)
    again = np.full(len(keys), (ordered[1:] == ordered[:-1]).any())
    if again.any():
        again[np.unique(keys, return_index=True)[1]] = False
    return again


def _ranks(users: np.ndarray) -> np.ndarray:
    starts = np.flatnonzero(np.diff(users, prepend=-1))
    return np.arange(len(users)) - np.repeat(starts, np.diff(starts, append=len(users)))
