"""Tables whose columns have types. Only the columns that are asked for are converted."""

import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import indexOf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from recaudit.errors import InputError
from recaudit.reading.dialects import TITLE_LINES, Header
from recaudit.reading.dictionaries import DictionaryColumn, elements
from recaudit.reading.formats import open_bytes, open_text
from recaudit.reading.series import interval_seconds

_BLOCK_ROWS = 1 << 20  # and as many elements of arrays
_BLOCK_BYTES = 1 << 27
_WORTH_A_DICTIONARY = 1 << 16  # values in a row group
_JSON_KEY = r'"[^"]*"\s*:'
Block = Sequence[Any]  # columns of Arrow, Polars or pandas, or lists


class TypedTable(NamedTuple):
    headers: Callable[[], list[Header]]  # the lines that could be the header
    # Of the columns at these places. Those in the second list hold ids.
    blocks: Callable[[Header, list[int], list[int]], Iterator[Block]]
    rows: int | None = None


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
    if hasattr(frame, "column_names") and hasattr(frame, "to_batches"):
        return _of_arrow(frame)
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
    return _in_one_block(header, [column for _, column in found])


def _in_one_block(header: Header, columns: Sequence[Any]) -> TypedTable:
    return TypedTable(
        lambda: [header], lambda _, places, __: iter([[columns[at] for at in places]])
    )


def _parquet(source: Any) -> TypedTable:
    import pyarrow.parquet as pq

    opened = partial(
        pq.ParquetFile,
        source,
        arrow_extensions_enabled=True,
        coerce_int96_timestamp_unit="us",  # nanoseconds overflow outside the years 1678 to 2261
        pre_buffer=False,  # or all that has been read stays in memory
        buffer_size=1 << 20,
    )
    file = opened()
    own = file.schema_arrow.names

    def blocks(header: Header, places: list[int], ids: list[int]) -> Iterator[Block]:
        names = [own[at] for at in places]
        leaves = {
            at: name
            for at, leaf in enumerate(file.schema)
            for name in names
            if leaf.path == name or leaf.path.startswith(f"{name}.")
        }
        mends: dict[str, Callable[[Any], Any]] = {}
        for at, name in leaves.items():
            if file.schema[at].physical_type == "INT96":
                mends[name] = _in_utc
            elif file.schema[at].converted_type == "INTERVAL" and file.schema[at].path == name:
                mends[name] = _from_intervals
        size = _rows_at_once(file.metadata, leaves)
        batches = file.iter_batches(size, columns=names, use_threads=False)
        of_ids = {at: name for at, name in leaves.items() if name in (own[one] for one in ids)}
        if repeated := _repeated_text(opened, file, of_ids, size):
            coded = opened(metadata=file.metadata, read_dictionary=list(repeated))
            mends |= {name: DictionaryColumn() for name in repeated.values()}
            batches = chain.from_iterable(  # each row group has its own dictionary
                coded.iter_batches(size, [group], names, use_threads=False)
                for group in range(file.num_row_groups)
            )
        for batch in batches:
            yield [mends[name](batch[name]) if name in mends else batch[name] for name in names]

    return TypedTable(lambda: [Header(own)], blocks, file.metadata.num_rows)


def _repeated_text(
    opened: Callable[..., Any], file: Any, leaves: dict[int, str], size: int
) -> dict[int, str]:
    """Those of these columns whose text, or lists of text, a dictionary makes much shorter."""
    import pyarrow as pa

    found = {}
    for at, name in leaves.items() if file.num_row_groups else ():
        leaf, values = file.schema[at], file.metadata.row_group(0).column(at).num_values
        if leaf.logical_type.type == "STRING" and values >= _WORTH_A_DICTIONARY:
            coded = opened(metadata=file.metadata, read_dictionary=[at])
            first = next(coded.iter_batches(size, [0], [name], use_threads=False))[name]
            ids = elements(first)
            usual = ids is first or type(first) in (pa.ListArray, pa.LargeListArray)
            if usual and pa.types.is_dictionary(ids.type) and len(ids.dictionary) < len(ids) / 2:
                found[at] = name
    return found


def _in_utc(column: Any) -> Any:
    """INT96 holds UTC, and does not say so."""
    import pyarrow as pa

    moment = pa.timestamp("us", "UTC")
    if pa.types.is_list(column.type) and pa.types.is_timestamp(column.type.value_type):
        return column.cast(pa.list_(moment))
    return column.cast(moment) if pa.types.is_timestamp(column.type) else column


def _from_intervals(column: Any) -> pl.Series:
    """Arrow leaves Parquet's intervals as their bytes: months, days and milliseconds."""
    numbers = np.frombuffer(column.buffers()[1], "<u4", 3 * len(column), 12 * column.offset)
    months, days, milliseconds = numbers.reshape(-1, 3).T.astype(float)
    seconds = pl.Series(interval_seconds(months, days, milliseconds / 1e3))
    return seconds.set(pl.Series(column.is_null()), None)


def _rows_at_once(metadata: Any, leaves: Iterable[int]) -> int:
    """Fewer where rows hold arrays or long text, so that a block's memory is bounded."""
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    chunks = [[group.column(leaf) for group in groups] for leaf in leaves]
    values = max((sum(one.num_values for one in column) for column in chunks), default=0)
    size = sum(one.total_uncompressed_size for column in chunks for one in column)
    blocks = max(1, values / _BLOCK_ROWS, size / _BLOCK_BYTES)
    return max(1, round(metadata.num_rows / blocks))


def _arrow(source: Any) -> TypedTable:
    from pyarrow import feather

    return _of_arrow(feather.read_table(source))


def _of_arrow(table: Any) -> TypedTable:
    return _in_one_block(Header(table.column_names), table.columns)


def _workbook(source: io.BytesIO) -> TypedTable:
    """The first sheet that is not hidden. Cells keep their types, as a column may have several."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(source)
        shown = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        if not shown:
            raise ValueError("all of its sheets are hidden")
        sheet = book.get_sheet_by_name(shown[0], load_merged_cells=False)
        rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise ValueError(error) from error

    def headers() -> list[Header]:
        top = enumerate(rows[:TITLE_LINES], start=1)
        return [Header([str(cell) for cell in row], line=line) for line, row in top]

    def blocks(header: Header, places: list[int], _: list[int]) -> Iterator[Block]:
        body = rows[header.line :]
        yield [[None if row[at] == "" else row[at] for row in body] for at in places]

    return TypedTable(headers, blocks)


def _json(path: Path, encoding: str) -> TypedTable:
    """JSON Lines, or one array of records. A record may lack a key, and a key may change type."""

    def texts() -> Iterator[list[str]]:
        with open_text(path, encoding) as file:
            while lines := file.readlines(1 << 24):
                lines[0] = lines[0].lstrip("\ufeff")
                yield ["".join(lines) + file.read()] if lines[0].lstrip()[:1] == "[" else lines

    def records(lines: list[str]) -> list[Any]:
        try:
            found: list[Any] = [json.loads(line) if line.strip() else {} for line in lines]
        except json.JSONDecodeError as error:
            before = indexOf(chain.from_iterable(texts()), error.doc)
            within = min(error.lineno, len(error.doc.splitlines()))
            raise InputError(f"{path}, line {before + within}, is not JSON: {error.msg}") from error
        if len(found) == 1 and isinstance(found[0], list):
            found = found[0]
        if not all(isinstance(record, dict) for record in found):
            raise ValueError("each record must be an object, with a key for each column")
        return found

    def headers() -> list[Header]:
        """Of the whole file. Of lines that have the same keys, only the first is parsed."""
        names: dict[str, None] = {}
        for lines in texts():
            keys = pl.Series("keys", lines).str.extract_all(_JSON_KEY)
            firsts = [lines[at] for at in keys.arg_unique()]
            names |= dict.fromkeys(key for record in records(firsts) for key in record)
        return [Header(list(names))] if names else []

    def blocks(header: Header, places: list[int], _: list[int]) -> Iterator[Block]:
        for found in map(records, texts()):
            yield [[record.get(header.names[at]) for record in found] for at in places]

    return TypedTable(headers, blocks)
