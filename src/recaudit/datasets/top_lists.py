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

_ROWS_AT_ONCE = 1 << 20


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

    def frames(self, users: Ids) -> Iterator[pl.DataFrame]:
        """The rows of `recommendations.parquet`, a part at a time."""
        step = max(1, _ROWS_AT_ONCE // max(1, self.items.shape[1]))
        for start in range(0, max(1, len(users)), step):
            part = self.only(slice(start, start + step))
            rows, ranks = np.nonzero(part.items >= 0)
            scores = None if part.scores is None else part.scores[rows, ranks]
            yield pl.DataFrame(
                {
                    "user_id": users.names.gather(rows + start),
                    "rank": (ranks + 1).astype(np.int32),
                    "item_id": self.names.gather(part.items[rows, ranks]),
                }
            ).with_columns(score=pl.lit(scores).cast(pl.Float32).fill_nan(None))

    @classmethod
    def from_rows(
        cls,
        rows: pl.LazyFrame,
        users: Ids,
        items: Ids,
        depth: int | None = None,
        scores: bool = False,
    ) -> Self:
        """From such rows. Those of other users are left out."""
        deepest = rows.select(pl.col("rank").max()).collect(engine="streaming").item() or 0
        width = min(deepest, depth or deepest)
        table = np.full((len(users), width), -1, np.int32)
        values = np.full(table.shape, np.nan, np.float32) if scores else None
        rows = rows.filter(pl.col("rank") <= width) if width < deepest else rows
        strays = []
        for batch in rows.drop([] if scores else "score").collect_batches(chunk_size=_ROWS_AT_ONCE):
            owners = users.places(batch["user_id"])
            if len(owners) and owners.min() < 0:
                batch, owners = batch.filter(owners >= 0), owners[owners >= 0]
            cells = owners.astype(np.int64) * width + batch["rank"].to_numpy() - 1
            table.reshape(-1)[cells] = found = items.places(batch["item_id"])
            strays.append(pl.DataFrame({"cell": cells, "id": batch["item_id"]}).filter(found < 0))
            if values is not None:
                values.reshape(-1)[cells] = batch["score"].to_numpy()
        names = items.names
        if strays and (unknown := pl.concat(strays)).height:
            more = Ids.of(unknown["id"])
            table.reshape(-1)[unknown["cell"].to_numpy()] = len(items) + more.places(unknown["id"])
            names = pl.concat([names, more.names])
        return cls(table, names, values)


def entries_at(matrix: sparse.csr_array, users: NDArray, items: NDArray) -> NDArray:
    """`matrix[users, items]`, and 0 for the end of a list or an item that the dataset lacks."""
    inside = (items >= 0) & (items < matrix.shape[1])
    if not matrix.nnz or not len(items):
        return np.zeros(len(items), matrix.dtype)
    return np.asarray(matrix[users, np.where(inside, items, 0)] * inside)
