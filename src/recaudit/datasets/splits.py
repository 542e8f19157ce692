"""Per-user splits into train, valid and test."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.core import chance
from recaudit.datasets.events import Events
from recaudit.datasets.settings import Splitting
from recaudit.errors import InputError
from recaudit.reading.values import PARTS

Counts = NDArray[np.int64]


def held_out(sizes: Counts, split: Splitting) -> tuple[Counts, Counts]:
    """Validation and test rows for users of these sizes, by RecBole's rule.

    Shares round down. An empty part then gets one row, test first, while train keeps one.
    """
    if split.method == "leave-one-out":
        valid, test = np.zeros_like(sizes), np.zeros_like(sizes)
    else:
        valid, test = (sizes * split.valid).astype(np.int64), (sizes * split.test).astype(np.int64)
    for part in (test, valid):
        part += (part == 0) & (sizes - valid - test > 1)
    return valid, test


def assign_parts(events: Events, split: Splitting, seed: int, fold: int | None = None) -> pl.Series:
    """The part of each row of prepared interactions, which are sorted by user and item."""
    rows = events.rows
    if "part" in rows.columns:
        return rows["part"]
    keys = [
        rows["user"],
        pl.Series("lot", chance.lots(rows.height, seed, chance.SPLIT)),
    ]
    if split.method in ("temporal", "leave-one-out") and "time" in rows.columns:
        if rows["time"].has_nulls():
            row = rows.filter(pl.col("time").is_null()).row(0, named=True)
            raise InputError(
                f"a {split.method} split needs every time, but {rows['time'].null_count():,} pairs "
                f"have none, first user {events.users.names[row['user']]!r} with item "
                f"{events.items.names[row['item']]!r}"
            )
        keys.insert(1, rows["time"])  # the seed still breaks ties
    order = (
        pl.DataFrame(keys).select(pl.arg_sort_by(key.name for key in keys)).to_series().to_numpy()
    )
    sizes = np.bincount(keys[0].to_numpy())
    codes = np.empty(rows.height, np.uint8)
    codes[order] = _in_turn(sizes, split) if fold is None else _of_fold(sizes, split, fold)
    return PARTS.categories.cast(PARTS).alias("part").gather(codes)


def _in_turn(sizes: Counts, split: Splitting) -> NDArray[np.uint8]:
    valid, test = held_out(sizes, split)
    runs = np.column_stack([sizes - valid - test, valid, test]).ravel()
    return np.repeat(np.tile(np.arange(3, dtype=np.uint8), len(sizes)), runs)


def _of_fold(sizes: Counts, split: Splitting, fold: int) -> NDArray[np.uint8]:
    """Rows are dealt to the folds like cards. Validation takes its share of each user's others."""
    tested = np.arange(sizes.sum()) % split.folds == fold - 1
    rest = sizes - np.add.reduceat(tested, sizes.cumsum() - sizes, dtype=np.int64)
    valid = np.minimum(
        np.maximum((sizes * split.valid).astype(np.int64), 1), np.maximum(rest - 1, 0)
    )
    codes = np.full(len(tested), 2, np.uint8)
    runs = np.column_stack([rest - valid, valid]).ravel()
    codes[~tested] = np.repeat(np.tile(np.arange(2, dtype=np.uint8), len(sizes)), runs)
    return codes
