"""Tables whose columns have types. Only the columns that are asked for are converted."""

import io
import json
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from recaudit.errors import InputError
from recaudit.reading.dialects import TITLE_LINES, Header
from recaudit.reading.formats import open_bytes, open_text

_BLOCK_ROWS = 1 << 20
Block = Sequence[Any]  # columns of Arrow, Polars or pandas, or lists


class TypedTable(NamedTuple):
    headers: list[Header]  # the lines that could be the header
    blocks: Callable[[Header, list[int]], Iterator[Block]]


def of_file(path: Path, kind: str, encoding: str) -> TypedTable:
    if kind == "json":
        return _json(path, encoding)
    with open_bytes(path) as file:
        packed = kind == "workbook" or not isinstance(getattr(file, "raw", None), io.FileIO)
        source: Any = io.BytesIO(file.read()) if packed else path
    return {"parquet": _parquet, "arrow": _arrow, "workbook": _workbook}[kind](source)


def of_frame(frame: Any, name: str) -> TypedTable:
    """A pandas frame's named index levels count as columns."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if hasattr(frame, "index") and hasattr(frame, "iloc"):
        frame = frame.to_frame() if frame.ndim == 1 else frame
        found = [(str(label), frame.iloc[:, at]) for at, label in enumerate(frame.columns)]
        levels = [level for level in frame.index.names if level and level not in frame.columns]
        found += [(str(one), frame.index.get_level_values(one).to_series()) for one in levels]
    else:
        try:
            found = [(column.name, column) for column in pl.DataFrame(frame)]
        except Exception as error:  # Polars raises many kinds
            raise InputError(f"{name} must be a frame, not a {type(frame).__name__}") from error
    header = Header([label for label, _ in found])
    return TypedTable([header], lambda _, places: iter([[found[at][1] for at in places]]))


def _parquet(source: Any) -> TypedTable:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(source, arrow_extensions_enabled=True)

    def blocks(header: Header, places: list[int]) -> Iterator[Block]:
        names = [header.names[at] for at in places]
        for batch in file.iter_batches(_BLOCK_ROWS, columns=names, use_threads=False):
            yield [batch[name] for name in names]

    return TypedTable([Header(file.schema_arrow.names)], blocks)


def _arrow(source: Any) -> TypedTable:
    from pyarrow import feather

    table = feather.read_table(source)
    return TypedTable(
        [Header(table.column_names)], lambda _, places: iter([[table[at] for at in places]])
    )


def _workbook(source: io.BytesIO) -> TypedTable:
    """The first sheet. Cells keep their own types, as a column may have several."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        sheet = CalamineWorkbook.from_filelike(source).get_sheet_by_index(
            0, load_merged_cells=False
        )
        rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise ValueError(error) from error
    top = enumerate(rows[:TITLE_LINES], start=1)
    return TypedTable(
        [Header([str(cell) for cell in row], line=line) for line, row in top],
        lambda header, places: iter([[[row[at] for row in rows[header.line :]] for at in places]]),
    )


def _json(path: Path, encoding: str) -> TypedTable:
    """JSON Lines, or one array of records. A record may lack a key, and a key may change type."""

    def records() -> Iterator[list[Any]]:
        with open_text(path, encoding) as file:
            while lines := file.readlines(1 << 24):
                lines[0] = lines[0].lstrip("\ufeff")
                if lines[0].lstrip().startswith("["):
                    found = json.loads("".join(lines) + file.read())
                else:
                    found = [json.loads(line) if line.strip() else {} for line in lines]
                if not all(isinstance(record, dict) for record in found):
                    raise ValueError("each record must be an object, with a key for each column")
                yield found

    def blocks(header: Header, places: list[int]) -> Iterator[Block]:
        for found in records():
            yield [[record.get(header.names[at]) for record in found] for at in places]

    names = dict.fromkeys(key for record in next(records(), []) for key in record)
    return TypedTable([Header(list(names))] * bool(names), blocks)


def to_series(column: Any) -> pl.Series:
    """Raises `ValueError` for a column that has no reading."""
    if isinstance(column, pl.Series):
        if column.dtype not in (pl.Binary, pl.Object):
            return column
        column = column.to_list()
    import pyarrow as pa

    if hasattr(column, "iloc"):
        if column.dtype == "category":
            names = [_text(value) or "" for value in column.cat.categories]
            kind = pl.Enum(list(dict.fromkeys(names))) if column.cat.ordered else pl.String
            codes = pl.Series(column.cat.codes.to_numpy())
            return pl.Series(names, dtype=kind).gather(codes.set(codes < 0, None))
        if column.dtype.name.startswith(("period", "interval")) or column.dtype == object:
            column = column.astype(object).where(column.notna(), None).tolist()
    try:
        array = column if hasattr(column, "type") else pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return _mixed(column)
    kind = array.type
    if pa.types.is_timestamp(kind) and kind.tz:  # Polars knows no zone such as +05:30
        array = array.cast(pa.timestamp(kind.unit, "UTC"))
    elif isinstance(kind, pa.BaseExtensionType) or "binary" in str(kind):
        return _mixed(array.to_pylist())
    return pl.Series(array)


def _mixed(values: Sequence[Any]) -> pl.Series:
    if any(isinstance(value, list) for value in values):
        lists = [one if isinstance(one, list | None) else [one] for one in values]
        return pl.Series([one and list(map(_text, one)) for one in lists], dtype=pl.List(pl.String))
    return pl.Series(list(map(_text, values)), dtype=pl.String)


def _text(value: Any) -> str | None:
    match value:
        case None:
            return None
        case bytes() if len(value) == 16 and not value.isascii():
            return str(uuid.UUID(bytes=value))
        case bytes():
            return value.decode()
        case float() if abs(value) > 2**53:
            return f"{value:E}"  # too large to be exact, and so no id
        case float() if value.is_integer():
            return str(int(value))
    return str(value)
