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
from recaudit.reading.values import NumberColumn, as_text, require_flat


@dataclass(frozen=True)
class ListRows:
    """A table's rows, each user's together and best first."""

    users: NDArray[np.int32]  # places; those past the dataset's own are unknown users
    items: NDArray[np.int32]  # the same, for `names`
    scores: NDArray[np.float32] | None
    names: pl.Series
    counts: dict[str, int]


def read_lists(
    table: OwnLists, holdout: Holdout, frame: Any = None, by: str | None = None
) -> dict[str, ListRows]:
    """The lists under each value of the column `by` or, if there is no such column, under ''."""
    reader = Reader(table, [table.user, table.item], frame=frame)
    shape = ListShape(table, reader)
    columns = shape.columns | ({"model": by} if by and reader.has(by) else {})
    coders: dict[str, Coder] = {
        name: Coder() for name in ("user", "item", "model") if name in columns
    }
    numbers = {name: NumberColumn(reader, name) for name in ("rank", "score")}
    blocks, empty = [], 0
    for block in reader.blocks(columns):
        block = shape.by_item(block)
        order = [name for name in numbers if name in block.columns]
        require_flat(reader, block, {name: columns.get(name, name) for name in order})
        if block["item"].has_nulls():  # how an outer join writes an empty list
            blanks = [numbers[name].parse(block).is_null() for name in order]
            listed = block.filter(~pl.all_horizontal(pl.col("item").is_null(), *blanks))
            empty, block = empty + block.height - listed.height, listed
        for name in coders:
            what = name if name == "model" else f"{name} id"
            reader.refuse(block, block[name].is_null(), name, f"where the {what} should be")
        block = block.with_columns(
            numbers[name].read(block, f"a {name}", required=name == order[0]) for name in order
        )
        for name, coder in coders.items():
            add_ids(coder, reader, block, name, columns[name])
        key = block["rank"].cast(pl.Float32) if order[0] == "rank" else -block["score"]
        blocks.append(block.select("line", pl.col("^score$").cast(pl.Float32), key=key))
    shape.finish(holdout.items)
    for number_column in numbers.values():
        number_column.finish()
    reader.finish()

    rows, names, respelt = pl.concat(blocks, how="diagonal_relaxed", rechunk=True), {}, 0
    del blocks
    if rows.is_empty():
        raise InputError(f"{table.path}: every list is empty")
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


def _in_order(
    rows: pl.DataFrame,
    names: dict[str, pl.Series],
    reader: Reader,
    ranked: bool,
    counts: dict[str, int],
) -> ListRows:
    """Equal scores go by item id."""
    users, keys = rows["user"].to_numpy(), rows["key"].to_numpy()
    same = users[1:] == users[:-1]
    apart = len(users) - np.count_nonzero(same) > np.count_nonzero(np.bincount(users))
    if apart or (same & (keys[1:] <= keys[:-1])).any():
        in_text_order = names["item"].arg_sort().arg_sort()
        rows = rows.sort("user", "key", pl.lit(in_text_order).gather(pl.col("item")))
        before = pl.col("user", "key", "item") == pl.col("user", "key", "item").shift()
        clashes = (
            rows.select(before).select(pl.col("user") & pl.col("key") & ~pl.col("item")).to_series()
        )
        if ranked and clashes.any():
            one, other = rows.slice(clashes.arg_true()[0] - 1, 2).sort("line").rows(named=True)
            raise InputError(
                f"{reader.place(one['line'], other['line'])}: user "
                f"{names['user'][one['user']]!r} has "
                f"both {names['item'][one['item']]!r} and {names['item'][other['item']]!r} at rank "
                f"{one['key']:g}. Give each user one list, or order by `score`, which may tie."
            )
    scores = rows["score"].to_numpy() if "score" in rows.columns else None
    return ListRows(rows["user"].to_numpy(), rows["item"].to_numpy(), scores, names["item"], counts)
