"""Join the datasets' tables into the study's, and sum them up for the terminal."""

from pathlib import Path

import polars as pl

from recaudit.auditing.summary import summarise
from recaudit.files import atomic
from recaudit.tables import write_table


def run(*, parts: list[Path], tables: list[Path], summary: Path) -> None:
    joined = {}
    for path in tables:
        own = [pl.read_parquet(part, glob=False) for part in parts if part.name == path.name]
        joined[path.stem] = pl.concat(own)
        write_table(joined[path.stem], path)
    with atomic(summary) as scratch:
        scratch.write_text(summarise(joined["overall"], joined["groups"]), encoding="utf-8")
