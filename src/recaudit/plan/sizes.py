"""About how large a table is, before any job has read it."""

import json
from contextlib import suppress
from typing import NamedTuple

from recaudit.core.files import atomic
from recaudit.core.fingerprint import STATE, short_hash
from recaudit.errors import InputError
from recaudit.reading.parts import data_files
from recaudit.reading.settings import UserRows

_NEGLIGIBLE_BYTES = 1_000_000
_GUESSED_ROW_BYTES = 8


class Size(NamedTuple):
    rows: float = 0
    items: float = 0  # a row may hold an array of them
    users: float = 0  # too many, unless each user's rows come together
    columns: float = 0


def size_of(table: UserRows | None) -> Size:
    """An estimate, which is remembered so that later runs and cluster jobs need not read."""
    files = []
    with suppress(InputError):  # here and below, a later check or job says what is wrong
        files = [one.path for one in data_files(table.path)] if table else []
    stats = [(str(file), (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]
    total = sum(size for _, size, _ in stats)
    rows = total / _GUESSED_ROW_BYTES
    size = Size(rows, rows, rows, 1)
    if not table or total <= _NEGLIGIBLE_BYTES:
        return size
    note = STATE / "sizes" / short_hash(repr((table, stats)).encode())
    with suppress(OSError, ValueError):
        return Size(*json.loads(note.read_bytes()))
    from recaudit.datasets.sampled_size import sampled_size  # a small study plans without Polars

    with suppress(InputError):
        size = Size(*sampled_size(table, files) or size)
    with atomic(note) as scratch:
        scratch.write_text(json.dumps(size))
    return size
