"""Top-K lists from another system, brought into the form of our own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.datasets.holdout import Holdout
from recaudit.datasets.settings import OwnLists
from recaudit.errors import InputError
from recaudit.lists.shapes import ListShape
from recaudit.reading.ids import Coder, Ids
from recaudit.reading.near_misses import add_ids, match, no_match
from recaudit.reading.reader import Reader
from recaudit.reading.times import TimeColumn, are_real, in_seconds
from recaudit.reading.values import NumberColumn, as_text, require_flat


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
    reader = Reader(table, [table.user, table.item, *filter(None, [table.time])], frame=frame)
    shape = ListShape(table, reader)
    columns = shape.columns | ({"model": by} if by and reader.has(by) else {})
    columns |= {"time": table.time} if table.time else {}
    times = TimeColumn(reader, table.time_zone)
    coders: dict[str, Coder] = {
        name: Coder() for name in ("user", "item", "model") if name in columns
    }
    numbers = {name: NumberColumn(reader, name) for name in ("rank", "score")}
    blocks, empty = [], 0
    for block in reader.blocks(columns):
        block = shape.by_item(block)
        order = [name for name in numbers if name in block.columns]
        require_flat(reader, block, {name: columns.get(name, name) for name in order})
        bare = block["item"].is_null()
        if bare.any():  # how an outer join writes an empty list
            for name in order:
                bare &= numbers[name].parse(block).is_null()
            empty += 0 if table.time else int(bare.sum())
        listed = block.filter(~bare) if bare.any() else block
        for name in coders:
            what = name if name == "model" else f"{name} id"
            reader.refuse(listed, listed[name].is_null(), name, f"where the {what} should be")
        listed = listed.with_columns(
            numbers[name].read(listed, f"a {name}", required=name == order[0]) for name in order
        )
        if table.time:  # an empty list ends the one before it
            ends = block.filter(bare).drop_nulls("user").with_columns(**dict.fromkeys(order, 0.0))
            listed = pl.concat([listed, ends])
            listed = listed.with_columns(times.read(listed))
            reader.refuse(listed, listed["time"].is_null(), "time", "where the time should be")
        for name, coder in coders.items():
            add_ids(coder, reader, listed, name, columns[name])
        key = listed["rank"].cast(pl.Float32) if order[0] == "rank" else -listed["score"]
        blocks.append(listed.select("line", pl.col("^score$").cast(pl.Float32), "^time$", key=key))
    times.finish()
    shape.finish(holdout.items)
    for number_column in numbers.values():
        number_column.finish()
    reader.finish()

    rows, names, respelt = pl.concat(blocks, how="diagonal_relaxed", rechunk=True), {}, 0
    del blocks
    if rows.is_empty():
        raise InputError(f"{table.path}: every list is empty")
    if table.time:
        rows = rows.with_columns(time=_comparable(rows["time"].to_numpy(), holdout, table))
    for name, known in {"user": holdout.users, "item": holdout.items}.items():
        column = coders[name].finish()
        places, count = match(column.values, known, reader, columns[name])
        if (places < 0).all():
            raise InputError(no_match(reader, columns[name], column.values, known))
        strays = as_text(column.values.filter(places < 0))
        more = Ids(strays.sort())
        places[places < 0] = len(known) + more.places(strays)
        rows = rows.with_columns(**{name: column.spread(places)})
        names[name], respelt = pl.concat([known.names, more.names]), respelt + count
    reader.finish()
    counts = {"skipped_lines": reader.skipped.total() + empty, "respelt_ids": respelt}
    by_model = {"": rows}
    if "model" in coders:
        models = coders["model"].finish()
        labels = as_text(models.values)
        by_model = {labels[at]: rows.filter(models.codes == at) for at in labels.arg_sort()}
    return {
        m: _in_order(part, names, reader, order[0] == "rank", counts)
        for m, part in by_model.items()
    }


def _comparable(times: NDArray[np.float64], holdout: Holdout, table: OwnLists) -> NDArray:
    """The lists' times in the terms of the held-out rows'."""
    if holdout.times is None:
        raise InputError(
            f"{table.path}: lists with a `time` need the time of every held-out row; name that "
            "column in `time` too"
        )
    made = in_seconds(times)
    if are_real(made) != are_real(holdout.times):
        raise InputError(
            f"{table.path}: of {table.time!r} and the held-out rows' times, one holds dates and "
            "the other plain numbers; use one kind of time"
        )
    if made.min() > holdout.times.max():
        raise InputError(
            f"{table.path}: by {table.time!r}, every list was made after the last held-out row. "
            "Give the time from which each list was shown, or leave `time` out."
        )
    return made


def _in_order(
    rows: pl.DataFrame,
    names: dict[str, pl.Series],
    reader: Reader,
    ranked: bool,
    counts: dict[str, int],
) -> ListRows:
    """Equal scores go by item id."""
    users, keys = rows["user"].to_numpy(), rows["key"].to_numpy()
    same, which = users[1:] == users[:-1], ["user", *(["time"] * ("time" in rows.columns))]
    apart = len(users) - np.count_nonzero(same) > np.count_nonzero(np.bincount(users))
    if apart or "time" in which or (same & (keys[1:] <= keys[:-1])).any():
        in_text_order = names["item"].arg_sort().arg_sort()
        rows = rows.sort(*which, "key", pl.lit(in_text_order).gather(pl.col("item")))
        alike = pl.all_horizontal(pl.col(*which, "key") == pl.col(*which, "key").shift())
        item, before = pl.col("item"), pl.col("item").shift()
        clashes = rows.select(alike & (item != before) & (item >= 0) & (before >= 0)).to_series()
        if ranked and clashes.any():
            one, other = rows.slice(clashes.arg_true()[0] - 1, 2).sort("line").rows(named=True)
            raise InputError(
                f"{reader.place(one['line'], other['line'])}: user "
                f"{names['user'][one['user']]!r} has "
                f"both {names['item'][one['item']]!r} and {names['item'][other['item']]!r} at rank "
                f"{one['key']:g}. Give each user one list, name the column that dates their lists "
                "in `time`, or order by `score`, which may tie."
            )
    scores = rows["score"].to_numpy() if "score" in rows.columns else None
    made = rows["time"].to_numpy() if "time" in which else None
    users, items = rows["user"].to_numpy(), rows["item"].to_numpy()
    return ListRows(users, items, scores, names["item"], counts, made)
