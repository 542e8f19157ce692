"""Reading interactions."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.datasets.event_facts import EventFacts, RatingScale
from recaudit.datasets.item_column import ItemColumn
from recaudit.datasets.ledger import Ledger
from recaudit.datasets.settings import InteractionsFile
from recaudit.datasets.ways import Named, WayColumn
from recaudit.errors import InputError
from recaudit.reading import values
from recaudit.reading.arrays import as_lists, exploded
from recaudit.reading.ids import Coder, with_blank
from recaudit.reading.joined import joining_mark, look_joined
from recaudit.reading.near_misses import own_ids, stand_ins
from recaudit.reading.reader import Reader
from recaudit.reading.spool import Spool
from recaudit.reading.times import TimeColumn

_ROUNDED = r"^\d[.,]\d+E\+\d+$"
_PLACEHOLDERS = r"(?i)^(null|none|nan|#?n/?a|\\n|undefined|\(null\))$"


class EventReader:
    """Reads one table, or one frame for each part of a split, as a single set of rows.

    Each table comes with its frame, if it is one, and the part that it stands for. With a
    `scratch` folder, the rows wait there and only the ids are in memory.
    """

    def __init__(
        self,
        tables: Sequence[tuple[InteractionsFile, Any, str | None]],
        ways: Named | None = None,
        scratch: Path | None = None,
    ) -> None:
        self.table, self._named_ways = tables[0][0], ways
        self.readers: list[Reader] = []
        self.times: TimeColumn | None = None
        self._may_be_joined = False
        self._coders = {"user": Coder(), "item": Coder()}
        self._read_rows, self._usable_rows = Spool(scratch), Spool(scratch)
        for source in tables:
            for block in self._read(*source):
                self._read_rows.add(block)
        self._refuse_odd_ids()
        for reader in self.readers:
            reader.finish()
        self.first_untimed: dict[str, Any] | None = None
        self.untimed = 0
        self._place_rows()

    def blocks(self) -> Iterator[pl.DataFrame]:
        """Once only: the rows that have both ids, each with its `line` and the `source` that is its
        reader."""
        return self._usable_rows.drain()

    def _place_rows(self) -> None:
        """Give ids their places, and count each user's rows."""
        ids, places, doubts = {}, {}, {}
        for name, coder in self._coders.items():
            ids[name], of_values, alike = own_ids(coder.values, self.table.ids)
            places[name] = with_blank(of_values)
            if coder.values.dtype == pl.String and self.table.ids != "exact":
                doubts[name] = _doubts(name, ids[name].names, alike)
        self.users, self.items = ids["user"], ids["item"]
        if self._may_be_joined:
            doubts["item"] = doubts.get("item", {}) | _of_commas(self.items.names)
        marks = {
            (name, reason): with_blank(ids[name].names.is_in(names.implode()).to_numpy(), False)
            for name, own in doubts.items()
            for reason, names in own.items()
            if len(names)
        }
        # The last place counts the rows with no user.
        read, no_item, *warned = np.zeros((2 + len(marks), len(self.users) + 1), np.int64)
        ratings, span = RatingScale(), list[Any]()
        for block in self._read_rows.drain():
            found = {
                name: places[name].take(coder.codes(block[name]))
                for name, coder in self._coders.items()
            }
            users, items = found["user"], found["item"]
            np.add.at(read, users, 1)
            np.add.at(no_item, users[items < 0], 1)
            for counts, ((name, _), marked) in zip(warned, marks.items(), strict=True):
                np.add.at(counts, users[marked[found[name]]], 1)
            rows = block.with_columns(**found).filter((users >= 0) & (items >= 0))
            self._usable_rows.add(rows)
            if "rating" in rows.columns:
                ratings = ratings.widened(rows["rating"])
            if "time" in rows.columns:
                span += [rows["time"].min(), rows["time"].max()]
                self._note_untimed(rows)
        del self._coders
        self.sizes = (read - no_item)[:-1]
        if not self.sizes.any():
            raise InputError(f"{self.table.path}: no row has both a user id and an item id")
        lines = [reader.lines for reader in self.readers]
        self.facts = EventFacts(lines, ratings, self._period(span))
        self.book = self._ledger(read, no_item)
        for counts, (_, reason) in zip(warned, marks, strict=True):
            self.book.post("warning", reason, counts[:-1] > 0, counts[:-1], int(counts[-1]))

    def _ledger(self, read: NDArray, no_item: NDArray) -> Ledger:
        book, unowned = Ledger(len(self.users)), int(read[-1])
        skipped = sum((reader.skipped for reader in self.readers[1:]), self.readers[0].skipped)
        book.post("read", "rows in the file", read[:-1] > 0, read[:-1], unowned + skipped.total())
        for reason, count in skipped.items():
            book.remark("filtered", reason, count)
        book.remark("filtered", "no user id", unowned)
        book.post("filtered", "no item id", no_item[:-1] > 0, no_item[:-1])
        return book

    def _note_untimed(self, rows: pl.DataFrame) -> None:
        self.untimed += rows["time"].null_count()
        if self.untimed and not self.first_untimed:
            self.first_untimed = rows.filter(pl.col("time").is_null()).row(0, named=True)

    def _period(self, times: list[float | None]) -> tuple[date, date] | None:
        known = [time for time in times if time is not None]
        if not (known and self.times and (per_second := self.times.per_second)):
            return None
        first, last = (
            datetime.fromtimestamp(min(max(0, end / per_second), 2.5e11), UTC).date()
            for end in (min(known), max(known))
        )
        return first, last

    def _read(
        self, table: InteractionsFile, frame: Any, part: str | None
    ) -> Iterator[pl.DataFrame]:
        named = {"user": table.user, "item": table.item, "fallback": table.item_fallback}
        named |= {"rating": table.rating, "time": table.time, "part": table.part}
        columns = {ours: name for ours, name in named.items() if name}
        reader = Reader(table, list(columns.values()), frame=frame)
        via = table.via or "via"
        ways = WayColumn(via, self._named_ways, table.path)
        if part in (None, "test") and (table.via or reader.has(via)):
            reader.require([via])
            columns["via"] = via
        items = ItemColumn.of(table, reader)
        columns["item"] = items.column
        beside = {ours: name for ours, name in columns.items() if ours not in ("user", "item")}
        part = "test" if table.held_out else part
        ratings, times = values.NumberColumn(reader, "rating"), TimeColumn(reader, table.time_zone)
        added = {"source": pl.lit(len(self.readers), pl.UInt8)}
        added |= {"part": pl.lit(part, values.PARTS)} if part else {}
        self.readers.append(reader)
        self.times = times
        of_ids = ["user"] if items.separator or table.item_fallback else ["user", "item"]
        for block in reader.blocks(columns, ids=of_ids):
            if items.holds_arrays(block["item"]):
                lists = as_lists(
                    reader,
                    block,
                    "item",
                    items.name,
                    separator=items.separator or "",
                    ordered=False,
                )
                block = exploded(reader, block, lists, beside)
            elif items.separator is None:
                self._may_be_joined = True
            values.require_flat(reader, block, columns)
            if table.item_fallback:
                pair = (values.as_text(block[name]) for name in ("item", "fallback"))
                block = block.with_columns(next(pair).fill_null(next(pair)))
            typed = [
                stand_ins(coder, reader, block, name, columns[name])
                for name, coder in self._coders.items()
            ]
            typed += [block["line"]]
            typed += [ratings.read(block, "a rating")] if table.rating else []
            typed += [times.read(block)] if table.time else []
            typed += [values.parts(reader, block)] if table.part else []
            typed += [ways.read(block)] if "via" in columns else []
            yield pl.DataFrame(typed).with_columns(**added)
        ratings.finish()
        times.finish()
        if "via" in columns:
            ways.finish(required=bool(table.via))

    def _refuse_odd_ids(self) -> None:
        for name, coder in self._coders.items():
            if coder.values.dtype == pl.String:
                why = "is an id with a line break. If quotes are plain text here, set `quote: ''`"
                self._refuse_ids(name, coder.values.str.contains("\n", literal=True), why)
        names = self._coders["item"].values
        if self._may_be_joined and names.dtype == pl.String and (mark := joining_mark(names)):
            why = (
                f"may be one item or several. Set `item_separator: '{mark}'` for several, or "
                "`item_separator: ''` for one"
            )
            self._refuse_ids("item", names.is_in(look_joined(names, mark).implode()), why)

    def _refuse_ids(self, name: str, bad: pl.Series, why: str) -> None:
        """Note the first row whose id is `bad`."""
        coder, marked = self._coders[name], with_blank(bad.to_numpy(), False)
        for block in self._read_rows if bad.any() else ():
            codes = coder.codes(block[name])
            if len(at := np.flatnonzero(marked[codes])[:1]):
                row = block[at].with_columns(id=coder.values[codes[at]])
                self.readers[row["source"][0]].refuse(row, pl.Series([True]), "id", why)
                return


def _doubts(kind: str, names: pl.Series, alike: pl.Series) -> dict[str, pl.Series]:
    """Ids that may not be what they seem, by the warning. A user's own id is never quoted."""
    placeholders = names.filter(names.str.contains(_PLACEHOLDERS))
    rounded = names.filter(names.str.contains(_ROUNDED))
    example = (
        f", such as {rounded[0]}," if len(rounded) and kind == "item" else " to the form 1.2E+12"
    )
    return {
        f"the {kind} id {', '.join(placeholders)} may stand for a missing one, and counts as one "
        f"{kind}": placeholders,
        f"{kind} ids rounded by a spreadsheet{example} may each merge several {kind}s": rounded,
        f"{len(alike):,} {kind} ids differ from another only in case or leading zeros, and are "
        "kept apart; `ids: loose` merges them": alike,
    }


def _of_commas(items: pl.Series) -> dict[str, pl.Series]:
    if not len(joined := look_joined(items, ",")):
        return {}
    return {
        f"item ids with a comma, such as {joined[0][:60]!r}, each count as one item; "
        "`item_separator: ','` splits them": joined
    }
