"""The one table reader. Every value arrives as trimmed text, a block of rows at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from recaudit.datasets.header import explained, is_gzip, is_parquet, open_text, read_header
from recaudit.datasets.settings import Table
from recaudit.errors import InputError

_BLOCK_BYTES = 1 << 23
_BLOCK_ROWS = 1 << 18


def place(table: Table, *lines: int) -> str:
    """The file and its lines, to start a message with."""
    unit = ("row" if is_parquet(table) else "line") + "s" * (len(lines) > 1)
    return f"{table.path}, {unit} {' and '.join(map(str, lines))}"


def as_text(column: pl.Series) -> pl.Series:
    """Typed values as a text file would hold them, with null for a blank."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if (column == column.cast(pl.Int64, strict=False)).fill_null(column.is_null()).all():
            column = column.cast(pl.Int64)  # pandas stores whole numbers with gaps as floats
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
        if is_parquet(self.table):
            raw = self._parquet()
        elif len(self.header.separator.encode()) > 1 or not self.table.quote:
            raw = self._unquoted()
        else:
            raw = self._quoted()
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
        names = {ours: self.header.names[at] for ours, at in self.positions.items()}
        first = 1
        with pq.ParquetFile(self.table.path) as file:
            for batch in file.iter_batches(_BLOCK_ROWS, columns=list(set(names.values()))):
                for field in batch.schema:
                    if pa.types.is_nested(field.type):
                        raise InputError(
                            f"{self.table.path}: column {field.name!r} holds {field.type}; "
                            "give one value to a row"
                        )
                frame = pl.DataFrame(batch)
                block = pl.DataFrame({ours: frame[name] for ours, name in names.items()})
                yield block.with_row_index("line", first)
                first += batch.num_rows

    def _unquoted(self) -> Iterator[pl.DataFrame]:
        """Split lines ourselves: Arrow takes no `::`, and ends a line at a stray return."""
        first = self.header.line + 1
        with open_text(self.table, newline="\n") as file:
            for _ in range(self.header.line):
                file.readline()
            while text := file.read(_BLOCK_BYTES) + file.readline():
                lines = pl.Series("text", [text.lstrip("\ufeff").removesuffix("\n")])
                block = lines.str.split("\n")[0].to_frame("text").with_row_index("line", first)
                first += block.height
                block = block.with_columns(fields=pl.col("text").str.split(self.header.separator))
                fits = pl.col("fields").list.len() == len(self.header.names)
                for line, content, fields in block.filter(~fits).iter_rows():
                    self._malformed(line, content, len(fields))
                picks = {ours: pl.col("fields").list.get(at) for ours, at in self.positions.items()}
                yield block.filter(fits).select("line", **picks)

    def _quoted(self) -> Iterator[pl.DataFrame]:
        odd_rows: list[arrow_csv.InvalidRow] = []

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            odd_rows.append(row)
            return "skip"

        names = [str(at) for at in range(len(self.header.names))]
        wanted = list({*(names[at] for at in self.positions.values()), names[-1]})
        compression = "gzip" if is_gzip(self.table) else None
        batches = arrow_csv.open_csv(
            pa.input_stream(self.table.path.absolute(), compression=compression),
            arrow_csv.ReadOptions(
                use_threads=False,  # or Arrow does not number the rows that it rejects
                block_size=_BLOCK_BYTES,
                skip_rows=self.header.line,
                column_names=names,
                # Python's codec, even for UTF-8: Arrow would check only the columns in use.
                encoding="utf-8-sig" if self.table.encoding == "utf-8" else self.table.encoding,
            ),
            arrow_csv.ParseOptions(
                delimiter=self.header.separator,
                quote_char=self.table.quote,
                escape_char=self.table.escape or False,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
            ),
        )
        first, checked, last = self.header.line + 1, 0, (0, "")
        for batch in batches:
            odd = odd_rows[checked:]
            checked += len(odd)
            for row in odd:
                self._malformed(row.number, row.text, row.actual_columns)
            if not batch.num_rows:
                continue
            numbers = np.arange(first, first + batch.num_rows + checked, dtype=np.uint32)
            lines = numbers[~np.isin(numbers, [row.number for row in odd_rows])][: batch.num_rows]
            first = int(lines[-1]) + 1
            frame = pl.DataFrame(batch)
            last = first - 1, frame[names[-1]][-1]
            picks = {ours: frame[names[at]] for ours, at in self.positions.items()}
            yield pl.DataFrame({"line": lines, **picks})
        for row in odd_rows[checked:]:
            self._malformed(row.number, row.text, row.actual_columns)
        if last[1].endswith("\n") and self.header.separator in last[1].partition("\n")[2]:
            raise InputError(
                f"{place(self.table, last[0])}: a quote opens and never closes. "
                "If quotes are plain text in this file, set `quote: ''`."
            )

    def _malformed(self, line: int, text: str, fields: int) -> None:
        if not text.replace(self.header.separator, "").strip():
            return
        if self.table.malformed == "refuse":
            raise InputError(
                f"{place(self.table, line)}: {fields} fields where {len(self.header.names)} were "
                f"expected, in {text[:80]!r}. Mend the line, check `separator`, `quote` and "
                "`escape`, or set `malformed: skip`."
            )
        self.skipped["malformed line"] += 1
