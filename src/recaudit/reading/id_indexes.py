"""Looking up many whole numbers, or much text, among distinct values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

Places = NDArray[np.int32]  # -1 for an id that is absent
_SPARSEST_TABLE = 16  # slots of a look-up table for each whole number that it serves
_MOST_IN_AN_ENUM = 1 << 18


def runs(values: pl.Series) -> tuple[pl.Series, NDArray | None]:
    """A user's rows tend to come together, and a look-up is dear."""
    sample = values.head(1000)
    if len(sample.rle()) > 0.6 * len(sample) or values.is_empty():
        return values, None
    found = values.rle().struct.unnest()
    return found["value"], found["len"].to_numpy()


def searched(in_order: pl.Series, wanted: pl.Series) -> Places:
    near = in_order.search_sorted(wanted).clip(upper_bound=len(in_order) - 1)
    same = (in_order[near] == wanted).fill_null(False).to_numpy()
    return np.where(same, near.to_numpy().astype(np.int32), np.int32(-1))


@dataclass(frozen=True, eq=False)
class NumberIndex:
    numbers: pl.Series  # distinct
    found_at: Places

    def places(self, column: pl.Series) -> Places:
        if self.numbers.is_empty() or column.null_count() == len(column):
            return np.full(len(column), -1, np.int32)
        if self._table is not None:
            low, high = self._ends
            inside = column.cast(pl.Int64, strict=False).clip(low - 1, high + 1).fill_null(low - 1)
            return self._table.take((inside - (low - 1)).to_numpy())
        values, lengths = runs(column)
        numbers, places = self._in_order
        wanted = values.cast(numbers.dtype, strict=False)
        order = wanted.arg_sort().to_numpy()  # a search in order stays in the processor's cache
        found = np.empty(len(values), np.int32)
        at = searched(numbers, wanted[order])
        found[order] = np.where(at < 0, at, places[at])
        return found if lengths is None else np.repeat(found, lengths)

    @cached_property
    def _ends(self) -> tuple[int, int]:
        return int(str(self.numbers.min())), int(str(self.numbers.max()))

    @cached_property
    def _table(self) -> Places | None:
        """A slot for each number from one below the lowest to one above the highest."""
        low, high = self._ends
        if high - low > _SPARSEST_TABLE * len(self.numbers) + 2**20 or max(-low, high) > 2**62:
            return None
        table = np.full(high - low + 3, -1, np.int32)
        table[self.numbers.cast(pl.Int64).to_numpy() - (low - 1)] = self.found_at
        return table

    @cached_property
    def _in_order(self) -> tuple[pl.Series, Places]:
        order = self.numbers.arg_sort().to_numpy()
        return self.numbers[order].shrink_dtype(), self.found_at[order]


class TextIndex:
    """An enum copies its names, so where they are many, their hashes are searched instead."""

    def __init__(self, names: pl.Series) -> None:
        self._names = names
        hashes = names.hash() if len(names) > _MOST_IN_AN_ENUM else None
        self._index: NumberIndex | pl.Enum
        if hashes is not None and np.diff(np.sort(hashes.to_numpy())).all():
            self._index = NumberIndex(hashes, np.arange(len(names), dtype=np.int32))
        else:
            self._index = pl.Enum(names)

    def places(self, text: pl.Series) -> Places:
        if isinstance(self._index, pl.Enum):
            codes = text.cast(self._index, strict=False).to_physical()
            return codes.cast(pl.Int32).fill_null(-1).to_numpy()
        found = self._index.places(text.hash())
        same = (self._names[np.maximum(found, 0)] == text).fill_null(False).to_numpy()
        return np.where(same, found, np.int32(-1))
