"""The record of each user's rows: how many were read, merged or dropped, and why."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.reading.ids import Places

_SCHEMA = pl.Schema(
    {"user": pl.Int32(), "stage": pl.String(), "reason": pl.String(), "rows": pl.Int64()}
)


class Reason(StrEnum):
    """The reasons that later stages look for. Any other is only printed."""

    NO_HISTORY = "evaluated with no training rows"
    NO_LIST = "no list"
    ANY_LIST = "has a list"
    SHORT_LIST = "list shorter than the longest"
    NO_LIST_THEN = "held-out rows from when the user had no list"
    NOT_RANDOM = "test rows that are not from a random slot"
    NO_ROWS = "in the user file, with no interactions"
    NO_KNOWN_ARM = "in no known arm"
    OTHER_ARM = "in an arm that the release does not name"
    TWO_ARMS = "of users who are in two arms"
    NO_IDS = "no column of ids, so each row is a user"
    UNKNOWN_ITEMS = "listed items that the dataset lacks"
    UNKNOWN_USERS = "rows of users whom the dataset lacks"
    SEEN_BEFORE = "repeats an item from before the cut-off"


class Posting(NamedTuple):
    stage: str
    reason: str
    users: NDArray[np.integer]  # places of those whom it concerns, rising
    rows: NDArray[np.integer]  # each one's
    unowned: int = 0  # rows of no known user

    @property
    def is_empty(self) -> bool:
        return not (len(self.users) or self.unowned)


@dataclass
class Ledger:
    """Empty postings are kept, so that those of all shards come in one order."""

    users: int
    postings: list[Posting] = field(default_factory=list)

    def count(self, stage: str, reason: str, owners: Places) -> None:
        """Post rows, given as each one's user."""
        rows = np.bincount(owners, minlength=self.users)
        self.post(stage, reason, rows > 0, rows)

    def post(self, stage: str, reason: str, whom: NDArray, rows: NDArray, unowned: int = 0) -> None:
        """`whom` and `rows` have a value for every user."""
        whole = whom.all()
        users = (
            np.arange(len(whom), dtype=np.int32) if whole else np.flatnonzero(whom).astype(np.int32)
        )
        own = rows if whole else rows[users]
        self.postings.append(Posting(stage, str(reason), users, own, unowned))

    def remark(self, stage: str, reason: str, rows: int) -> None:
        self.post(stage, reason, np.zeros(0), np.zeros(0, int), rows)

    def of_stage(self, stage: str) -> list[Posting]:
        return [one for one in self.postings if one.stage == stage and not one.is_empty]

    def shard(self, first: int, end: int, *, with_unowned: bool) -> Self:
        book = type(self)(end - first)
        for stage, reason, users, rows, unowned in self.postings:
            own = slice(*np.searchsorted(users, np.array([first, end], users.dtype)))
            unowned = unowned if with_unowned else 0
            book.postings.append(Posting(stage, reason, users[own] - first, rows[own], unowned))
        return book

    @classmethod
    def joined(cls, shards: Iterable[Self]) -> Self:
        whole, parts = cls(0), dict[tuple[str, str], list[Posting]]()
        for book in shards:
            for one in book.postings:
                moved = one._replace(users=one.users + np.int32(whole.users))
                parts.setdefault((one.stage, one.reason), []).append(moved)
            whole.users += book.users
        for key in list(parts):
            _, _, users, rows, unowned = zip(*parts.pop(key), strict=True)
            columns = np.concatenate(users), np.concatenate(rows)
            whole.postings.append(Posting(*key, *columns, sum(unowned)))
        return whole

    def to_frame(self) -> pl.DataFrame:
        """A posting's unowned rows have no `user`. So has an empty posting's one line."""
        frames = [_SCHEMA.to_frame()]
        for stage, reason, users, rows, unowned in self.postings:
            parts = [pl.DataFrame({"user": users, "rows": rows})]
            if unowned or not len(users):
                parts.append(pl.DataFrame({"user": None, "rows": unowned}))
            for part in parts:
                described = part.with_columns(stage=pl.lit(stage), reason=pl.lit(reason))
                frames.append(described.select(_SCHEMA.names()).cast(_SCHEMA))
        return pl.concat(frames)

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, users: int) -> Self:
        book = cls(users)
        changes = (pl.col("stage", "reason") != pl.col("stage", "reason").shift()).fill_null(True)
        starts = frame.select(pl.any_horizontal(changes).arg_true()).to_series().to_list()
        for start, end in pairwise([*starts, frame.height]):
            part = frame[start:end]
            owned, unowned = part.drop_nulls("user"), part.filter(pl.col("user").is_null())
            book.postings.append(
                Posting(
                    part["stage"][0],
                    part["reason"][0],
                    owned["user"].to_numpy(),
                    owned["rows"].to_numpy(),
                    int(unowned["rows"].sum()),
                )
            )
        return book
