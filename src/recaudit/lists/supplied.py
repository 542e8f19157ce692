"""Top-K lists from another system, brought into the form of our own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.datasets.holdout import Holdout
from recaudit.datasets.settings import OwnLists
from recaudit.errors import InputError
from recaudit.lists.list_reader import ListReader, Reading


@dataclass(frozen=True)
class ListRows:
    """A table's rows, each list's together and best first."""

    users: NDArray[np.int32]  # places; those past the dataset's own are unknown users
    items: NDArray[np.int32]  # the same, for `names`
    scores: NDArray[np.float32] | None
    names: pl.Series
    counts: dict[str, int]
    made: NDArray[np.float64] | None = None  # of dated lists, in which an item of -1 is no item


def read_lists(
    table: OwnLists, holdout: Holdout, frame: Any = None, by: str | None = None
) -> dict[str, ListRows]:
    """The lists under each value of the column `by` or, if there is no such column, under ''."""
    last_test = None if holdout.times is None else float(holdout.times.max())
    source = ListReader(table, holdout.users, holdout.items, last_test, frame, by)
    rows = pl.concat(source.blocks(), how="diagonal_relaxed", rechunk=True)
    if (models := source.models) is None:
        return {"": in_order(rows, holdout, source.unknown, source.reading)}
    return {
        models[at]: in_order(rows.filter(model=at), holdout, source.unknown, source.reading)
        for at in models.arg_sort()
    }


def require_valid_rows(table: OwnLists, has_valid: bool) -> None:
    if not has_valid:
        raise InputError(
            f"{table.path}: the split has no `valid` rows for these lists; set `valid_from`"
        )


def in_order(
    rows: pl.DataFrame, holdout: Holdout, unknown: Mapping[str, pl.Series], reading: Reading
) -> ListRows:
    """From a `ListReader`'s rows and `unknown` ids. Equal scores go by item id."""
    known = {"user": holdout.users.names, "item": holdout.items.names}
    names = {kind: pl.concat([own, unknown[kind]]) for kind, own in known.items()}
    users, keys = rows["user"].to_numpy(), rows["key"].to_numpy()
    same = users[1:] == users[:-1]
    which = ["user", "time"] if "time" in rows.columns else ["user"]
    apart = np.bincount(np.append(users[:1], users[1:][~same])).max(initial=0) > 1
    if apart or "time" in which or (same & (keys[1:] <= keys[:-1])).any():
        in_text_order = names["item"].arg_sort().arg_sort()
        rows = rows.sort(*which, "key", pl.lit(in_text_order).gather(pl.col("item")))
        alike = pl.all_horizontal(pl.col(*which, "key") == pl.col(*which, "key").shift())
        item, before = pl.col("item"), pl.col("item").shift()
        clashes = rows.select(alike & (item != before) & (item >= 0) & (before >= 0)).to_series()
        if reading.ranked and clashes.any():
            one, other = rows.slice(clashes.arg_true()[0] - 1, 2).sort("line").rows(named=True)
            raise InputError(
                f"{reading.lines.place(one['line'], other['line'])}: user "
                f"{names['user'][one['user']]!r} has "
                f"both {names['item'][one['item']]!r} and {names['item'][other['item']]!r} at rank "
                f"{one['key']:g}. Give each user one list, name the column that dates their lists "
                "in `time`, or order by `score`, which may tie."
            )
    scores = rows["score"].to_numpy() if "score" in rows.columns else None
    made = rows["time"].to_numpy() if "time" in which else None
    users, items = rows["user"].to_numpy(), rows["item"].to_numpy()
    return ListRows(users, items, scores, names["item"], reading.counts, made)
