"""Which items a log of impressions showed to each user, and which they chose."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from recaudit.datasets.item_facts import read_items
from recaudit.datasets.outcome_rows import top
from recaudit.datasets.outcomes import Log
from recaudit.datasets.settings import ItemFile
from recaudit.reading.ids import Coder, Places
from recaudit.reading.near_misses import own_ids


@dataclass(frozen=True, eq=False)
class Shown:
    """The matrices count rows by user and item. `chosen` are those with a primary measure over
    0."""

    shown: sparse.csr_array
    chosen: sparse.csr_array
    names: pl.Series
    table: pl.DataFrame  # of the items
    popularity: NDArray[np.float64]  # per item: the share of all users who were shown it

    @classmethod
    def of(cls, log: Log, table: ItemFile, frame: Any = None) -> Self:
        coder, owners, kinds = Coder(), list[Places](), list[NDArray]()
        for users, block in log.owned():
            rows = block.with_columns(owner=users)
            picked = pl.lit(False) if block["items"].dtype == pl.List else pl.col(top(0)) > 0
            chosen = "chosen" if "chosen" in block.columns else pl.when(picked).then("items")
            for kind, column in enumerate(("items", chosen)):
                pairs = rows.select("owner", item=column)
                if pairs["item"].dtype == pl.List:
                    pairs = pairs.explode("item", empty_as_null=True)
                pairs = pairs.drop_nulls()
                coder.add(pairs["item"])
                owners.append(pairs["owner"].to_numpy())
                kinds.append(np.full(pairs.height, kind, bool))
        coded = coder.finish()
        items, places, _ = own_ids(coded.values, log.source.table.ids)
        cells, was_chosen = (np.concatenate(owners), coded.spread(places)), np.concatenate(kinds)
        shape = len(log.index.users), len(items)
        shown, chosen = (
            sparse.csr_array((np.ones(at.sum(), np.float32), (cells[0][at], cells[1][at])), shape)
            for at in (~was_chosen, was_chosen)
        )
        popularity = np.bincount(shown.indices, minlength=len(items)) / shape[0]
        return cls(shown, chosen, items.names, read_items(table, items, frame), popularity)

    def only(self, rows: NDArray[np.integer]) -> Self:
        return replace(self, shown=self.shown[rows], chosen=self.chosen[rows])

    @cached_property
    def impressions(self) -> NDArray[np.float64]:
        return np.asarray(self.shown.sum(axis=1), float)
