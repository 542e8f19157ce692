"""About how large a table is, from its files' sizes and the start of the largest."""

import tempfile
from dataclasses import replace
from pathlib import Path

from recaudit.datasets.item_column import ItemColumn
from recaudit.datasets.settings import ItemRows
from recaudit.reading.arrays import as_lists
from recaudit.reading.formats import explained, is_compressed, kind_of, open_text
from recaudit.reading.reader import Reader
from recaudit.reading.settings import UserRows

_SAMPLED_CHARACTERS = 1 << 20
_SAMPLED_ROWS = 1000
_USUAL_COMPRESSION = 4


def sampled_size(table: UserRows, files: list[Path]) -> tuple[float, float, float, int] | None:
    """Its rows, the items in them, its users and its columns. A Feather file or a workbook could
    only be read whole, and has no estimate."""
    largest = max(files, key=lambda file: file.stat().st_size)
    total = sum(file.stat().st_size for file in files)
    with explained(largest, table.encoding), tempfile.TemporaryDirectory() as scratch:
        kind = kind_of(largest)
        if kind == "parquet":
            reader = _reader(table, largest)
            rows = reader.count_rows(table.user) * total / largest.stat().st_size
        elif kind in ("text", "json"):
            with open_text(largest, table.encoding) as file:
                start = file.read(_SAMPLED_CHARACTERS)
            lines = start[: start.rfind("\n") + 1]
            sample = Path(scratch, "sample.jsonl" if kind == "json" else "sample.txt")
            size = max(1, sample.write_bytes(lines.encode(table.encoding)))
            reader, rows = _reader(table, sample), lines.count("\n") / size * total
            rows *= _USUAL_COMPRESSION if is_compressed(largest) else 1
        else:
            return None
        items, users = _items_in_a_row(table, reader), _users_in_a_row(table, reader)
        return rows, rows * items, rows * users, len(reader.header.names)


def _reader(table: UserRows, file: Path) -> Reader:
    return Reader(replace(table, path=file), [table.item] if isinstance(table, ItemRows) else [])


def _users_in_a_row(table: UserRows, reader: Reader) -> float:
    if not reader.has(table.user):
        return 1
    block = next(reader.blocks({"user": table.user}, ids=["user"]))
    return block["user"].n_unique() / block.height


def _items_in_a_row(table: UserRows, reader: Reader) -> float:
    if not isinstance(table, ItemRows):
        return 1
    items = ItemColumn.of(table, reader)
    block = next(reader.blocks({"item": items.column}, ids=["item"]))
    block = block.gather_every(1 + block.height // _SAMPLED_ROWS)
    separator = "," if items.separator is None else items.separator
    lists = as_lists(reader, block, "item", items.name, separator=separator, ordered=False)
    return max(1, int(lists.list.len().sum()) / block.height)
