"""Every user's list as one array."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from recaudit.reading.ids import Ids

_ROWS_AT_ONCE = 1 << 22
_MASK_BYTES = 32


@dataclass(frozen=True, eq=False)
class TopLists:
    items: NDArray[np.int32]  # users x depth, best first; -1 once a list has ended
    names: pl.Series  # of the items: the dataset's own, and then any that it lacks
    scores: NDArray[np.float32] | None = None

    @cached_property
    def lengths(self) -> NDArray[np.integer]:
        return np.count_nonzero(self.items >= 0, axis=1)

    def only(self, rows: NDArray[np.integer] | slice) -> Self:
        """These users, given in rising order."""
        if not isinstance(rows, slice) and len(rows) == len(self.items):
            return self
        scores = None if self.scores is None else self.scores[rows]
        return replace(self, items=self.items[rows], scores=scores)

    def matrix(self, k: int) -> sparse.csr_array:
        """Ones at each user's first k items."""
        top = self.items[:, :k]
        starts = np.append(0, np.minimum(self.lengths, k).cumsum()).astype(np.int32)
        entries = (np.ones(starts[-1], np.float32), top[top >= 0], starts)
        return sparse.csr_array(entries, (len(top), len(self.names)))

    def frames(self) -> Iterator[pl.DataFrame]:
        """The rows of `recommendations.parquet`, with places for ids, a part at a time."""
        width = self.items.shape[1]
        step = max(1, _ROWS_AT_ONCE // max(1, width))
        for start in range(0, max(1, len(self.items)), step):
            part = self.only(slice(start, start + step))
            users = np.arange(start, start + len(part.items), dtype=np.int32)
            rows = pl.DataFrame(
                {
                    "user": users.repeat(width),
                    "rank": np.tile(np.arange(1, width + 1, dtype=np.int32), len(users)),
                    "item": part.items.ravel(),
                }
            )
            scores = None if part.scores is None else part.scores.ravel()
            rows = rows.with_columns(score=pl.lit(scores).cast(pl.Float32).fill_nan(None))
            yield rows.filter(pl.col("item") >= 0)

    def named(self, users: Ids) -> pl.DataFrame:
        return pl.concat(self.frames()).select(
            user_id=pl.lit(users.names).gather("user"),
            rank="rank",
            item_id=pl.lit(self.names).gather("item"),
            score="score",
        )


def entries_at(matrix: sparse.csr_array, users: NDArray, items: NDArray) -> NDArray:
    """`matrix[users, items]`, and 0 for the end of a list or an item that the dataset lacks.
    Each user's entries come together."""
    found = np.zeros(len(items), matrix.dtype)
    if not matrix.nnz or not len(items):
        return found
    # Nearly all are 0. A bit for each remainder of a user's items rules most of those out.
    starts = np.flatnonzero(np.append(True, users[1:] != users[:-1]))
    own, firsts = matrix[users[starts]], np.arange(len(starts)) * _MASK_BYTES
    masks = np.zeros(len(starts) * _MASK_BYTES, np.uint8)
    np.bitwise_or.at(masks, *_bit_of(firsts.repeat(np.diff(own.indptr)), own.indices))
    places, bits = _bit_of(firsts.repeat(np.diff(starts, append=len(users))), items)
    at = np.flatnonzero(masks.take(places) & bits != 0)
    at = at[(items[at] >= 0) & (items[at] < matrix.shape[1])]
    if len(at):
        found[at] = matrix[users[at], items[at]]
    return found


def _bit_of(masks: NDArray, items: NDArray) -> tuple[NDArray, NDArray]:
    low = items.astype(np.uint8)
    return masks + (low >> 3), np.uint8(1) << (low & 7)
