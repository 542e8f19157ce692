"""Split a dataset's interactions under one seed."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from recaudit.datasets.events import Events
from recaudit.datasets.holdout import Holdout
from recaudit.datasets.settings import Splitting
from recaudit.datasets.splits import assign_parts
from recaudit.errors import InputError
from recaudit.workflow.steps._files import read_events, write, write_holdout


def run(
    *,
    interactions: Path,
    settings: Splitting,
    replicate: tuple[int, int | None],
    split: Path,
    coded: Path,
) -> None:
    events = read_events(interactions)
    try:
        parts = assign_parts(events, settings, *replicate)
    except InputError as error:
        raise InputError(f"{interactions}: {error}") from error
    if not (parts == "test").any():
        raise InputError(f"{interactions}: no user has the two rows that a split needs")
    events = replace(events, rows=events.rows.with_columns(part=parts))
    write_holdout(coded, Holdout.of(events))
    events = replace(events, rows=events.rows.select("user", "item", "part"))
    if _holds(split, events):  # other bytes for the same rows would retrain every model
        split.touch()
    else:
        write(split, events.named())


def _holds(split: Path, events: Events) -> bool:
    with suppress(OSError, InputError, pl.exceptions.PolarsError):
        stored = read_events(split)
        names = (stored.users, events.users), (stored.items, events.items)
        return stored.rows.equals(events.rows) and all(a.names.equals(b.names) for a, b in names)
    return False
