"""The one table reader, for files, folders of parts and frames."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from recaudit.errors import InputError
from recaudit.reading import typed
from recaudit.reading.delimited import Delimited
from recaudit.reading.dialects import Header, best_header, text_headers
from recaudit.reading.formats import explained, kind_of
from recaudit.reading.parts import partition_values, parts_of
from recaudit.reading.settings import TableFile


class _Part(NamedTuple):
    path: Path
    header: Header
    table: typed.TypedTable | None  # None for delimited text
    constants: dict[str, str | None]  # the columns that its folders' names stand for


class Reader:
    """Reads `table`, or `frame` under the name `table.path`.

    `needed` and `likely` columns tell the header from a title. Faults are noted as they are found,
    and `finish` reports them all.
    """

    def __init__(
        self, table: TableFile, needed: Sequence[str], likely: Sequence[str] = (), frame: Any = None
    ) -> None:
        self.table, self._wanted, self._frame = table, (needed, likely), frame
        self.skipped: Counter[str] = Counter()
        self.unreadable: set[str] = set()  # of the optional columns
        self._faults: dict[str, tuple[str, int]] = {}
        self._starts: list[tuple[int, _Part]] = []
        self._paths = parts_of(table.path) if frame is None else [table.path]
        if not self._paths:
            raise InputError(f"{table.path}: there is no such file")
        first = next(self._parts(), None)
        if first is None:
            raise InputError(f"{table.path} is empty")
        self._first: _Part = first
        self.header = first.header._replace(names=[*first.header.names, *first.constants])

    def has(self, name: str) -> bool:
        return bool(self.header.find(name))

    def require(self, names: Iterable[str]) -> None:
        """Stop here unless the table has these columns."""
        self._places(self._first, {name: name for name in names})

    def blocks(self, columns: Mapping[str, str], optional: bool = False) -> Iterator[pl.DataFrame]:
        """`columns` maps our names to the table's. Each row gets its `line`.

        Text is trimmed, and durations are seconds. With `optional`, a column after the first that
        has no reading is noted and left blank.
        """
        last = rows = 0
        for part in self._parts(known=self._first):
            self._starts.append((offset := last, part))
            with explained(part.path, self.table.encoding):
                for block in self._read(part, columns, optional):
                    block = block.with_columns(pl.col("line") + offset)
                    last = block["line"][-1] + 1 if block.height else last
                    block = self._tidy(block, part, columns)
                    rows += block.height
                    if block.height:
                        yield block
        if not rows:
            self.finish()
            because = " that can be read" if self.skipped.total() else ""
            raise InputError(f"{self.table.path} is empty: it has no rows of data{because}")

    def place(self, *lines: int) -> str:
        """The file and its lines, to start a message with."""
        by_file: dict[str, list[str]] = {}
        for line in lines:
            start, part = self._starts[bisect_right([s for s, _ in self._starts], line) - 1]
            unit = "row" if part.table else "line"
            by_file.setdefault(f"{part.path}, {unit}", []).append(str(line - start))
        return " and ".join(
            f"{file}{'s' * (len(numbers) > 1)} {' and '.join(numbers)}"
            for file, numbers in by_file.items()
        )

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

    def _parts(self, known: _Part | None = None) -> Iterator[_Part]:
        for path in self._paths:
            if known and path == known.path:
                yield known
                continue
            with explained(path, self.table.encoding):
                table = None
                if self._frame is not None:
                    table = typed.of_frame(self._frame, str(path))
                elif not path.stat().st_size:
                    continue
                elif (kind := kind_of(path)) != "text":
                    table = typed.of_file(path, kind, self.table.encoding)
                headers = table.headers if table else text_headers(path, self.table)
                header = best_header(headers, self._wanted)
            if header is not None:
                folders = partition_values(path) if path != self.table.path else {}
                constants = {key: value for key, value in folders.items() if not header.find(key)}
                yield _Part(path, header, table, constants)

    def _read(
        self, part: _Part, columns: Mapping[str, str], optional: bool
    ) -> Iterator[pl.DataFrame]:
        places, own = self._places(part, columns), len(part.header.names)
        stored = {ours: at for ours, at in places.items() if at < own}
        values = list(part.constants.values())
        added = {
            ours: pl.lit(values[at - own], pl.String) for ours, at in places.items() if at >= own
        }

        def malformed(line: int, why: str) -> None:
            self.skipped["malformed line"] += 1
            if self.table.malformed == "refuse":
                self.note("malformed", f"{part.path}, line {line}: {why}")

        if part.table is None:
            for block in Delimited(part.path, self.table, part.header, stored, malformed).blocks():
                yield block.with_columns(**added)
            return
        line = part.header.line + (self._frame is None)  # a frame's rows count from 0
        for raw in part.table.blocks(part.header, list(stored.values())):
            converted = []
            for ours, column in zip(stored, raw, strict=True):
                try:
                    converted.append(typed.to_series(column).alias(ours))
                except Exception as error:  # Arrow, pandas and Polars each raise their own
                    if not (optional and converted):
                        message = f"{part.path}: column {columns[ours]!r} cannot be read: {error}"
                        raise InputError(message) from error
                    self.unreadable.add(ours)
                    added[ours] = pl.lit(None, pl.String)
            yield pl.DataFrame(converted).with_row_index("line", line).with_columns(**added)
            line += len(converted[0])

    def _places(self, part: _Part, columns: Mapping[str, str]) -> dict[str, int]:
        header = Header([*part.header.names, *part.constants])
        place = f"{part.path}, line {part.header.line}" if part.header.line else str(part.path)
        if absent := [name for name in columns.values() if not header.find(name)]:
            advice = (
                "Name the right one beside the file's `path`, or set `columns` if the file "
                "has no header."
            )
            if self._frame is not None:
                advice = "Name the right one in `columns`."
            elif "::" in str(header):
                advice = "Set `separator: '::'`, and `columns` if the file has no header."
            names = " and no column ".join(map(repr, absent))
            raise InputError(f"{place}: no column {names}; the columns are {header}. {advice}")
        for name in columns.values():
            if len(header.find(name)) > 1:
                raise InputError(f"{place}: more than one column is named {name!r}")
        return {ours: header.find(name)[0] for ours, name in columns.items()}

    def _tidy(self, block: pl.DataFrame, part: _Part, columns: Mapping[str, str]) -> pl.DataFrame:
        text = pl.selectors.string().str.strip_chars()
        block = block.with_columns(pl.selectors.categorical().cast(pl.String))
        seconds = pl.selectors.duration().dt.total_seconds(fractional=True)
        block = block.with_columns(text, seconds, pl.selectors.float().fill_nan(None))
        block = block.with_columns(
            block[name].set(block[name] == "", None)
            for name, kind in block.schema.items()
            if kind == pl.String and (block[name] == "").any()
        )
        own = [ours for ours, name in columns.items() if part.header.find(name)]
        if all(block[ours].has_nulls() for ours in own):
            block = block.filter(pl.any_horizontal(pl.col(own).is_not_null()))
        if part.table:
            return block
        titles = {ours: part.header.names[part.header.find(columns[ours])[0]] for ours in own}
        repeats = pl.all_horizontal(pl.col(ours).eq_missing(titles[ours].strip()) for ours in own)
        rows = block.filter(~repeats)
        self.skipped["repeats the header"] += block.height - rows.height
        return rows
