"""Ids as whole numbers. Text order fixes them, whatever the order of a file's rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.reading.dictionaries import is_coded
from recaudit.reading.id_indexes import NumberIndex, TextIndex, runs, searched
from recaudit.reading.id_indexes import Places as Places
from recaudit.reading.values import as_text

_WORD = pl.UInt32
_MOST_UNMERGED = 1 << 23


@dataclass(frozen=True, eq=False)
class Ids:
    names: pl.Series  # distinct, and sorted as text; or whole numbers, if only those are looked up

    @classmethod
    def of(cls, values: pl.Series) -> Self:
        distinct = runs(values.drop_nulls())[0]
        return cls(distinct if _rises(distinct) else as_text(distinct.unique()).sort())

    def __len__(self) -> int:
        return len(self.names)

    def places(self, values: pl.Series) -> Places:
        if values.dtype.is_integer():
            return self._numbers.places(values)
        wanted, lengths = runs(values)
        if len(wanted) == len(self) and wanted.equals(self.names, check_names=False):
            found = np.arange(len(self), dtype=np.int32)
        elif not len(self):
            found = np.full(len(wanted), -1, np.int32)
        elif len(wanted) * 1000 < len(self) or _rises(wanted):  # an index hashes all the names
            found = searched(self.names, wanted)
        else:
            found = self._text.places(wanted)
        return found if lengths is None else np.repeat(found, lengths)

    @cached_property
    def _text(self) -> TextIndex:
        return TextIndex(self.names)

    @cached_property
    def _numbers(self) -> NumberIndex:
        """The names that are whole numbers as usually written."""
        if self.names.dtype.is_integer():
            return NumberIndex(self.names, np.arange(len(self), dtype=np.int32))
        numbers = self.names.cast(pl.Int128, strict=False)
        usual = (numbers.cast(pl.String) == self.names).fill_null(False)
        return NumberIndex(numbers.filter(usual), np.flatnonzero(usual.to_numpy()).astype(np.int32))


class Coded(NamedTuple):
    values: pl.Series  # distinct, in no order: text, or whole numbers
    codes: Places  # each row's index into `values`

    def spread(self, per_value: NDArray, blank: object = -1) -> NDArray:
        """From something known of each value to the same for each row."""
        return with_blank(per_value, blank)[self.codes]


def with_blank(per_value: NDArray, blank: object = -1) -> NDArray:
    """For the code -1."""
    return np.append(per_value, np.array(blank, per_value.dtype))


class Coder:
    """Numbers a column's ids block by block. Either `add` the blocks and `finish`; or put each
    one's `stand_in` aside, and ask for the `values` and then its `codes`.

    Text that is among the `known` ids takes no memory here.
    """

    def __init__(self, known: Ids | None = None) -> None:
        is_text = known is not None and known.names.dtype == pl.String
        self._known = known if known and is_text else Ids(pl.Series([], dtype=pl.String))
        self._seen = np.zeros(len(self._known), bool)
        self._words = pl.Categories.random()
        self._held: pl.Series | None = None  # Polars forgets categories that no series has
        self._most_words = 0
        self._dictionary: tuple[pl.Categories, pl.Series, NDArray] | None = None  # the latest
        self._numbers: list[pl.Series] = []  # distinct within each
        self._blocks: list[pl.Series] = []

    def add(self, column: pl.Series) -> None:
        self._blocks.append(self.stand_in(column))

    def finish(self) -> Coded:
        blocks, self._blocks = self._blocks, []
        return Coded(self.values, np.concatenate(list(map(self.codes, blocks))))

    @property
    def at_least(self) -> int:
        """So many different ids have been seen."""
        return max([self._most_words, *map(len, self._numbers)])

    def stand_in(self, column: pl.Series) -> pl.Series:
        """Whole numbers stay as they are, and text becomes numbers of the type `_WORD`."""
        if is_coded(column.dtype):
            return self._of_dictionary(column).alias(column.name)
        if not column.dtype.is_integer():
            return self._of_text(as_text(column)).alias(column.name)
        self._numbers.append(runs(column)[0].unique().drop_nulls().alias("id"))
        if sum(map(len, self._numbers[1:])) > _MOST_UNMERGED:
            self._numbers = [self._distinct_numbers()]
        column = column.shrink_dtype()
        return column.cast(pl.Int64) if column.dtype == _WORD else column

    @cached_property
    def values(self) -> pl.Series:
        """Distinct, and in no order. They are whole numbers if all blocks were."""
        numbers = self._distinct_numbers()
        if self._held is None:
            self._of_numbers = NumberIndex(numbers, np.arange(len(numbers), dtype=np.int32))
            return numbers
        as_words = self._of_text(as_text(numbers))
        words, self._held, self._dictionary = self._words.to_series(), None, None
        present = np.append(self._seen, np.ones(len(words), bool))
        self._of_words = with_blank(present.cumsum(dtype=np.int32) - 1)
        self._of_numbers = NumberIndex(numbers, self.codes(as_words))
        return pl.concat([self._known.names.filter(self._seen), words], rechunk=True)

    def codes(self, stand_in: pl.Series) -> Places:
        """Each row's index into `values`."""
        if stand_in.dtype == _WORD:
            return self._of_words.take(stand_in.cast(pl.Int32).fill_null(-1).to_numpy())
        return self._of_numbers.places(stand_in)

    def _distinct_numbers(self) -> pl.Series:
        if len(self._numbers) < 2:
            return self._numbers[0] if self._numbers else pl.Series("id", [], pl.Int64)
        frames = [one.to_frame() for one in self._numbers]
        numbers = pl.concat(frames, how="vertical_relaxed")["id"]
        return numbers.sort().unique()  # a table of hashes would take several times the memory

    def _of_text(self, text: pl.Series) -> pl.Series:
        """A known id's place, and for the others, numbers that follow those."""
        values, lengths = runs(text)
        places = self._known.places(values)
        self._seen[places[places >= 0]] = True
        self._held = values.filter(places < 0).cast(pl.Categorical(self._words))
        codes = self._held.to_physical()
        if codes.count():
            self._most_words = max(self._most_words, int(str(codes.max())) + 1)
        if len(self._known):
            known = pl.Series(np.maximum(places, 0), dtype=_WORD)
            codes = known.scatter(np.flatnonzero(places < 0), codes + len(self._known))
        return codes if lengths is None else codes.gather(np.arange(len(codes)).repeat(lengths))

    def _of_dictionary(self, column: pl.Series) -> pl.Series:
        """A dictionary may serve several blocks, and have entries that no row uses."""
        assert isinstance(column.dtype, pl.Categorical)
        categories, places = column.dtype.categories, column.to_physical()
        if not self._dictionary or self._dictionary[0] != categories:
            names = categories.to_series()
            self._dictionary = categories, names, np.full(len(names), -1, np.int32)
        _, names, codes = self._dictionary
        new = np.zeros(len(names), bool)
        new[places.drop_nulls().to_numpy()] = True
        new &= codes < 0
        codes[new] = self._of_text(names.filter(new)).to_numpy()
        return pl.Series(codes.view(np.uint32)).gather(places)


def coded(column: pl.Series) -> Coded:
    coder = Coder()
    coder.add(column)
    return coder.finish()


def _rises(values: pl.Series) -> bool:
    plain = values.dtype == pl.String and not values.has_nulls()
    return plain and all(bool((one[1:] > one[:-1]).all()) for one in (values.head(100), values))
