"""The record of each user's rows: how many were read, merged or dropped, and why."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.reading.ids import Ids, Places

SCHEMA = pl.Schema(
    {"user_id": pl.String(), "stage": pl.String(), "reason": pl.String(), "rows": pl.Int64()}
)


class Reason(StrEnum):
    """The reasons that later stages look for. Any other is only printed."""

    NO_HISTORY = "evaluated with no training rows"
    NO_LIST = "no list"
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


@dataclass
class Ledger:
    users: Ids
    postings: list[Posting] = field(default_factory=list)

    def count(self, stage: str, reason: str, owners: Places, unowned: int = 0) -> None:
        """Post rows, given as each one's user."""
        known = owners[owners >= 0] if len(owners) and owners.min() < 0 else owners
        rows = np.bincount(known, minlength=len(self.users))
        self.post(stage, reason, rows > 0, rows, unowned + len(owners) - len(known))

    def post(self, stage: str, reason: str, whom: NDArray, rows: NDArray, unowned: int = 0) -> None:
        """`whom` and `rows` have a value for every user."""
        whole = whom.all()
        users = (
            np.arange(len(whom), dtype=np.int32) if whole else np.flatnonzero(whom).astype(np.int32)
        )
        if len(users) or unowned:
            own = rows if whole else rows[users]
            self.postings.append(Posting(stage, str(reason), users, own, unowned))

    def remark(self, stage: str, reason: str, rows: int) -> None:
        self.post(stage, reason, np.zeros(0), np.zeros(0, int), rows)

    def to_frame(self) -> pl.DataFrame:
        frames = [SCHEMA.to_frame()]
        for stage, reason, users, rows, unowned in self.postings:
            owned = pl.DataFrame({"user_id": self.users.names.gather(users), "rows": rows})
            for part in owned, pl.DataFrame({"user_id": None, "rows": unowned}).head(unowned):
                described = part.with_columns(stage=pl.lit(stage), reason=pl.lit(reason))
                frames.append(described.select(SCHEMA.names()).cast(SCHEMA))
        return pl.concat(frames)

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, users: Ids | None = None) -> Self:
        """Without `users`, they are those who were read."""
        read = users if users is not None else Ids.of(frame.filter(stage="read")["user_id"])
        book = cls(read)
        changes = (pl.col("stage", "reason") != pl.col("stage", "reason").shift()).fill_null(True)
        starts = frame.select(pl.any_horizontal(changes).arg_true()).to_series().to_list()
        for start, end in zip(starts, [*starts[1:], frame.height], strict=False):
            part = frame[start:end]
            owned, unowned = part.drop_nulls("user_id"), part.filter(pl.col("user_id").is_null())
            book.postings.append(
                Posting(
                    part["stage"][0],
                    part["reason"][0],
                    read.places(owned["user_id"]),
                    owned["rows"].to_numpy(),
                    int(unowned["rows"].sum()),
                )
            )
        return book
