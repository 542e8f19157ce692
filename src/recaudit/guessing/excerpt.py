"""Some users' rows from all through a table, whose first rows may be of one day or one arm."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from recaudit.reading.arrays import holds_arrays
from recaudit.reading.reader import Reader
from recaudit.reading.settings import TableFile, bare_name
from recaudit.reading.times import TimeColumn, are_real, in_seconds
from recaudit.reading.usual_names import USUAL_NAMES, mentions, named_like
from recaudit.reading.values import NO_VALUE, NumberColumn, as_text, joined, unread
from recaudit.reading.words import usual_spellings, word_key

SHARED = "household|hh|family|account|client|company|org|organi[sz]ation|team|cluster"
_LIKELY = [
    f"{word}{end}" for word in ("user", "customer", "item", "product", "sku") for end in ("", "_id")
]
_MOST_ROWS = 200_000
_STRAYS = 0.01  # the share of values, or of users, that may break a rule by accident


@dataclass(frozen=True, eq=False)
class Excerpt:
    reader: Reader
    user: str | None
    arrays: list[str]  # the columns that hold them
    rows: pl.DataFrame  # the other columns

    @classmethod
    def of(cls, path: Path, most_blocks: int | None = None) -> Self:
        reader = Reader(TableFile(path=path), [], _LIKELY)
        names = [
            bare_name(name)
            for name in reader.header.names
            if name.strip() and len(reader.header.find(name)) == 1
        ]
        columns = {f"column {at}": name for at, name in enumerate(names)}
        blocks = (
            block.select(*columns).rename(columns)
            for block in islice(reader.blocks(columns, optional=True), most_blocks)
        )
        first = next(blocks)
        user, arrays = _user_in(first), list[str]()
        kept, lots = first.clear(), pl.Series(dtype=pl.UInt64)
        # Each user draws a lot, and the rows with the lowest lots are kept.
        for at, block in enumerate(chain([first], blocks)):
            arrays += [one.name for one in block if one.name not in arrays and _has_arrays(one)]
            block = block.drop_nulls(user) if user else block
            places = pl.arange(block.height, eager=True)
            drawn = as_text(block[user]).hash() if user else places.hash(seed=at)
            if len(lots) == _MOST_ROWS:
                block, drawn = block.filter(drawn < lots[-1]), drawn.filter(drawn < lots[-1])
            lots = pl.concat([lots, drawn])
            lowest = lots.arg_sort().head(_MOST_ROWS)
            flat = [name for name in names if name not in arrays]
            kept = pl.DataFrame(joined([kept[name], block[name]]).gather(lowest) for name in flat)
            lots = lots.gather(lowest)
        return cls(reader, user, arrays, kept)

    @cached_property
    def filled(self) -> list[str]:
        """The flat columns, less the user's, that have a value in a third of the rows or more."""
        return [
            name
            for name in self.rows.columns
            if name != self.user and 3 * len(self.present(name)) >= max(self.rows.height, 1)
        ]

    @cached_property
    def users(self) -> int:
        return self.rows[self.user].n_unique() if self.user else self.rows.height

    def present(self, name: str) -> pl.Series:
        cells = self.rows[name].drop_nulls()
        if cells.dtype != pl.String:
            return cells
        # `none` is a value of its own in a column of treatments.
        return cells.filter(~cells.str.to_lowercase().is_in(set(NO_VALUE) - {"none"}))

    def counts(self, name: str) -> dict[str, int]:
        """How many rows have each value, in its usual spelling."""
        distinct = as_text(self.present(name)).alias("text").value_counts(name="rows")
        rows = distinct.group_by(key=word_key(pl.col("text"))).agg(pl.col("rows").sum())
        spelt = usual_spellings(distinct).select("key", "spelling").join(rows, "key")
        return dict(spelt.sort("key").select("spelling", "rows").rows())

    def numbers(self, name: str) -> pl.Series | None:
        """True and false are 1 and 0. None unless the column holds numbers."""
        if self.rows[name].dtype.is_temporal():
            return None
        cells = self.present(name).alias("value")
        numbers = NumberColumn(self.reader.scratch(), "value").read(_block_of(cells), "a number")
        strays = unread(cells, numbers).sum()
        return numbers.drop_nulls() if numbers.count() and strays <= _STRAYS * len(cells) else None

    def seconds(self, name: str) -> pl.Series | None:
        """Since 1970. None unless the column holds real times, as a duration does not."""
        cells = self.present(name).alias("time")
        times = TimeColumn(self.reader.scratch(), "UTC").read(_block_of(cells)).drop_nulls()
        dated = cells.dtype.is_temporal() or self.numbers(name) is None
        if 2 * len(times) <= len(cells):
            return None
        seconds = in_seconds(times.to_numpy())
        return pl.Series(seconds) if dated or are_real(np.median(seconds, keepdims=True)) else None

    def repeats(self, *names: str) -> bool:
        """Do more than a stray few users have several rows that are alike in these columns?"""
        if not self.user:
            return False
        again = self.rows.filter(pl.struct(self.user, *names).is_duplicated())
        return again[self.user].n_unique() > _STRAYS * self.users

    def varies(self, name: str, strays: float = _STRAYS) -> bool:
        """Among the rows of a user, for more than one and this share of those with several?"""
        if not self.user or not self.repeats():
            return False
        rows = self.rows.select(user=self.rows[self.user], value=self.rows[name]).drop_nulls()
        if rows["value"].dtype == pl.String:
            rows = rows.with_columns(value=word_key(pl.col("value")))
        by_user = rows.group_by("user").agg(pl.len(), pl.col("value").n_unique())
        several = by_user.filter(pl.col("len") > 1)
        return bool((several["value"] > 1).sum() > max(1, strays * several.height))


def _has_arrays(cells: pl.Series) -> bool:
    """A range such as `[10,100)` only starts like one."""
    if not holds_arrays(cells):
        return False
    return cells.dtype != pl.String or not cells.str.contains(r"^\[[^\]]*\)$").any()


def _block_of(cells: pl.Series) -> pl.DataFrame:
    return cells.to_frame().with_columns(line=0)


def _user_in(block: pl.DataFrame) -> str | None:
    """A person's id before that of an account, and a full column before one that is mostly
    blank."""
    flat = [one.name for one in block if not one.dtype.is_nested()]
    return min(
        named_like(USUAL_NAMES["user"], flat),
        key=lambda name: (2 * block[name].null_count() > block.height, mentions(SHARED, name)),
        default=None,
    )
