"""The one table reader. Every value arrives as trimmed text, a block of rows at a time."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import TextIO

import polars as pl

from recaudit.datasets.header import explained, is_parquet, open_text, read_header
from recaudit.datasets.settings import Table
from recaudit.errors import InputError

_BLOCK_CHARACTERS = 1 << 20  # larger blocks fall out of the cache and are slower
_BLOCK_ROWS = 1 << 20


def place(table: Table, *lines: int) -> str:
    """The file and its lines, to start a message with."""
    unit = ("row" if is_parquet(table) else "line") + "s" * (len(lines) > 1)
    return f"{table.path}, {unit} {' and '.join(map(str, lines))}"


def as_text(column: pl.Series) -> pl.Series:
    """Typed values as a text file would hold them, with null for a blank."""
    if column.dtype.is_float():
        # pandas stores whole numbers as floats once one is missing.
        column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    text = column.cast(pl.String).str.strip_chars()
    return text.set(text == "", None)


class Reader:
    """Reads `columns`, a mapping from our names to the file's, and adds each row's `line`."""

    def __init__(self, table: Table, columns: Mapping[str, str]) -> None:
        self.table = table
        self.header = read_header(table, list(columns.values()))
        self.positions = {ours: self.header.find(name)[0] for ours, name in columns.items()}
        self.skipped: Counter[str] = Counter()

    def blocks(self) -> Iterator[pl.DataFrame]:
        raw = self._parquet() if is_parquet(self.table) else self._text()
        rows = 0
        with explained(self.table):
            for block in map(self._tidy, raw):
                rows += block.height
                yield block
        if not rows:
            raise InputError(f"{self.table.path} is empty: it has no rows of data")

    def _tidy(self, block: pl.DataFrame) -> pl.DataFrame:
        block = block.with_columns(as_text(block[ours]) for ours in self.positions)
        block = block.filter(pl.any_horizontal(pl.col(*self.positions).is_not_null()))
        repeats_header = pl.all_horizontal(
            pl.col(ours).eq_missing(self.header.names[at].strip())
            for ours, at in self.positions.items()
        )
        rows = block.filter(~repeats_header)
        self.skipped["repeats the header"] += block.height - rows.height
        return rows

    def _parquet(self) -> Iterator[pl.DataFrame]:
        rows = pl.scan_parquet(self.table.path.absolute(), glob=False)
        rows = rows.select(pl.nth(at).alias(ours) for ours, at in self.positions.items())
        for ours, kind in rows.collect_schema().items():
            if kind.is_nested():
                name = self.header.names[self.positions[ours]]
                raise InputError(
                    f"{self.table.path}: column {name!r} holds {kind}; give one value to a row"
                )
        for start in range(0, rows.select(pl.len()).collect().item(), _BLOCK_ROWS):
            yield rows.slice(start, _BLOCK_ROWS).collect().with_row_index("line", start + 1)

    def _text(self) -> Iterator[pl.DataFrame]:
        """Polars splits plain blocks. Those with quoting go to `csv`, which is strict but slower.

        Polars' own CSV reader takes no `::`, escape character or encoding, and pads short lines.
        """
        table, separator = self.table, self.header.separator
        marks = table.quote + table.escape + " " * (separator == " ")
        # With no quoting, a stray carriage return is part of a value.
        with open_text(table, newline=None if table.quote else "\n") as file:
            for _ in range(self.header.line):
                file.readline()
            first = self.header.line + 1
            while text := file.read(_BLOCK_CHARACTERS) + file.readline():
                text = text.lstrip("\ufeff")
                if table.quote and len(separator) == 1 and any(mark in text for mark in marks):
                    block, first = self._parse(text, file, first)
                else:
                    block, first = self._split(text, first)
                yield block

    def _split(self, text: str, first: int) -> tuple[pl.DataFrame, int]:
        lines = pl.Series([text.removesuffix("\n")]).str.split("\n")[0]
        block = lines.str.split(self.header.separator).to_frame("fields")
        block = block.with_row_index("line", first)
        fits = pl.col("fields").list.len() == len(self.header.names)
        for line, fields in block.filter(~fits).iter_rows():
            self._malformed(line, fields)
        picks = {ours: pl.col("fields").list.get(at) for ours, at in self.positions.items()}
        return block.filter(fits).select("line", **picks), first + len(lines)

    def _parse(self, text: str, rest: TextIO, first: int) -> tuple[pl.DataFrame, int]:
        """Parse `text`, and as much of the `rest` as its last record needs."""
        records = csv.reader(
            chain(io.StringIO(text), rest),
            delimiter=self.header.separator,
            quotechar=self.table.quote,
            escapechar=self.table.escape or None,
            skipinitialspace=True,
            strict=True,
        )
        width, length = len(self.header.names), text.count("\n", 0, -1) + 1
        lines: list[int] = []
        cells: list[str] = []
        line = first
        try:
            for fields in records:
                if len(fields) == width:
                    lines.append(line)
                    cells += fields
                else:
                    self._malformed(line, fields)
                line = first + records.line_num
                if records.line_num >= length:
                    break
        except csv.Error as error:
            raise InputError(
                f"{place(self.table, line)}: a quote does not close where its field ends "
                f"({error}). If quotes are plain text here, set `quote: ''`; if a backslash "
                "escapes them, set `escape`."
            ) from error
        picks = [
            pl.Series(ours, cells[at::width], pl.String) for ours, at in self.positions.items()
        ]
        return pl.DataFrame([pl.Series("line", lines, pl.UInt32), *picks]), line

    def _malformed(self, line: int, fields: list[str]) -> None:
        if not "".join(fields).strip():
            return
        if self.table.malformed == "refuse":
            text = self.header.separator.join(fields)
            raise InputError(
                f"{place(self.table, line)}: {len(fields)} fields where {len(self.header.names)} "
                f"were expected, in {text[:80]!r}. Mend the line, check `separator`, `quote` and "
                "`escape`, or set `malformed: skip`."
            )
        self.skipped["malformed line"] += 1
