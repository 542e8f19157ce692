"""What was read, merged, filtered and left unevaluated, per group."""

from collections.abc import Iterable

import polars as pl

from recaudit.datasets import ledger
from recaudit.group_names import ALL

STAGES = pl.Enum(
    [
        "read",
        "merged",
        "filtered",
        "kept",
        "evaluated",
        "unevaluated",
        "unknown",
        "noted",
        "skipped",
    ]
)
SCHEMA = pl.Schema(
    dict.fromkeys(["grouping", "group", "stage", "reason"], pl.String())
    | dict.fromkeys(["rows", "users"], pl.Int64())
)


def tally(book: pl.DataFrame, groups: pl.DataFrame) -> pl.DataFrame:
    """Sum ledger entries, in all and by group. `users` counts those with such a row."""
    sums = pl.col("rows").sum(), pl.col("user_id").count().alias("users")
    totals = book.group_by("stage", "reason", maintain_order=True).agg(sums)
    tables = [totals.with_columns(grouping=pl.lit(ALL), group=pl.lit(ALL))]
    for members in groups.partition_by("grouping", maintain_order=True):
        tables.append(
            book.join(members, on="user_id")
            .group_by("grouping", "position", "group", "stage", "reason")
            .agg(sums)
            .sort("position", "reason")
        )
    return pl.concat(table.select(SCHEMA.names()).cast(SCHEMA) for table in tables)


def remarks(rows: Iterable[tuple[str, str, str, str, int]]) -> pl.DataFrame:
    """Counts of users with no count of rows: grouping, group, stage, reason and users."""
    return pl.DataFrame([(*row[:4], None, row[4]) for row in rows], SCHEMA, orient="row")


def evaluation_entries(split: pl.DataFrame, *, fixed: bool) -> pl.DataFrame:
    """Ledger entries for who is evaluated. They are the same under every seed."""
    users = split.group_by("user_id").agg(
        size=pl.len(), **{part: (pl.col("part") == part).sum() for part in ("train", "test")}
    )
    tested = pl.col("test") > 0
    cases = [
        (tested, "evaluated", "has test rows"),
        (~tested, "unevaluated", "no test row" if fixed else "too few rows to split"),
        (tested & (pl.col("train") == 0), "noted", "evaluated with no training rows"),
        (
            pl.col("size") == split["item_id"].n_unique(),
            "noted",
            "has every item, so only held-out items can be recommended",
        ),
    ]
    return pl.concat(
        ledger.entries(users.filter(case), stage, reason, pl.col("size").sum())
        for case, stage, reason in cases
    )


def in_order(table: pl.DataFrame) -> pl.DataFrame:
    """Bring each group's rows together, by stage."""
    first_seen = [
        pl.col("index").min().over(keys) for keys in (["grouping"], ["grouping", "group"])
    ]
    return (
        table.with_row_index()
        .sort(*first_seen, pl.col("stage").cast(STAGES), "index")
        .drop("index")
    )
