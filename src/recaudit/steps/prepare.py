"""Read, merge and filter a dataset's interactions."""

from pathlib import Path

import polars as pl

from recaudit.datasets.filters import apply_filters
from recaudit.datasets.interactions import read_interactions
from recaudit.datasets.settings import Filters, Interactions
from recaudit.errors import InputError
from recaudit.files import atomic


def run(*, table: Interactions, filters: Filters, interactions: Path, ledger: Path) -> None:
    rows, read = read_interactions(table)
    pairs = rows.height
    rows, filtered = apply_filters(rows, filters)
    if rows.is_empty():
        reasons = "; ".join(filtered["reason"].unique(maintain_order=True))
        raise InputError(f"{table.path}: the filters drop all {pairs:,} pairs ({reasons})")
    if table.part:
        for part in ("train", "test"):
            if not (rows["part"] == part).any():
                raise InputError(f"{table.path}: column {table.part!r} leaves no {part} rows")
    with atomic(interactions) as scratch:
        as_text = rows.lazy().with_columns(pl.selectors.enum().cast(pl.String))
        as_text.sink_parquet(scratch, compression_level=1)
    with atomic(ledger) as scratch:
        pl.concat([read, filtered]).write_parquet(scratch)
    print(f"{table.path}: kept {rows.height:,} of {pairs:,} pairs")
