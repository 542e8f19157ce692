"""The workflow's own copies of prepared and split interactions, which have numbers for ids."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial, reduce
from operator import add
from pathlib import Path

import numpy as np
import polars as pl

from recaudit.datasets.events import Events
from recaudit.datasets.holdout import Holdout
from recaudit.datasets.shards import Census
from recaudit.errors import InputError
from recaudit.reading.ids import Ids
from recaudit.workflow.steps._files import read_arrays, write_arrays


def write_events(path: Path, events: Events) -> None:
    arrays = {"users": events.users.names, "items": events.items.names, "rows": events.rows}
    write_arrays(path, arrays)


def read_events(path: Path) -> Events:
    arrays = read_arrays(path)
    return Events(Ids(arrays["users"]), Ids(arrays["items"]), arrays["rows"])


def read_names(path: Path, kind: str) -> pl.Series:
    """Its `users` or its `items`."""
    names: pl.Series = read_arrays(path, kind)[kind]
    return names


def write_census(path: Path, census: Census) -> None:
    by_item = census.by_item.ravel().astype(np.int32)
    arrays = {"users": [census.users], "by_item": by_item, "kinds": census.kinds}
    write_arrays(path, arrays, packed=True)


def read_censuses(paths: Iterable[Path]) -> Iterable[Census]:
    for arrays in map(read_arrays, paths):
        by_item = arrays["by_item"].to_numpy().astype(np.int64).reshape(3, -1)
        yield Census(arrays["users"][0], by_item, arrays["kinds"])


def read_census(paths: Sequence[Path]) -> Census:
    """Of all these shards together."""
    return reduce(add, read_censuses(paths))


def require_test_rows(census: Census, place: Path) -> None:
    if not census.tested.rows:
        raise InputError(
            f"{place}: no test row is left, or no user has the two rows that a split needs"
        )


def holdout_readers(
    coded: Sequence[Path], censuses: Sequence[Path], repeats: bool = False
) -> list[Callable[[], Holdout]]:
    """One for each of the shards `coded`. `censuses` are those of all shards of that split."""
    census = read_census(censuses)
    require_test_rows(census, censuses[0].parents[2])

    def read(path: Path) -> Holdout:
        return Holdout.of(read_events(path), repeats, census)

    return [partial(cache(read) if len(coded) == 1 else read, path) for path in coded]


def read_holdout(path: Path, repeats: bool = False) -> Holdout:
    """Of a study that has one shard, as any that trains has."""
    return Holdout.of(read_events(path), repeats)


def in_runs_of(length: int, paths: Sequence[Path]) -> list[Sequence[Path]]:
    """A rule gives the files of each split or run together, by shard."""
    return [paths[start : start + length] for start in range(0, len(paths), length)]
