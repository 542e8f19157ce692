"""Top-K lists from another system, brought into the form of our own."""

import polars as pl

from recaudit.datasets import values
from recaudit.datasets.header import read_header
from recaudit.datasets.settings import OwnLists
from recaudit.datasets.tables import Reader, place
from recaudit.errors import InputError

PAIR = ["user_id", "item_id"]


def read_lists(table: OwnLists) -> tuple[pl.DataFrame, int]:
    """Rows of `user_id`, `item_id` and `rank` or `score` or both, and how many were skipped."""
    order = {
        ours: name for ours, name in {"rank": table.rank, "score": table.score}.items() if name
    }
    if not order:
        header = read_header(table, [table.user, table.item])
        by = "score" if header.find("score") and not header.find("rank") else "rank"
        order = {by: by}
    reader = Reader(table, {"user_id": table.user, "item_id": table.item, **order})
    rows = pl.concat(
        block.with_columns(values.numbers(block, column, table) for column in order)
        for block in reader.blocks()
    )
    # A user with nothing else on the row is how an outer join writes an empty list.
    empty = pl.all_horizontal(pl.col("item_id", *order).is_null())
    listed = rows.filter(~empty)
    by = "rank" if "rank" in order else "score"
    for column in (*PAIR, by):
        why = f"where the {column.replace('_', ' ')} should be"
        values.refuse_any(listed, listed[column].is_null(), column, table, why)
    if by == "rank":
        refuse_shared_ranks(listed, table)
    return listed.drop("line"), reader.skipped.total() + rows.height - listed.height


def refuse_shared_ranks(rows: pl.DataFrame, table: OwnLists) -> None:
    rows = rows.sort("user_id", "rank", "line")
    same_place = pl.all_horizontal(pl.col("user_id", "rank") == pl.col("user_id", "rank").shift())
    clashes = rows.select(same_place & (pl.col("item_id") != pl.col("item_id").shift())).to_series()
    if clashes.any():
        one, other = rows.slice(clashes.arg_true()[0] - 1, 2).rows(named=True)
        raise InputError(
            f"{place(table, one['line'], other['line'])}: user {one['user_id']!r} has both "
            f"{one['item_id']!r} and {other['item_id']!r} at rank {one['rank']:g}. Give each user "
            "one list, or order by `score`, which may tie."
        )


def clean_lists(
    lists: pl.DataFrame, split: pl.DataFrame, depth: int
) -> tuple[pl.DataFrame, dict[str, int]]:
    """Lists as `recommendations.parquet` holds them, and counts of what was not in order.

    Unknown users, repeats and seen items are removed, and the rest moves up, as our own models
    never list them. An unknown item keeps its place and is a miss. Equal scores go by item id.
    """
    known = {column: pl.col(column).is_in(split[column].unique().implode()) for column in PAIR}
    for column, matches in known.items():
        if lists.filter(matches).is_empty():
            raise InputError(
                f"no {column.replace('_', ' ')} in the lists is in the dataset. The lists have "
                f"{lists[column].unique().sort().head(3).to_list()}, and the dataset has "
                f"{split[column].unique().sort().head(3).to_list()}. Ids are compared as text."
            )
    if "score" not in lists.columns:
        lists = lists.with_columns(score=pl.lit(None, pl.Float64))
    best_first = pl.col("rank") if "rank" in lists.columns else -pl.col("score")
    ours = lists.filter(known["user_id"]).sort("user_id", best_first, "item_id", "score")
    distinct = ours.unique(PAIR, keep="first", maintain_order=True)
    seen = split.filter(pl.col("part") != "test")
    fresh = distinct.join(seen, on=PAIR, how="anti", maintain_order="left")
    rank = pl.int_range(1, pl.len() + 1, dtype=pl.Int32).over("user_id")
    kept = fresh.select("user_id", rank.alias("rank"), "item_id", "score").filter(
        pl.col("rank") <= depth
    )
    tested = split.filter(pl.col("part") == "test").select("user_id").unique()
    lengths = tested.join(kept.group_by("user_id").len(), on="user_id", how="left")["len"]
    return kept, {
        "rows": lists.height,
        "unknown_users": lists.filter(~known["user_id"])["user_id"].n_unique(),
        "unknown_user_rows": lists.height - ours.height,
        "repeated": ours.height - distinct.height,
        "seen": distinct.height - fresh.height,
        "beyond_depth": fresh.height - kept.height,
        "unknown_items": kept.filter(~known["item_id"]).height,
        "users_without_list": lengths.null_count(),
        "short_lists": int((lengths < lengths.fill_null(0).max()).sum()),
    }
