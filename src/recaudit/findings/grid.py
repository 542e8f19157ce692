"""A table of text, for the page, the terminal or Markdown."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from recaudit.findings.wording import printable

Cells = Mapping[str, Callable[[Any], Any] | str]  # by heading: a function of a row, or its key


class Grid(NamedTuple):
    header: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    left_out: int


def grid(
    rows: Sequence[Any], names: Cells, numbers: Cells, remarks: Cells | None = None, most: int = 60
) -> Grid:
    columns = {**names, **numbers, **(remarks or {})}
    text = [
        [_text(row[cell] if isinstance(cell, str) else cell(row)) for cell in columns.values()]
        for row in rows[:most]
    ]
    numeric = [heading in numbers for heading in columns]
    return Grid(list(map(printable, columns)), numeric, text, max(0, len(rows) - most))


def _text(cell: Any) -> str:
    if cell is None:
        return "–"
    return f"{cell:,}" if isinstance(cell, int) else printable(str(cell))
