"""The two shapes of a table of lists: a row for each item, or an array for each user."""

import polars as pl

from recaudit.datasets.item_column import ItemColumn
from recaudit.datasets.settings import OwnLists
from recaudit.errors import InputError
from recaudit.reading.arrays import exploded, holds_arrays, scored_lists
from recaudit.reading.dictionaries import as_coded
from recaudit.reading.ids import Ids
from recaudit.reading.reader import Reader


class ListShape:
    """Gives blocks of either shape a row for each item, with its `rank` or `score`."""

    def __init__(self, table: OwnLists, reader: Reader) -> None:
        self._reader, self._items = reader, ItemColumn.of(table, reader)
        keys = {"rank": table.rank, "score": table.score}
        named = {key: name for key, name in keys.items() if name is not None}
        self._fields = {
            key: name for key, name in named.items() if not name or not reader.has(name)
        }
        self._order = {key: name for key, name in named.items() if key not in self._fields}
        if not named:
            self._order = next(({key: key} for key in keys if reader.has(key)), {})
        self.columns = {"user": table.user, "item": self._items.column, **self._order}
        self.id_columns = ["user"] if self._items.separator else ["user", "item"]
        self._arrays = False  # has any block shown that the column holds them?
        self._commas = False  # did we take commas for separators, with no setting that says so?

    def by_item(self, block: pl.DataFrame) -> pl.DataFrame:
        reader, items, separator = self._reader, self._items, self._items.separator
        if items.holds_arrays(block["item"]):
            self._arrays = True
        elif self._order and not any(holds_arrays(block[key]) for key in self._order):
            reader.require(filter(None, self._fields.values()))
            return block
        elif separator is None and block["item"].dtype == pl.String:
            separator = ","
            self._commas |= bool(block["item"].str.contains(",", literal=True).any())
        lists, scores = scored_lists(
            reader, block, "item", items.name, separator or "", self._fields
        )
        beside = {key: name for key, name in self._order.items() if holds_arrays(block[key])}
        block = block.drop(self._order.keys() - beside.keys())
        if "rank" not in beside:
            places = pl.int_ranges(1, lists.list.len() + 1, dtype=pl.Int32, eager=True)
            block, beside["rank"] = block.with_columns(rank=places), "rank"
        if "score" not in beside and scores is not None:
            block, beside["score"] = block.with_columns(score=scores), "score"
        if block["user"].dtype == pl.String:  # or each item would repeat its user's text
            block = block.with_columns(as_coded(block["user"]))
        return exploded(reader, block, lists, beside)

    def finish(self, known: Ids) -> None:
        reader, name = self._reader, self._items.name
        if not (self._order or self._arrays or self._commas):
            raise InputError(
                f"{reader.table.path}: no column 'rank' or 'score' gives the order, and {name!r} "
                f"holds no arrays; the columns are {reader.header}. If something but a comma joins "
                "its ids, set `item_separator`."
            )
        if self._commas and len(doubts := known.names.filter(known.names.str.contains(","))):
            raise InputError(
                f"{reader.table.path}: commas seem to join the ids in {name!r}, but the dataset "
                f"has the id {doubts[0][:60]!r}. Export the lists as JSON, or set `item_separator`."
            )
