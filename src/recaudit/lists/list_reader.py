"""Reading a table of lists."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recaudit.datasets.settings import OwnLists
from recaudit.errors import InputError
from recaudit.lists.shapes import ListShape
from recaudit.reading.ids import Coder, Ids, Places, with_blank
from recaudit.reading.lines import Lines
from recaudit.reading.near_misses import match, no_match, stand_ins
from recaudit.reading.reader import Reader
from recaudit.reading.spool import Spool
from recaudit.reading.times import TimeColumn, are_real, units_in_a_second
from recaudit.reading.values import NumberColumn, as_text, require_flat


@dataclass(frozen=True)
class Reading:
    """What is known of a table of lists beside its rows."""

    lines: Lines
    ranked: bool  # or else scores give the order, and may tie
    counts: dict[str, int]


class ListReader:
    """`last_test` is the time of the last held-out row, and `by` a column that may name models.
    With a `scratch` folder, the rows wait there and only the ids are in memory."""

    def __init__(
        self,
        table: OwnLists,
        users: Ids,
        items: Ids,
        last_test: float | None,
        frame: Any = None,
        by: str | None = None,
        scratch: Path | None = None,
    ) -> None:
        self._table = table
        needed = [table.user, table.item, *filter(None, [table.time])]
        self._reader = reader = Reader(table, needed, frame=frame)
        self._shape = ListShape(table, reader)
        self._columns = self._shape.columns | ({"model": by} if by and reader.has(by) else {})
        self._columns |= {"time": table.time} if table.time else {}
        self._coders = {"user": Coder(users), "item": Coder()}
        self._coders |= {"model": Coder()} if "model" in self._columns else {}
        self._rows, self._ranked, self._empty_lists = Spool(scratch), True, 0
        rows, times = 0, list[Any]()
        for block in self._read(items):
            self._rows.add(block)
            rows += block.height
            if table.time and block.height:
                times += [block["time"].min(), block["time"].max()]
        if not rows:
            raise InputError(f"{table.path}: every list is empty")
        self._per_second = self._time_unit(min(times), max(times), last_test) if times else 1.0
        self.unknown: dict[str, pl.Series] = {}  # ids, whose places follow the dataset's own
        self._places: dict[str, Places] = {}
        respelt = self._match("user", users) + self._match("item", items)
        reader.finish()
        counts = {"skipped_lines": reader.skipped.total() + self._empty_lists}
        self.reading = Reading(reader.lines, self._ranked, counts | {"respelt_ids": respelt})
        self.models = as_text(self._coders["model"].values) if "model" in self._coders else None

    def blocks(self) -> Iterator[pl.DataFrame]:
        """Once only: `user`, `item`, `line`, the `key` to sort by, and any of `score`, `time` and
        `model`."""
        for block in self._rows.drain():
            codes = {name: coder.codes(block[name]) for name, coder in self._coders.items()}
            codes |= {name: places.take(codes[name]) for name, places in self._places.items()}
            yield block.with_columns(pl.col("^time$") / self._per_second, **codes)

    def _read(self, items: Ids) -> Iterator[pl.DataFrame]:
        table, reader, columns = self._table, self._reader, self._columns
        times = TimeColumn(reader, table.time_zone)
        numbers = {name: NumberColumn(reader, name) for name in ("rank", "score")}
        for block in reader.blocks(columns, ids=self._shape.id_columns):
            block = self._shape.by_item(block)
            order = [name for name in numbers if name in block.columns]
            require_flat(reader, block, {name: columns.get(name, name) for name in order})
            bare = block["item"].is_null()
            if bare.any():  # how an outer join writes an empty list
                for name in order:
                    bare &= numbers[name].parse(block).is_null()
                self._empty_lists += 0 if table.time else int(bare.sum())
            listed = block.filter(~bare) if bare.any() else block
            for name in self._coders:
                what = name if name == "model" else f"{name} id"
                reader.refuse(listed, listed[name].is_null(), name, f"where the {what} should be")
            listed = listed.with_columns(
                numbers[name].read(listed, f"a {name}", required=name == order[0]) for name in order
            )
            if table.time:  # an empty list ends the one before it
                ends = block.filter(bare).drop_nulls("user")
                listed = pl.concat([listed, ends.with_columns(**dict.fromkeys(order, 0.0))])
                listed = listed.with_columns(times.read(listed))
                reader.refuse(listed, listed["time"].is_null(), "time", "where the time should be")
            ids = [
                stand_ins(coder, reader, listed, name, columns[name])
                for name, coder in self._coders.items()
            ]
            self._ranked = order[0] == "rank"
            key = listed["rank"].cast(pl.Float32) if self._ranked else -listed["score"]
            yield listed.select(*ids, "line", pl.col("^score$").cast(pl.Float32), "^time$", key=key)
        times.finish()
        self._shape.finish(items)
        for number_column in numbers.values():
            number_column.finish()
        reader.finish()

    def _match(self, name: str, known: Ids) -> int:
        """Returns how many ids needed respelling."""
        values, column = self._coders[name].values, self._columns[name]
        places, respelt = match(values, known, self._reader, column)
        if (places < 0).all():
            raise InputError(no_match(self._reader, column, values, known))
        strays = as_text(values.filter(places < 0))
        order = strays.arg_sort()
        places[places < 0] = len(known) + order.arg_sort().to_numpy()
        self._places[name], self.unknown[name] = with_blank(places), strays[order]
        return respelt

    def _time_unit(self, first: float, last: float, last_test: float | None) -> float:
        """What turns the lists' times into the terms of the held-out rows'."""
        table, unit = self._table, units_in_a_second(last)
        if last_test is None:
            raise InputError(
                f"{table.path}: lists with a `time` need the time of every held-out row; name that "
                "column in `time` too"
            )
        if are_real(np.array([last / unit])) != are_real(np.array([last_test])):
            raise InputError(
                f"{table.path}: of {table.time!r} and the held-out rows' times, one holds dates "
                "and the other plain numbers; use one kind of time"
            )
        if first / unit > last_test:
            raise InputError(
                f"{table.path}: by {table.time!r}, every list was made after the last held-out "
                "row. Give the time from which each list was shown, or leave `time` out."
            )
        return unit
