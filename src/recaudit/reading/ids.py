"""Ids as whole numbers. Text order fixes them, whatever the order of a file's rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.reading.values import as_text

Places = NDArray[np.int32]  # -1 for an id that is absent
_SPARSEST_TABLE = 16  # slots of a look-up table for each whole number that it serves


@dataclass(frozen=True, eq=False)
class Ids:
    names: pl.Series  # distinct, and sorted as text; or whole numbers, if only those are looked up

    @classmethod
    def of(cls, values: pl.Series) -> Self:
        distinct = _runs(values.drop_nulls())[0]
        return cls(distinct if _rises(distinct) else as_text(distinct.unique()).sort())

    def __len__(self) -> int:
        return len(self.names)

    def places(self, values: pl.Series) -> Places:
        if values.dtype.is_integer():
            return _look_up(values, *self._numbers)
        wanted, lengths = _runs(values)
        if len(wanted) == len(self) and wanted.equals(self.names, check_names=False):
            found = np.arange(len(self), dtype=np.int32)
        elif not len(self):
            found = np.full(len(wanted), -1, np.int32)
        elif len(wanted) * 4 < len(self) or _rises(wanted):  # a cast first hashes all the names
            near = self.names.search_sorted(wanted).clip(upper_bound=len(self) - 1)
            same = (self.names[near] == wanted).fill_null(False).to_numpy()
            found = np.where(same, near.to_numpy().astype(np.int32), np.int32(-1))
        else:
            codes = wanted.cast(self._enum, strict=False).to_physical()
            found = codes.cast(pl.Int32).fill_null(-1).to_numpy()
        return found if lengths is None else np.repeat(found, lengths)

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(self.names)

    @cached_property
    def _numbers(self) -> tuple[pl.Series, Places]:
        """The names that are whole numbers as usually written, and their places."""
        if self.names.dtype.is_integer():
            return self.names, np.arange(len(self), dtype=np.int32)
        numbers = self.names.cast(pl.Int128, strict=False)
        usual = (numbers.cast(pl.String) == self.names).fill_null(False)
        return numbers.filter(usual), np.flatnonzero(usual.to_numpy()).astype(np.int32)


class Coded(NamedTuple):
    values: pl.Series  # distinct, in no order: text, or whole numbers
    codes: Places  # each row's index into `values`

    def spread(self, per_value: NDArray, blank: object = -1) -> NDArray:
        """From something known of each value to the same for each row."""
        return np.append(per_value, np.array(blank, per_value.dtype))[self.codes]


class Coder:
    """Gathers a column's blocks as four bytes a row."""

    def __init__(self) -> None:
        self._words = pl.Categories.random()
        self._blocks: list[pl.Series | Places] = []

    def add(self, column: pl.Series) -> None:
        whole = column.dtype.is_integer()
        self._blocks.append(column.shrink_dtype() if whole else self._coded(as_text(column)))

    def finish(self) -> Coded:
        blocks, self._blocks = self._blocks, []
        if all(isinstance(block, pl.Series) for block in blocks):
            frames = [pl.DataFrame({"id": block}) for block in blocks]
            column = pl.concat(frames, how="vertical_relaxed")["id"]
            values = _runs(column)[0].unique().drop_nulls()
            return Coded(values, _look_up(column, values, np.arange(len(values), dtype=np.int32)))
        codes = [self._coded(as_text(b)) if isinstance(b, pl.Series) else b for b in blocks]
        return Coded(self._words.to_series(), np.concatenate(codes))

    def _coded(self, text: pl.Series) -> Places:
        values, lengths = _runs(text)
        self._held = values.cast(pl.Categorical(self._words))  # Polars forgets unused categories
        codes = self._held.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return codes if lengths is None else np.repeat(codes, lengths)


def coded(column: pl.Series) -> Coded:
    coder = Coder()
    coder.add(column)
    return coder.finish()


def _runs(values: pl.Series) -> tuple[pl.Series, NDArray | None]:
    """A user's rows tend to come together, and a look-up of text is dear."""
    sample = values.head(1000)
    if len(sample.rle()) > 0.6 * len(sample) or values.is_empty():
        return values, None
    runs = values.rle().struct.unnest()
    return runs["value"], runs["len"].to_numpy()


def _rises(values: pl.Series) -> bool:
    plain = values.dtype == pl.String and not values.has_nulls()
    return plain and bool((values[1:] > values[:-1]).all())


def _look_up(column: pl.Series, numbers: pl.Series, places: Places) -> Places:
    if numbers.is_empty() or column.null_count() == len(column):
        return np.full(len(column), -1, np.int32)
    ends = [int(str(end)) for one in (numbers, column) for end in (one.min(), one.max())]
    low, high = min(ends), max(ends)
    if high - low < _SPARSEST_TABLE * len(numbers) + 2**20 and -(2**62) < low < high < 2**62:
        table = np.full(high - low + 2, -1, np.int32)
        table[numbers.cast(pl.Int64).to_numpy() - low] = places
        return table.take((column.cast(pl.Int64) - low).fill_null(high - low + 1).to_numpy())
    values, lengths = _runs(column)
    pairs = pl.DataFrame({"id": numbers.cast(pl.Int128), "place": places})
    found = values.cast(pl.Int128).to_frame("id").join(pairs, "id", "left", maintain_order="left")
    result = found["place"].fill_null(-1).to_numpy()
    return result if lengths is None else np.repeat(result, lengths)
