"""The column of items in interactions and in lists."""

from typing import NamedTuple, Self

import polars as pl

from recaudit.datasets.settings import ItemRows
from recaudit.reading.arrays import declared_separator, holds_arrays
from recaudit.reading.reader import Reader
from recaudit.reading.records import column_of


class ItemColumn(NamedTuple):
    name: str  # perhaps with a field of its records
    column: str
    separator: str | None  # empty if each cell is one id, and None if nothing says

    @classmethod
    def of(cls, table: ItemRows, reader: Reader) -> Self:
        name = table.item
        if name == "item_id" and not reader.has(name) and reader.has("items"):
            name = "items"
        separator = table.item_separator
        if separator is None:
            separator = declared_separator(reader, name)
        return cls(name, column_of(reader, name), separator)

    def holds_arrays(self, cells: pl.Series) -> bool:
        if self.separator is None:
            return self.name != self.column or holds_arrays(cells)
        return bool(self.separator) or cells.dtype.is_nested()
