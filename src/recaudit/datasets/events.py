"""Interactions, with numbers for ids."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.reading.ids import Ids


@dataclass(frozen=True)
class Events:
    users: Ids
    items: Ids
    rows: pl.DataFrame  # `user` and `item` as places, and any of `rating`, `time`, `via`, `part`

    @property
    def names(self) -> dict[str, pl.Series]:
        return {"user": self.users.names, "item": self.items.names}

    def where(self, keep: Any) -> Self:
        return replace(self, rows=self.rows.filter(keep))

    def with_used_users(self) -> Self:
        users, rows = _renumbered(self.users, self.rows, "user", None)
        return replace(self, users=users, rows=rows)

    def with_used_items(self, used: NDArray[np.bool_] | None = None) -> Self:
        """For one shard, `used` are those that any shard has."""
        items, rows = _renumbered(self.items, self.rows, "item", used)
        return replace(self, items=items, rows=rows)


def _renumbered(
    ids: Ids, rows: pl.DataFrame, column: str, used: NDArray[np.bool_] | None
) -> tuple[Ids, pl.DataFrame]:
    if used is None:
        used = np.zeros(len(ids), bool)
        used[rows[column].to_numpy()] = True
    if used.all():
        return ids, rows
    places = (used.cumsum(dtype=np.int32) - 1)[rows[column].to_numpy()]
    return Ids(ids.names.filter(used)), rows.with_columns(**{column: places})
