"""Delimited text, a block of lines at a time. Every value arrives as text."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TextIO

import polars as pl

from recaudit.errors import InputError
from recaudit.reading.dialects import Header
from recaudit.reading.formats import open_text
from recaudit.reading.settings import TableFile

_BLOCK_CHARACTERS = 1 << 22
_LONGEST_FIELD = 1 << 26


@dataclass(frozen=True)
class Delimited:
    """Polars reads plain blocks. Those with quoting go to `csv`, which is strict but slower.

    Polars' own CSV reader takes no `::`, escape character or encoding, and pads short lines.
    """

    path: Path
    table: TableFile
    header: Header
    positions: Mapping[str, int]
    malformed: Callable[[int, str], None]  # told of each line of the wrong width, and why

    def blocks(self) -> Iterator[pl.DataFrame]:
        table, separator = self.table, self.header.separator
        marks = table.quote + table.escape + " " * (separator == " ")
        # With no quoting, a stray carriage return is part of a value.
        with open_text(self.path, table.encoding, None if table.quote else "\n") as file:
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
        text, width = text.removesuffix("\n"), len(self.header.names)
        separator, count = self.header.separator, text.count("\n") + 1
        if len(separator.encode()) == 1 and text.count(separator) == count * (width - 1):
            with suppress(pl.exceptions.PolarsError):  # it refuses long lines, so none is short
                schema = {str(at): pl.String for at in range(width)}
                block = pl.read_csv(
                    text.encode(),
                    has_header=False,
                    separator=separator,
                    quote_char=None,
                    schema=schema,
                )
                if block.height == count:
                    named = {ours: str(at) for ours, at in self.positions.items()}
                    return block.select(**named).with_row_index("line", first), first + count
        block = pl.Series([text]).str.split("\n")[0].str.split(separator).to_frame("fields")
        block, fields = block.with_row_index("line", first), pl.col("fields")
        beyond = fields.list.slice(width).list.join("").str.strip_chars()
        fits = (fields.list.len() >= width) & (beyond == "")
        for line, values in block.filter(~fits).iter_rows():
            self._reject(line, values)
        picks = {ours: fields.list.get(at) for ours, at in self.positions.items()}
        return block.filter(fits).select("line", **picks), first + count

    def _parse(self, text: str, rest: TextIO, first: int) -> tuple[pl.DataFrame, int]:
        """Parse `text`, and as much of the `rest` as its last record needs."""
        csv.field_size_limit(max(_LONGEST_FIELD, csv.field_size_limit()))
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
                if len(fields) > width and not "".join(fields[width:]).strip():
                    del fields[width:]
                if len(fields) == width:
                    lines.append(line)
                    cells += fields
                else:
                    self._reject(line, fields)
                line = first + records.line_num
                if records.line_num >= length:
                    break
        except csv.Error as error:
            raise InputError(
                f"{self.path}, line {line}: a quote does not close where its field ends "
                f"({error}). If quotes are plain text here, set `quote: ''`; if a backslash "
                "escapes them, set `escape`."
            ) from error
        picks = [
            pl.Series(ours, cells[at::width], pl.String) for ours, at in self.positions.items()
        ]
        return pl.DataFrame([pl.Series("line", lines, pl.UInt32), *picks]), line

    def _reject(self, line: int, fields: list[str]) -> None:
        if "".join(fields).strip():
            text = self.header.separator.join(fields)
            advice = (
                "Mend the line, check `separator`, `quote` and `escape`, or set `malformed: skip`"
            )
            self.malformed(
                line,
                f"{len(fields)} fields where {len(self.header.names)} were expected, in "
                f"{text[:80]!r}. " + ("Set `separator: '::'`" if "::" in text else advice),
            )
