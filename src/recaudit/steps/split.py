"""Split a dataset's interactions under one seed."""

from pathlib import Path

import polars as pl

from recaudit.datasets.settings import Split
from recaudit.datasets.splitting import assign_parts
from recaudit.errors import InputError
from recaudit.files import atomic


def run(*, interactions: Path, settings: Split, seed: int, split: Path) -> None:
    rows = pl.scan_parquet(interactions, glob=False).drop("rating", strict=False).collect()
    try:
        parts = assign_parts(rows, settings, seed)
    except InputError as error:
        raise InputError(f"{interactions}: {error}") from error
    if not (parts == "test").any():
        raise InputError(f"{interactions}: no user has the two rows that a split needs")
    with atomic(split) as scratch:
        rows.select("user_id", "item_id", part=parts).write_parquet(scratch, compression_level=1)
