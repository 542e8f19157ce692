"""A table of text, for the page, the terminal or Markdown."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import polars as pl

Cells = Mapping[str, Callable[[dict[str, Any]], Any] | str]  # by heading: a function or a column


class Grid(NamedTuple):
    header: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    left_out: int


def grid(
    rows: pl.DataFrame, names: Cells, numbers: Cells, remarks: Cells | None = None, most: int = 60
) -> Grid:
    columns = {**names, **numbers, **(remarks or {})}
    cells = [
        [row[cell] if isinstance(cell, str) else cell(row) for cell in columns.values()]
        for row in rows.head(most).iter_rows(named=True)
    ]
    text = [
        [
            "–" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)
            for cell in row
        ]
        for row in cells
    ]
    return Grid(
        list(columns), [heading in numbers for heading in columns], text, max(0, rows.height - most)
    )
