"""Put every dataset's accounting in one table."""

from pathlib import Path

import polars as pl

from recaudit.tables import write_table


def run(*, accounts: list[Path], table: Path) -> None:
    write_table(pl.concat(pl.read_parquet(path, glob=False) for path in accounts), table)
