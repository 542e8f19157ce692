"""Reading interactions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from recaudit.datasets.item_column import ItemColumn
from recaudit.datasets.ledger import Ledger
from recaudit.datasets.settings import InteractionsFile
from recaudit.datasets.ways import Named, WayColumn
from recaudit.errors import InputError
from recaudit.reading import values
from recaudit.reading.arrays import as_lists, exploded
from recaudit.reading.ids import Coded, Coder, Ids, Places
from recaudit.reading.joined import joining_mark, look_joined
from recaudit.reading.near_misses import add_ids, own_ids
from recaudit.reading.reader import Reader
from recaudit.reading.times import TimeColumn

_ROUNDED = r"^\d[.,]\d+E\+\d+$"
_PLACEHOLDERS = r"(?i)^(null|none|nan|#?n/?a|\\n|undefined|\(null\))$"


@dataclass(frozen=True)
class Events:
    users: Ids
    items: Ids
    rows: pl.DataFrame  # `user` and `item` as places, and any of `rating`, `time`, `via`, `part`

    def where(self, keep: Any) -> Self:
        return replace(self, rows=self.rows.filter(keep))

    def compact(self) -> Self:
        """Without the ids that no row has any more."""
        ids, rows = {"user": self.users, "item": self.items}, self.rows
        for name, old in ids.items():
            used = np.bincount(rows[name].to_numpy(), minlength=len(old)) > 0
            if not used.all():
                places = (used.cumsum(dtype=np.int32) - 1)[rows[name].to_numpy()]
                ids[name], rows = Ids(old.names.filter(used)), rows.with_columns(**{name: places})
        return type(self)(ids["user"], ids["item"], rows)

    def named(self) -> pl.LazyFrame:
        """As `interactions.parquet` holds them."""
        return self.rows.lazy().select(
            pl.lit(self.users.names).gather(pl.col("user")).alias("user_id"),
            pl.lit(self.items.names).gather(pl.col("item")).alias("item_id"),
            pl.exclude("user", "item", "part"),
            pl.col("^part$").cast(pl.String),
        )


class EventReader:
    """Reads one table, or one frame for each part of a split, as a single set of rows."""

    def __init__(
        self, tables: Sequence[tuple[InteractionsFile, Any, str | None]], ways: Named | None = None
    ) -> None:
        """Each table comes with its frame, if it is one, and the part that it stands for."""
        self.table, self._named_ways = tables[0][0], ways
        self.readers: list[Reader] = []
        self.times: TimeColumn | None = None
        self._may_be_joined = False
        self._coders = {"user": Coder(), "item": Coder()}
        blocks = [block for source in tables for block in self._read(*source)]
        self._rest = pl.concat(blocks, how="diagonal", rechunk=True)

    def events(self) -> tuple[Events, Ledger]:
        """Rows that have both ids, each with its `line` and the `source` that is its reader."""
        columns = {name: coder.finish() for name, coder in self._coders.items()}
        ids, places, alike = {}, {}, {}
        for name, column in columns.items():
            self._refuse_line_breaks(column)
            ids[name], of_values, alike[name] = own_ids(column, self.table.ids)
            places[name] = column.spread(of_values)
        self._refuse_joined(columns["item"])
        for reader in self.readers:
            reader.finish()
        book, users = Ledger(ids["user"]), places["user"]
        skipped = sum((reader.skipped for reader in self.readers[1:]), self.readers[0].skipped)
        book.count("read", "rows in the file", users, skipped.total())
        for reason, count in skipped.items():
            book.remark("filtered", reason, count)
        book.count("filtered", "no user id", users[users < 0])
        book.count("filtered", "no item id", users[(users >= 0) & (places["item"] < 0)])
        for name, column in columns.items():
            if column.values.dtype == pl.String and self.table.ids != "exact":
                _warn(book, name, ids[name], places[name], users, alike[name])
        if self._may_be_joined and len(joined := look_joined(ids["item"].names, ",")):
            reason = (
                f"item ids with a comma, such as {joined[0][:60]!r}, each count as one item; "
                "`item_separator: ','` splits them"
            )
            book.count(
                "warning", reason, users[np.isin(places["item"], ids["item"].places(joined))]
            )
        rows = self._rest.with_columns(**places).filter(pl.col("user") >= 0, pl.col("item") >= 0)
        del self._rest
        if rows.is_empty():
            raise InputError(f"{self.table.path}: no row has both a user id and an item id")
        return Events(ids["user"], ids["item"], rows), book

    def place(self, *rows: dict[str, Any]) -> str:
        if len({row["source"] for row in rows}) == 1:
            return self.readers[rows[0]["source"]].place(*(row["line"] for row in rows))
        return " and ".join(self.place(row) for row in rows)

    def _read(self, table: InteractionsFile, frame: Any, part: str | None) -> list[pl.DataFrame]:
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
        self.times, blocks = times, []
        for block in reader.blocks(columns):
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
            for name, coder in self._coders.items():
                add_ids(coder, reader, block, name, columns[name])
            typed = [block["line"]]
            typed += [ratings.read(block, "a rating")] if table.rating else []
            typed += [times.read(block)] if table.time else []
            typed += [values.parts(reader, block)] if table.part else []
            typed += [ways.read(block)] if "via" in columns else []
            blocks.append(pl.DataFrame(typed).with_columns(**added))
        ratings.finish()
        times.finish()
        if "via" in columns:
            ways.finish(required=bool(table.via))
        return blocks

    def _refuse_line_breaks(self, column: Coded) -> None:
        if column.values.dtype == pl.String:
            why = "is an id with a line break. If quotes are plain text here, set `quote: ''`"
            self._refuse_ids(column, column.values.str.contains("\n", literal=True), why)

    def _refuse_joined(self, column: Coded) -> None:
        names = column.values
        if self._may_be_joined and names.dtype == pl.String and (mark := joining_mark(names)):
            why = (
                f"may be one item or several. Set `item_separator: '{mark}'` for several, or "
                "`item_separator: ''` for one"
            )
            self._refuse_ids(column, names.is_in(look_joined(names, mark).implode()), why)

    def _refuse_ids(self, column: Coded, bad: pl.Series, why: str) -> None:
        """Note the first row whose id is `bad`."""
        if bad.any():
            at = int(column.spread(bad.to_numpy(), False).argmax())
            row = self._rest[at].with_columns(id=column.values[[column.codes[at]]])
            self.readers[row["source"][0]].refuse(row, pl.Series([True]), "id", why)


def _warn(
    book: Ledger, kind: str, ids: Ids, places: Places, users: Places, alike: pl.Series
) -> None:
    """Of ids that may not be what they seem. A user's own id is never quoted."""
    placeholders = ids.names.filter(ids.names.str.contains(_PLACEHOLDERS))
    rounded = ids.names.filter(ids.names.str.contains(_ROUNDED))
    example = (
        f", such as {rounded[0]}," if len(rounded) and kind == "item" else " to the form 1.2E+12"
    )
    doubts = {
        f"the {kind} id {', '.join(placeholders)} may stand for a missing one, and counts as one "
        f"{kind}": placeholders,
        f"{kind} ids rounded by a spreadsheet{example} may each merge several {kind}s": rounded,
        f"{len(alike):,} {kind} ids differ from another only in case or leading zeros, and are "
        "kept apart; `ids: loose` merges them": alike,
    }
    for reason, names in doubts.items():
        if len(names):
            book.count("warning", reason, users[np.isin(places, ids.places(names))])
