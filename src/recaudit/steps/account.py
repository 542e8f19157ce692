"""Complete a dataset's accounting with who is evaluated."""

from pathlib import Path

import polars as pl

from recaudit.datasets.accounting import evaluation_entries, in_order, tally
from recaudit.files import atomic


def run(
    *, dataset: str, intake: Path, groups: Path, split: Path, fixed: bool, accounting: Path
) -> None:
    book = evaluation_entries(pl.read_parquet(split, glob=False), fixed=fixed)
    evaluated = tally(book, pl.read_parquet(groups, glob=False))
    table = in_order(pl.concat([pl.read_parquet(intake, glob=False), evaluated]))
    with atomic(accounting) as scratch:
        table.insert_column(0, pl.lit(dataset).alias("dataset")).write_parquet(scratch)
