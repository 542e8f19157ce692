"""The name, checksum and rows of each table that an audit rests on."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from recaudit.evidence.scope import Input
from recaudit.reading.parts import parts_of
from recaudit.reading.reader import Reader
from recaudit.reading.settings import TableFile

Counted = tuple[TableFile, list[str]]  # how to read a table, and its columns of ids


def of_file(
    source: Counted, checksum: Callable[[str], str | None], rows: int | None = None
) -> Input:
    """Several parts have the checksum of their checksums, one to a line in the order of paths."""
    table, named = source
    checksums = [checksum(str(part)) for part in parts_of(table.path)]
    together = hashlib.sha256("".join(f"{one}\n" for one in checksums).encode()).hexdigest()
    if rows is None:
        reader = Reader(table, named)
        columns = [name for name in named if reader.has(name)] or reader.header.names
        rows = reader.count_rows(columns[0])
    return Input(table.path, checksums[0] if len(checksums) == 1 else together, rows)


def of_frame(name: str, frame: Any) -> Input:
    rows = (
        frame.count().collect().max_horizontal().item() if hasattr(frame, "collect") else len(frame)
    )
    return Input(Path(name), None, rows)
