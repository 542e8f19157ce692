"""Split a dataset's interactions under one seed."""

from contextlib import suppress
from pathlib import Path

import polars as pl

from recaudit.datasets.settings import Splitting
from recaudit.datasets.splitting import assign_parts
from recaudit.errors import InputError
from recaudit.workflow.steps._files import read, scan, write


def run(
    *, interactions: Path, settings: Splitting, replicate: tuple[int, int | None], split: Path
) -> None:
    rows = scan(interactions).drop("rating", strict=False).collect()
    try:
        parts = assign_parts(rows, settings, *replicate)
    except InputError as error:
        raise InputError(f"{interactions}: {error}") from error
    if not (parts == "test").any():
        raise InputError(f"{interactions}: no user has the two rows that a split needs")
    rows = rows.select("user_id", "item_id", part=parts)
    with suppress(OSError, InputError, pl.exceptions.PolarsError):
        if read(split).equals(rows):  # other bytes for the same rows would retrain every model
            return split.touch()
    return write(split, rows)
