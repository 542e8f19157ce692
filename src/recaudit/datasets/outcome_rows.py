"""A table of outcomes or impressions as typed rows, a block at a time."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from recaudit.datasets.settings import OutcomeFile
from recaudit.datasets.slate_sums import names_one_item, slate_sums
from recaudit.errors import InputError
from recaudit.reading.arrays import as_lists, holds_arrays
from recaudit.reading.near_misses import exact_ids
from recaudit.reading.reader import Reader
from recaudit.reading.settings import bare_name, column_key
from recaudit.reading.times import TimeColumn, in_seconds
from recaudit.reading.usual_names import USUAL_NAMES, named_like
from recaudit.reading.values import NumberColumn, as_text, require_flat

MOST_OTHERS = 50  # columns that are read for the search alone
_LOOKED_AT = 200_000  # rows


def top(measure: int) -> str:
    return f"top {measure}"


def bottom(measure: int) -> str:
    return f"bottom {measure}"


def context(at: int) -> str:
    return f"context {at}"


def attribute(name: str) -> str:
    return f"attribute {name}"


class _Numbers(NamedTuple):
    values: pl.Series
    of_slates: bool = False  # are they sums over each row's items?
    chosen: pl.Series | None = None  # the items that they count


class OutcomeRows:
    """Each block has `line` and, as far as the table has them: `user`, `time` in seconds,
    `items`, those `chosen`, each measure's `top` and `bottom`, each `context` and each `attribute`.

    A measure with no `bottom` is a mean over rows. `asked` are the user columns that are wanted.
    """

    def __init__(
        self,
        table: OutcomeFile,
        asked: Sequence[str],
        frame: Any = None,
        only: Collection[Path] | None = None,
    ) -> None:
        self.table, self._frame, self._only = table, frame, only
        self._numbers = list(dict.fromkeys(sum(table.quotients.values(), ())))
        self._needed = [*self._numbers, *table.context]
        self._needed += filter(None, [table.time, table.item])
        self._likely = [table.user, *asked]
        self.reader = reader = self._opened()
        self.has_ids = reader.has(table.user)
        if not self.has_ids and (table.time or table.user != OutcomeFile.user):
            reader.require([table.user])
        self.asked = [name for name in asked if reader.has(name)]
        taken = {column_key(name) for name in (table.user, *self._needed, *asked)}
        others = [
            bare_name(name)
            for name in reader.header.names
            if name.strip() and column_key(name) not in taken and len(reader.header.find(name)) == 1
        ]
        self.others, self.unread = others[:MOST_OTHERS], others[MOST_OTHERS:]
        self.varying = self._varying()
        self.others = [name for name in self.others if name not in self.varying]

    def _opened(self) -> Reader:
        return Reader(self.table, self._needed, self._likely, self._frame, self._only)

    def _varying(self) -> list[str]:
        """A log's other columns mostly describe its rows, and the first block shows which do.

        Where there is no id, it shows whether a column that looks like one has a user twice.
        """
        ids = [] if self.has_ids else named_like(USUAL_NAMES["user"], self.others)
        if not (ids or (self.table.time and self.others)):
            return []
        columns = {"user": self.table.user} if self.has_ids else {"first": self._numbers[0]}
        columns |= {attribute(name): name for name in ids or self.others}
        block = next(self._opened().blocks(columns, optional=True)).head(_LOOKED_AT)
        for name in ids:
            if len(cells := block[attribute(name)].drop_nulls()) > cells.n_unique() > 20:
                raise InputError(
                    f"{self.table.path}: there is no column {self.table.user!r}, so each row would "
                    f"count as a user, but {name!r} repeats. Name it in `user` if it is the id, or "
                    "in `cluster` if users share it."
                )
        flat = [
            name for name in self.others if not ids and not block[attribute(name)].dtype.is_nested()
        ]
        counts = (pl.col(attribute(name)).drop_nulls().n_unique().alias(name) for name in flat)
        if not flat:
            return []
        most = block.drop_nulls("user").group_by("user").agg(counts)
        return [name for name in flat if (most[name] > 1).any()]

    def user_blocks(self) -> Iterator[pl.Series]:
        reader = self._opened()
        for block in reader.blocks({"user": self.table.user}):
            yield exact_ids(reader, block, "user", self.table.user)

    def blocks(self) -> Iterator[pl.DataFrame]:
        table, self.reader = self.table, self._opened()
        reader = self.reader
        required = {"user": table.user if self.has_ids else None, "time": table.time}
        required |= {context(at): one for at, one in enumerate(table.context)}
        plain = {ours: name for ours, name in required.items() if name}
        numbers = {f"number {at}": name for at, name in enumerate(self._numbers)}
        items = {"items": table.item} if table.item else {}
        described = {attribute(name): name for name in (*self.asked, *self.others)}
        readings = {ours: NumberColumn(reader, ours) for ours in numbers}
        times, valued = TimeColumn(reader, table.time_zone), set[str]()
        for block in reader.blocks(plain | numbers | items | described, optional=True):
            self._require_readable(plain | numbers | items)
            require_flat(reader, block, plain)
            typed = block.select("line", *plain)
            if self.has_ids:
                typed = typed.with_columns(exact_ids(reader, block, "user", table.user))
                last = block.tail(1)
            if table.time:
                typed = typed.with_columns(time=in_seconds(times.read(block).to_numpy()))
            if table.item:
                if holds_arrays(block["items"]):
                    block = block.with_columns(self._lists(block, "items", table.item))
                typed = typed.with_columns(block["items"])
            values = {
                name: self._read(block, readings[ours], name) for ours, name in numbers.items()
            }
            valued |= {name for name, one in values.items() if one.values.count()}
            nested = [ours for ours in described if block[ours].dtype.is_nested()]
            reader.unreadable.update(nested)
            yield typed.with_columns(
                *self._terms(values, block),
                *(pl.lit(None).alias(one) if one in nested else block[one] for one in described),
            )
        if self.has_ids:
            summed = as_text(last["user"]).str.contains(r"(?i)^(grand )?(totals?|sum)\W*$")
            why = "is a sum, not a user: delete that row"
            reader.refuse(last, summed.fill_null(False), "user", why)
        times.finish()
        for one in readings.values():
            one.finish()
        for name in set(self._numbers) - valued:
            reader.note(name, f"{table.path}: column {name!r} holds no number")
        self._require_readable({attribute(name): name for name in self.asked})
        reader.finish()

    def completed(self, block: pl.DataFrame) -> pl.DataFrame:
        """A block from other parts of the table, with blanks for the attributes that they lack."""
        wanted = {attribute(name) for name in (*self.asked, *self.others)}
        return block.with_columns(
            **dict.fromkeys(wanted - {*block.columns}, pl.lit(None, pl.String))
        )

    def is_unreadable(self, name: str) -> bool:
        return attribute(name) in self.reader.unreadable

    def _require_readable(self, columns: dict[str, str]) -> None:
        for ours in self.reader.unreadable & columns.keys():
            raise InputError(
                f"{self.table.path}: column {columns[ours]!r} does not hold one plain value to a "
                "row"
            )

    def _lists(self, block: pl.DataFrame, column: str, name: str) -> pl.Series:
        lists = as_lists(self.reader, block, column, name, separator="", ordered=False)
        return lists.alias(column)

    def _read(self, block: pl.DataFrame, reading: NumberColumn, name: str) -> _Numbers:
        cells = block[reading.column]
        if holds_arrays(cells) or name in self._choices:
            return self._of_slates(block, self._lists(block, reading.column, name), name)
        return _Numbers(reading.read(block, f"a value of {name!r}"))

    @cached_property
    def _choices(self) -> set[str]:
        """The columns that say which of a slate's items were chosen. A block in which nothing was
        chosen may be blank there, so the first that has values decides."""
        found, undecided = set[str](), {f"number {at}": one for at, one in enumerate(self._numbers)}
        if not self.table.item:
            return found
        reader = self._opened()
        for block in reader.blocks({"items": self.table.item, **undecided}, optional=True):
            if block["items"].count() and not holds_arrays(block["items"]):
                break
            shown = as_lists(reader, block, "items", self.table.item, separator="", ordered=False)
            for ours in [one for one in undecided if block[one].count()]:
                name = undecided.pop(ours)
                if holds_arrays(block[ours]) or names_one_item(block[ours], shown):
                    found.add(name)
            if not undecided:
                break
        return found

    def _of_slates(self, block: pl.DataFrame, own: pl.Series, name: str) -> _Numbers:
        if not self.table.item or block["items"].dtype != pl.List:
            raise InputError(
                f"{self.table.path}: column {name!r} holds arrays. Name the column of the arrays "
                "of items that were shown in `item`."
            )
        sums, chosen, wrong = slate_sums(own, block["items"])
        why = f"in {name!r} is neither some of the row's items, nor a number for each of them"
        if wrong.any():
            written = block.with_columns(own.cast(pl.List(pl.String)).list.join(", "))
            self.reader.refuse(written, wrong, own.name, why)
        return _Numbers(sums, True, chosen)

    def _terms(self, values: dict[str, _Numbers], block: pl.DataFrame) -> Iterator[pl.Series]:
        """A row counts in a ratio only if it has both of its numbers."""
        for at, (first, *second) in enumerate(self.table.quotients.values()):
            numerator, of_slates, chosen = values[first]
            if chosen is not None and not at:
                yield chosen.alias("chosen")
            if second or of_slates:
                sizes = (
                    values[second[0]].values if second else block["items"].list.len().fill_null(0)
                )
                blank = numerator.is_null() | sizes.is_null()
                numerator = numerator.set(blank, None)
                yield sizes.cast(pl.Float64).set(blank, None).alias(bottom(at))
            yield numerator.alias(top(at))
