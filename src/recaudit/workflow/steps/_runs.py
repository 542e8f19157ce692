"""A run's lists and record."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from scipy import sparse

from recaudit.core.record import Record, read_record
from recaudit.datasets.holdout import Holdout
from recaudit.datasets.servings import Servings
from recaudit.datasets.top_lists import TopLists
from recaudit.datasets.user_items import UserItems
from recaudit.errors import InputError
from recaudit.lists.cleaned import joined_counts
from recaudit.reading.ids import Ids, Places
from recaudit.workflow.steps._files import read_arrays, scan, write_arrays
from recaudit.workflow.steps._named import write_named

_ROWS_AT_ONCE = 1 << 22


def joined_record(paths: Sequence[Path]) -> Record:
    """Of a run's shards. They have the checksum of their splits' checksums, one to a line."""
    first, *_ = records = list(map(read_record, paths))
    if len(records) == 1:
        return first
    checksums = "".join(f"{one.data_checksum}\n" for one in records)
    return replace(
        first,
        data_checksum=hashlib.sha256(checksums.encode()).hexdigest(),
        seconds=round(sum(one.seconds for one in records), 2),
        lists=joined_counts([one.lists or {} for one in records]),
    )


def write_unknown(
    path: Path, holdout: Holdout, test: pl.Series, valid: pl.Series | None = None
) -> None:
    """The items that a run lists in any shard, and the dataset lacks, from its lists' `names`."""
    names = {"test": test, "valid": test.clear() if valid is None else valid}
    write_arrays(path, {part: own[len(holdout.items) :] for part, own in names.items()})


def read_unknown(paths: Iterable[Path], part: str = "test") -> Ids:
    """Of these runs together. A trained one has no such file."""
    names = [read_arrays(path, part)[part] for path in paths]
    return Ids.of(pl.concat([pl.Series([], dtype=pl.String), *names]))


def write_lists(path: Path, lists: TopLists, holdout: Holdout) -> None:
    write_named(path, lists.frames(), {"user": holdout.users.names, "item": lists.names})


def read_top_lists(
    path: Path,
    holdout: Holdout,
    depth: int | None = None,
    unknown: Ids | None = None,
    deepest: int | None = None,
) -> TopLists:
    """To that `depth`. `deepest` is the longest list of all shards, if the record has it."""
    unknown = unknown or read_unknown([])
    if deepest is None:
        deepest = scan(path).select(pl.col("rank").max()).collect(engine="streaming").item() or 0
    width = min(deepest, depth or deepest)
    table = np.full((len(holdout.users), width), -1, np.int32)
    for users, ranks, items in _list_rows(path, holdout, unknown):
        if len(ranks) and ranks.max() > width:
            users, ranks, items = (one[ranks <= width] for one in (users, ranks, items))
        table.reshape(-1)[users.astype(np.int64) * width + (ranks - 1)] = items
    return TopLists(table, pl.concat([holdout.items.names, unknown.names]))


def _list_rows(path: Path, holdout: Holdout, unknown: Ids) -> Iterator[tuple[Places, ...]]:
    """Ids are read as dictionaries, so that each is looked up once and not for each row."""
    scan(path)  # which explains a damaged file
    file = pq.ParquetFile(path, read_dictionary=["user_id", "item_id"], pre_buffer=False)
    for group in range(file.num_row_groups):
        for batch in file.iter_batches(_ROWS_AT_ONCE, [group], ["user_id", "rank", "item_id"]):
            users, ranks, items = batch.columns
            user_places = holdout.users.places(pl.Series(users.dictionary))
            item_places = holdout.items.places(names := pl.Series(items.dictionary)).copy()
            strays = np.flatnonzero(item_places < 0)
            later = unknown.places(names[strays])
            if (user_places < 0).any() or (later < 0).any():
                raise InputError(f"{path} is of another split. Delete it and run again.")
            item_places[strays] = len(holdout.items) + later
            yield (
                user_places.take(pl.Series(users.indices).to_numpy()),
                pl.Series(ranks).to_numpy(),
                item_places.take(pl.Series(items.indices).to_numpy()),
            )


def write_servings(path: Path, lists: TopLists, servings: Servings) -> None:
    write_arrays(path, _as_arrays(lists) | vars(servings))


def read_servings(path: Path, names: pl.Series) -> tuple[TopLists, Servings]:
    arrays = {name: one.to_numpy() for name, one in read_arrays(path).items()}
    items = arrays.pop("items").reshape(arrays.pop("shape"))
    return TopLists(items, names), Servings(**arrays)


def write_shown(path: Path, lists: TopLists, holdout: Holdout, k: int) -> None:
    """The top k alone, which is all that the audit reads of the lists."""
    top = TopLists(lists.items[:, :k], lists.names)
    write_arrays(path, _as_arrays(top) | {"unknown": lists.names[len(holdout.items) :]})


def read_shown(shards: Sequence[Path], items: Ids, k: int) -> UserItems:
    names = pl.concat([items.names, read_arrays(shards[0], "unknown")["unknown"]])

    def matrix(path: Path) -> sparse.csr_array:
        top, shape = (one.to_numpy() for one in read_arrays(path, "items", "shape").values())
        return TopLists(top.reshape(shape), names).matrix(k)

    return UserItems([partial(matrix, path) for path in shards], names)


def _as_arrays(lists: TopLists) -> dict[str, object]:
    return {"items": lists.items.ravel(), "shape": list(lists.items.shape)}
