"""Put every dataset's accounting in one table."""

from pathlib import Path

import polars as pl

from recaudit.core.spreadsheet import INTERNAL, write_table
from recaudit.groups.accounting import refuse_lacking
from recaudit.workflow.steps._files import read


def run(*, parts: list[Path], chosen: list[str], table: Path) -> None:
    """`chosen` are the groupings that some dataset must have."""
    rows = pl.concat(map(read, parts))
    refuse_lacking(rows, chosen)
    write_table(rows.drop(INTERNAL), table)
