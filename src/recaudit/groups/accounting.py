"""What was read, merged, filtered and left unevaluated, per group."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from recaudit.core.group_names import ALL, POOLED, UNKNOWN
from recaudit.datasets.holdout import Holdout
from recaudit.datasets.item_facts import KINDS, Labelling
from recaudit.datasets.ledger import Ledger
from recaudit.errors import InputError
from recaudit.groups.groupings import Grouping
from recaudit.groups.spellings import look_alikes

STAGES = pl.Enum([
    "period", "read", "merged", "filtered", "kept", "evaluated", "unevaluated", "unknown", "lists",
    "warning", "noted", "pooled", "skipped", "unsearched",
])  # fmt: skip
SCHEMA = pl.Schema(
    dict.fromkeys(["grouping", "group", "stage", "reason"], pl.String())
    | dict.fromkeys(["rows", "users"], pl.Int64())
    | {"model": pl.String()}
)


class Remark(NamedTuple):
    """A count of users with no count of rows."""

    grouping: str
    group: str
    stage: str
    reason: str
    users: int


def remarks(rows: Iterable[Remark]) -> pl.DataFrame:
    return pl.DataFrame([(*row[:4], None, row.users, None) for row in rows], SCHEMA, orient="row")


def tally(book: Ledger, groupings: Sequence[Grouping], model: str | None = None) -> pl.DataFrame:
    """Sum the postings, in all and by group. `users` counts those with such a row."""
    lines = [
        (ALL, ALL, stage, reason, int(rows.sum()) + unowned, len(users), model)
        for stage, reason, users, rows, unowned in book.postings
    ]
    for grouping in groupings:
        by_group = []
        for stage, reason, users, rows, _ in book.postings:
            codes = grouping.codes[users]
            counts, sums = np.bincount(codes), np.bincount(codes, rows)
            by_group += [
                (at, stage, reason, int(sums[at]), int(counts[at]))
                for at in counts.nonzero()[0].tolist()
            ]
        by_group.sort(key=lambda line: line[0])
        lines += [(grouping.name, grouping.groups[line[0]], *line[1:], model) for line in by_group]
    return pl.DataFrame(lines, SCHEMA, orient="row")


def evaluation_ledger(
    holdouts: Sequence[Holdout], items: pl.DataFrame | None, *, fixed: bool
) -> Ledger:
    """Who is evaluated, which is the same under every seed. `holdouts` are one seed's folds."""
    first, book = holdouts[0], Ledger(holdouts[0].users)
    size = first.profile_size + first.held_out + np.diff(first.valid.indptr)
    tested = np.any([one.held_out > 0 for one in holdouts], axis=0)
    new = np.any([(one.held_out > 0) & (one.profile_size == 0) for one in holdouts], axis=0)
    book.post("evaluated", "has test rows", tested, size)
    book.post("unevaluated", "no test row" if fixed else "too few rows to split", ~tested, size)
    if first.train.nnz:
        book.post("noted", "evaluated with no training rows", new, size)
        whole = "has every item, so only held-out items can be recommended"
        book.post("noted", whole, size == len(first.items), size)
    for kind in KINDS:
        if labelling := Labelling.of(items, kind, first.items.names):
            bare = np.diff(labelling.shares.indptr) == 0
            rows = ((first.train + first.valid + first.test) @ bare.astype(np.float32)).astype(int)
            book.post("noted", f"rows of items with no {kind}", rows > 0, rows)
    return book


def completed(parts: Sequence[pl.DataFrame], dataset: str, min_users: int | None) -> pl.DataFrame:
    """A dataset's rows of `data`. Groups under `min_users`, if it is given, are pooled."""
    table = pl.concat(parts)
    if min_users:
        table = _pooled(table, min_users)
    table = pl.concat([table, remarks(_look_alikes(table))])
    first_seen = [
        pl.col("index").min().over(keys) for keys in (["grouping"], ["grouping", "group"])
    ]
    return (
        table.with_row_index()
        .sort(*first_seen, pl.col("stage").cast(STAGES), "index")
        .select(pl.lit(dataset).alias("dataset"), *SCHEMA.names())
    )


def _pooled(table: pl.DataFrame, min_users: int) -> pl.DataFrame:
    def users(stage: str) -> pl.Expr:
        return pl.col("users").filter(pl.col("stage") == stage).sum().over("grouping", "group")

    grouped = (pl.col("grouping") != ALL) & (pl.col("group") != ALL)
    small = grouped & (pl.col("group") != UNKNOWN) & (users("read") < min_users)
    counts = (
        table.filter(small & (pl.col("stage") == "read"))
        .group_by("grouping", maintain_order=True)
        .agg(pl.len(), pl.col("users").sum())
    )
    reason = "{} of under {} users, whose values are not shown"
    notes = [
        Remark(
            name, POOLED, "pooled", reason.format(f"{n:,} group{'s' * (n > 1)}", min_users), total
        )
        for name, n, total in counts.iter_rows()
    ]
    keys = ["grouping", "group", "stage", "reason", "model"]
    rows = pl.when(pl.col("rows").count() > 0).then(pl.col("rows").sum())
    table = table.with_columns(small=small).sort("small", maintain_order=True)
    table = table.with_columns(group=pl.when("small").then(pl.lit(POOLED)).otherwise("group"))
    table = table.group_by(keys, maintain_order=True).agg(rows, pl.col("users").sum())
    few = grouped & ((users("read") < min_users) | users("evaluated").is_between(1, min_users - 1))
    return pl.concat(
        [table.with_columns(rows=pl.when(~few).then("rows")).select(SCHEMA.names()), remarks(notes)]
    )


def _look_alikes(table: pl.DataFrame) -> Iterable[Remark]:
    read = table.filter(~pl.col("grouping").str.contains(" x "), stage="read")
    for (name,), rows in read.partition_by("grouping", as_dict=True).items():
        for groups in look_alikes(rows["group"].to_list()):
            merged = f"values: {{{name}: {{{groups[0]}: [{', '.join(groups[1:])}]}}}}"
            reason = f"{name} has the look-alike values {', '.join(groups)}; `{merged}` merges them"
            users = rows.filter(pl.col("group").is_in(groups))["users"].sum()
            yield Remark(ALL, ALL, "warning", reason, int(users))


def refuse_lacking(table: pl.DataFrame, chosen: Sequence[str]) -> None:
    """A grouping may be skipped by some datasets, but one that all skip is a mistake."""
    skipped = table.filter(pl.col("grouping").is_in(chosen), stage="skipped")
    for (name,), rows in skipped.partition_by("grouping", as_dict=True).items():
        if rows.height == table["dataset"].n_unique():
            raise InputError(
                f"groups: no dataset has the grouping {name!r}, as there is {rows['reason'][0]}. "
                "Mend its spelling or remove it."
            )
