"""Reading interactions and merging repeated pairs."""

import numpy as np
import polars as pl

from recaudit.datasets import ledger, values
from recaudit.datasets.settings import Interactions
from recaudit.datasets.tables import Reader, place
from recaudit.errors import InputError

IDS = ("user_id", "item_id")


def read_interactions(table: Interactions) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One row for each pair, sorted by id, and the ledger so far.

    Ids are enums in text order: four bytes each, and independent of the file's row order.
    """
    named = {"user_id": table.user, "item_id": table.item, "fallback": table.item_fallback}
    named |= {"rating": table.rating, "time": table.time, "part": table.part}
    reader = Reader(table, {ours: name for ours, name in named.items() if name})
    rows = pl.concat([_typed(block, table) for block in reader.blocks()], rechunk=True)
    book = [ledger.entries(rows, "read", "rows in the file")]
    for reason, count in reader.skipped.items():
        book += [ledger.unowned(count, "read", "rows in the file")]
        book += [ledger.unowned(count, "filtered", reason)]
    for column in IDS:
        if rows[column].has_nulls():
            blank = rows.filter(pl.col(column).is_null())
            book.append(ledger.entries(blank, "filtered", f"no {column.replace('_', ' ')}"))
            rows = rows.drop_nulls(column)
    if rows.is_empty():
        raise InputError(f"{table.path}: no row has both a user id and an item id")
    for column in IDS:
        rows = rows.with_columns(_in_text_order(rows[column]))
        _refuse_line_breaks(rows, column, table)
    rows, merged = _merge(rows, table)
    return rows, pl.concat([*book, merged])


def _typed(block: pl.DataFrame, table: Interactions) -> pl.DataFrame:
    if table.item_fallback:
        block = block.with_columns(pl.coalesce("item_id", "fallback")).drop("fallback")
    if table.rating:
        block = block.with_columns(values.numbers(block, "rating", table))
    if table.time:
        block = block.with_columns(values.times(block, table, table.time_format))
    if table.part:
        block = block.with_columns(values.parts(block, table))
    return block.with_columns(
        pl.col(column).cast(pl.Categorical(pl.Categories(column, "recaudit"))) for column in IDS
    )


def _in_text_order(ids: pl.Series) -> pl.Series:
    """Recode through a table. A plain cast would look up every row's text again."""
    distinct = ids.unique()
    names = distinct.cast(pl.String)
    codes = distinct.to_physical().to_numpy()
    position = np.zeros(codes.max() + 1, np.uint32)
    position[codes] = np.arange(len(codes))
    return names.cast(pl.Enum(names.sort())).gather(position[ids.to_physical().to_numpy()])


def _refuse_line_breaks(rows: pl.DataFrame, column: str, table: Interactions) -> None:
    names = rows[column].unique().cast(pl.String)
    broken = names.filter(names.str.contains("\n", literal=True))
    if len(broken):
        why = "is an id with a line break. If quotes are plain text here, set `quote: ''`"
        values.refuse_any(rows, rows[column] == broken[0], column, table, why)


def _merge(rows: pl.DataFrame, table: Interactions) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A repeated pair keeps its highest rating and its first time."""
    user, item = (pl.col(column).to_physical().cast(pl.UInt64) for column in IDS)
    pair = rows.select(user * 2**32 + item).to_series()
    order = pair.arg_sort()
    rows, first = rows[order], pair.gather(order).diff().fill_null(1) != 0
    del pair, order
    repeats = rows.filter(~first | ~first.shift(-1, fill_value=True))
    if table.part:
        _refuse_shared_pairs(repeats, table)
    book = ledger.entries(rows.filter(~first), "merged", "repeats a user and item")
    rows = rows.drop("line").filter(first)
    kept = [pl.col("rating").max()] * bool(table.rating) + [pl.col("time").min()] * bool(table.time)
    if repeats.height and kept:
        best = repeats.group_by(IDS, maintain_order=True).agg(kept)
        at = (~first.shift(-1, fill_value=True)).filter(first).arg_true()
        rows = rows.with_columns(rows[name].scatter(at, best[name]) for name in best.columns[2:])
    return rows, book


def _refuse_shared_pairs(repeats: pl.DataFrame, table: Interactions) -> None:
    shared = repeats.filter(pl.col("part").n_unique().over(IDS) > 1)
    if shared.is_empty():
        return
    one, other = (
        shared.sort("line")
        .filter(pl.col(column) == pl.col(column).first() for column in IDS)
        .unique("part", keep="first", maintain_order=True)
        .rows(named=True)[:2]
    )
    raise InputError(
        f"{place(table, one['line'], other['line'])}: user {one['user_id']!r} and item "
        f"{one['item_id']!r} are in both {one['part']} and {other['part']} (pairs in two parts: "
        f"{shared.n_unique(IDS):,}). Keep each pair in one part: seen items are never listed."
    )
