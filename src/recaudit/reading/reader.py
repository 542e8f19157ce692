"""The one table reader, for files, folders of parts and frames."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from recaudit.errors import InputError
from recaudit.reading import typed
from recaudit.reading.delimited import Delimited
from recaudit.reading.dialects import MOST_COLUMNS, Header, best_header, text_headers
from recaudit.reading.dictionaries import is_coded
from recaudit.reading.formats import explained, kind_of
from recaudit.reading.limits import refuse_rows
from recaudit.reading.lines import Lines, Start
from recaudit.reading.parts import DataFile, data_files
from recaudit.reading.series import finite, to_series
from recaudit.reading.settings import TableFile, column_key


class _Part(NamedTuple):
    file: DataFile
    kind: str  # `frame`, or that of its file
    header: Header  # its own columns, and then those of `constants`
    constants: dict[str, str | None]
    rows: int | None  # if the file says

    def stores(self, name: str) -> bool:
        found = self.header.find(name)
        return bool(found) and found[0] < len(self.header.names) - len(self.constants)


class Reader:
    """Reads `table`, or `frame` under the name `table.path`.

    `needed` and `likely` columns tell the header from a title. Faults are noted as they are found,
    and `finish` reports them all. `only` limits it to some of its parts.
    """

    def __init__(
        self,
        table: TableFile,
        needed: Sequence[str],
        likely: Sequence[str] = (),
        frame: Any = None,
        only: Collection[Path] | None = None,
    ) -> None:
        self.table, self._wanted, self._frame = table, (needed, likely), frame
        self.skipped: Counter[str] = Counter()
        self.unreadable: set[str] = set()  # of the optional columns
        self._faults: dict[str, tuple[str, int]] = {}
        self.lines = Lines()
        files = data_files(table.path) if frame is None else [DataFile(table.path, {})]
        files = [file for file in files if only is None or file.path in only]
        if not files:
            raise InputError(f"{table.path}: there is no such file")
        self._opened: tuple[Path, typed.TypedTable] | None = None  # the latest, to parse it once
        self._parts = [part for file in files if (part := self._look_at(file))]
        if not self._parts:
            raise InputError(f"{table.path} is empty")
        self.header = self._joined_header()
        refuse_rows(table.path, sum(part.rows or 0 for part in self._parts))

    def has(self, name: str) -> bool:
        return bool(self.header.find(name))

    def require(self, names: Iterable[str]) -> None:
        """Stop here unless the table has these columns."""
        first = self._parts[0]
        place = self.table.path if len(self._parts) > 1 else _top_of(first)
        if absent := [name for name in names if not self.has(name)]:
            raise InputError(self._lacking(str(place), absent, self.header))

    def blocks(
        self, columns: Mapping[str, str], optional: bool = False, ids: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """`columns` maps our names to the table's. Each row gets its `line`.

        Text is trimmed, and durations are seconds. With `optional`, a column after the first that
        has no reading is noted and left blank. A column that a part lacks is blank there, but every
        part needs the `user` and the `item`. Those in `ids` may stay a dictionary, for a `Coder`.
        """
        self.require(columns.values())
        last = rows = 0
        for part in self._parts:
            offset, unit = last, "line" if part.kind == "text" else "row"
            self.lines.starts.append(Start(offset, part.file.path, unit))
            with explained(part.file.path, self.table.encoding):
                for block in self._read(part, columns, optional, ids):
                    block = block.with_columns(pl.col("line") + offset)
                    last = block["line"][-1] + 1 if block.height else last
                    refuse_rows(self.table.path, last)
                    block = self._tidy(block, part, columns)
                    rows += block.height
                    if block.height:
                        yield block
        if not rows:
            self.finish()
            because = " that can be read" if self.skipped.total() else ""
            raise InputError(f"{self.table.path} is empty: it has no rows of data{because}")

    def file_of(self, line: int) -> Path:
        return self.lines.start_of(line).path

    def place(self, *lines: int) -> str:
        return self.lines.place(*lines)

    def count_rows(self, column: str) -> int:
        """As the files say, or else by reading that column."""
        stated = [
            part.rows for part in self._parts if part.rows is not None and not part.file.table
        ]
        if len(stated) == len(self._parts):
            return sum(stated)
        return sum(block.height for block in self.blocks({"id": column}))

    def refuse(self, block: pl.DataFrame, bad: pl.Series, column: str, why: str) -> None:
        """Note the first row of `block` that is `bad`, with its value."""
        if bad.any():
            row = block.filter(bad).row(0, named=True)
            value = "a blank" if row[column] is None else repr(str(row[column])[:60])
            self.note(column + why, f"{self.place(row['line'])}: {value} {why}", int(bad.sum()))

    def note(self, kind: str, message: str, rows: int = 1) -> None:
        first, count = self._faults.get(kind, (message, 0))
        self._faults[kind] = first, count + rows

    def scratch(self) -> "Reader":
        """The same reader, for faults that are to stop nothing."""
        other = copy(self)
        other._faults = {}
        return other

    def finish(self) -> None:
        if self._faults:
            raise InputError(
                "\n".join(
                    message + f" ({rows:,} such rows)" * (rows > 1)
                    for message, rows in self._faults.values()
                )
            )

    def _look_at(self, file: DataFile) -> _Part | None:
        """None for an empty part."""
        with explained(file.path, self.table.encoding):
            if self._frame is None and not file.path.stat().st_size:
                return None
            kind = kind_of(file.path) if self._frame is None else "frame"
            headers: Iterable[Header]
            if kind == "text":
                headers, rows = text_headers(file.path, self.table), None
            else:
                opened = self._typed(file.path, kind)
                headers, rows = opened.headers(), opened.rows
            header = best_header(headers, self._wanted)
        if header is None:
            return None
        if file.table:
            header = Header([file.table.columns.get(name, "") for name in header.names])
        constants = {key: value for key, value in file.constants.items() if not header.find(key)}
        header = replace(header, names=[*header.names, *constants])
        self._refuse_width(header)
        return _Part(file, kind, header, constants, rows)

    def _typed(self, path: Path, kind: str) -> typed.TypedTable:
        if not self._opened or self._opened[0] != path:
            if kind == "frame":
                self._opened = path, typed.of_frame(self._frame, str(path))
            else:
                self._opened = path, typed.of_file(path, kind, self.table.encoding)
        return self._opened[1]

    def _joined_header(self) -> Header:
        """The first part's columns, and then those that only later parts have."""
        first, later = self._parts[0].header, dict[str, str]()
        for names in dict.fromkeys(tuple(part.header.names) for part in self._parts[1:]):
            later |= {column_key(name): name for name in names if not first.find(name)}
        header = replace(first, names=[*first.names, *later.values()])
        self._refuse_width(header)
        return header

    def _refuse_width(self, header: Header) -> None:
        if len(header.names) > MOST_COLUMNS:
            raise InputError(
                f"{self.table.path} has more than {MOST_COLUMNS:,} columns, which is the limit. "
                "Export those that the study uses."
            )

    def _read(
        self, part: _Part, columns: Mapping[str, str], optional: bool, ids: Collection[str]
    ) -> Iterator[pl.DataFrame]:
        self._check_columns(part, columns)
        path, own = part.file.path, len(part.header.names) - len(part.constants)
        header = replace(part.header, names=part.header.names[:own])
        stored = {ours: header.find(name)[0] for ours, name in columns.items() if part.stores(name)}
        constants = {column_key(name): value for name, value in part.constants.items()}
        added = {
            ours: pl.lit(constants.get(column_key(name)), pl.String)
            for ours, name in columns.items()
            if ours not in stored
        }

        def malformed(line: int, why: str) -> None:
            self.skipped["malformed line"] += 1
            if self.table.malformed == "refuse":
                self.note("malformed", f"{path}, line {line}: {why}")

        if not stored:  # some column has to show how many rows there are
            stored = {"first column": 0}
        if part.kind == "text":
            for block in Delimited(path, self.table, header, stored, malformed).blocks():
                yield block.with_columns(**added)
            return
        line = header.line + (self._frame is None)  # a frame's rows count from 0
        kept = part.file.table.kept_rows(path) if part.file.table else None
        places = list(stored.values())
        of_ids = [at for ours, at in stored.items() if ours in ids and places.count(at) == 1]
        for raw in self._typed(path, part.kind).blocks(header, places, of_ids):
            converted = []
            for ours, column in zip(stored, raw, strict=True):
                try:
                    converted.append(to_series(column).alias(ours))
                except Exception as error:  # Arrow, pandas and Polars each raise their own
                    if not optional or ours == next(iter(columns)):
                        message = f"{path}: column {columns.get(ours)!r} cannot be read: {error}"
                        raise InputError(message) from error
                    self.unreadable.add(ours)
                    converted.append(pl.Series(ours, [None] * len(column), pl.String))
            block = pl.DataFrame(converted).with_row_index("line", line).with_columns(**added)
            if kept is not None:
                mask = pl.Series(kept.slice(line - 1, block.height))  # it may end early
                block = block.filter(mask.extend_constant(True, block.height - len(mask)))
            line += len(converted[0])
            yield block

    def _check_columns(self, part: _Part, columns: Mapping[str, str]) -> None:
        ids = [columns[ours] for ours in ("user", "item") if ours in columns]
        if absent := [name for name in ids if not part.header.find(name)]:
            raise InputError(self._lacking(_top_of(part), absent, part.header))
        for name in columns.values():
            if len(part.header.find(name)) > 1:
                raise InputError(f"{_top_of(part)}: more than one column is named {name!r}")

    def _lacking(self, place: str, absent: Sequence[str], header: Header) -> str:
        advice = (
            "Name the right one beside the file's `path`, or set `columns` if the file has no "
            "header."
        )
        if self._frame is not None:
            advice = "Name the right one in `columns`."
        elif header is not self.header:
            advice = "Other parts have it. If this is no part, move it, or narrow `path` to a glob."
        elif self._parts[0].kind == "workbook":
            advice += " Only the first visible sheet is read."
        elif "::" in str(header):
            advice = "Set `separator: '::'`, and `columns` if the file has no header."
        names = " and no column ".join(map(repr, absent))
        return f"{place}: no column {names}; the columns are {header}. {advice}"

    def _tidy(self, block: pl.DataFrame, part: _Part, columns: Mapping[str, str]) -> pl.DataFrame:
        text = pl.selectors.string().str.strip_chars()
        labels = block.select(pl.selectors.categorical())
        block = block.with_columns(one.cast(pl.String) for one in labels if not is_coded(one.dtype))
        seconds = pl.selectors.duration().dt.total_seconds(fractional=True)
        block = block.with_columns(text, seconds, pl.selectors.float().fill_nan(None))
        block = block.with_columns(
            block[name].set(block[name] == "", None)
            for name, kind in block.schema.items()
            if kind == pl.String and (block[name] == "").any()
        )
        dated = [name for name, kind in block.schema.items() if kind in (pl.Date, pl.Datetime)]
        if dated:
            block = block.with_columns(finite(block[name]) for name in dated)
        own = [ours for ours, name in columns.items() if part.stores(name)]
        if own and all(block[ours].has_nulls() for ours in own):
            block = block.filter(pl.any_horizontal(pl.col(own).is_not_null()))
        if part.kind != "text" or not own:
            return block
        titles = {ours: part.header.names[part.header.find(columns[ours])[0]] for ours in own}
        repeats = pl.all_horizontal(pl.col(ours).eq_missing(titles[ours].strip()) for ours in own)
        rows = block.filter(~repeats)
        self.skipped["repeats the header"] += block.height - rows.height
        return rows


def _top_of(part: _Part) -> str:
    path, line = part.file.path, part.header.line
    return f"{path}, line {line}" if line else str(path)
