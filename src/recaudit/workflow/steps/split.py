"""Split a dataset's interactions, or one shard's, under one seed."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from recaudit.datasets.events import Events
from recaudit.datasets.settings import Splitting
from recaudit.datasets.shards import Census
from recaudit.datasets.splits import assign_parts
from recaudit.errors import InputError
from recaudit.reading.values import PARTS
from recaudit.workflow.steps._named import read_named, write_named
from recaudit.workflow.steps._splits import (
    read_census,
    read_events,
    require_test_rows,
    write_census,
    write_events,
)


def run(
    *,
    prepared: Path,
    censuses: list[Path],
    settings: Splitting,
    replicate: tuple[int, int | None],
    split: Path,
    coded: Path,
    census: Path,
) -> None:
    """`censuses` are those of all prepared shards. Where they are several, the parts are fixed."""
    everyone, interactions = read_census(censuses), prepared.with_suffix(".parquet")
    if not everyone.rows:
        raise InputError(f"{prepared.parents[1]}: the filters drop all pairs")
    events = read_events(prepared).with_used_items(everyone.used_items)
    try:
        parts = assign_parts(events, settings, *replicate)
    except InputError as error:
        raise InputError(f"{interactions}: {error}") from error
    events = replace(events, rows=events.rows.with_columns(part=parts))
    counted = Census.of(events)
    if len(censuses) == 1:  # training reads no census
        require_test_rows(counted, interactions)
    write_events(coded, events)
    write_census(census, counted)
    events = replace(events, rows=events.rows.select("user", "item", "part"))
    if len(censuses) == 1 and _holds(split, events):  # other bytes would retrain every model
        split.touch()
    else:
        write_named(split, events.rows, events.names)


def _holds(split: Path, events: Events) -> bool:
    with suppress(OSError, InputError, pl.exceptions.PolarsError):
        rows, ids = read_named(split, "user", "item")
        same_ids = all(ids[name].names.equals(own) for name, own in events.names.items())
        return same_ids and rows.cast({"part": PARTS}).equals(events.rows)
    return False
