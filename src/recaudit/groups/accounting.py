"""What was read, merged, filtered and left unevaluated, per group."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from recaudit.core.group_names import ALL, POOLED, UNKNOWN
from recaudit.datasets.holdout import Holdout
from recaudit.datasets.item_facts import KINDS, Labelling
from recaudit.datasets.ledger import Ledger, Reason
from recaudit.errors import InputError
from recaudit.groups.group import EVERYONE, Group
from recaudit.groups.groupings import IDENTITY, Grouping
from recaudit.groups.spellings import look_alikes

STAGES = pl.Enum([
    "period", "read", "merged", "filtered", "kept", "evaluated", "unevaluated", "unknown", "lists",
    "warning", "noted", "pooled", "skipped", "unsearched",
])  # fmt: skip
SCHEMA = pl.Schema(
    IDENTITY
    | {"stage": pl.String(), "reason": pl.String(), "rows": pl.Int64(), "users": pl.Int64()}
    | {"model": pl.String()}
)
_GROUP = IDENTITY.names()
_MOST_NAMED = 12


class Remark(NamedTuple):
    """A count of users with no count of rows. `about` is a whole grouping if it has no values."""

    stage: str
    reason: str
    users: int
    about: Group = EVERYONE


def unsearched(reasons: Mapping[str, str], users: int) -> list[Remark]:
    """`reasons` say what each column does that keeps it from the search for segments."""
    by_reason: dict[str, list[str]] = {}
    for name, why in reasons.items():
        by_reason.setdefault(why, []).append(repr(name))
    return [
        Remark("unsearched", f"{_subject(names)} {why}", users) for why, names in by_reason.items()
    ]


def _subject(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return f"each of {', '.join(names[:_MOST_NAMED])}{more}" if names[1:] else f"column {names[0]}"


def remarks(rows: Iterable[Remark]) -> pl.DataFrame:
    names = {"unknown": UNKNOWN, "pooled": POOLED}
    lines = [
        (
            *(" x ".join(about.columns) or ALL, names.get(about.kind, ALL)),
            *(about.kind, about.columns, about.values),
            *(stage, reason, None, users, None),
        )
        for stage, reason, users, about in rows
    ]
    return pl.DataFrame(lines, SCHEMA, orient="row")


def tally(book: Ledger, groupings: Sequence[Grouping], model: str | None = None) -> pl.DataFrame:
    """Sum the postings, in all and by group. `users` counts those with such a row."""
    postings = [one for one in book.postings if not one.is_empty]
    lines: list[tuple] = [
        (ALL, ALL, "everyone", (), (), stage, reason, int(rows.sum()) + unowned, len(users), model)
        for stage, reason, users, rows, unowned in postings
    ]
    single = {(one.stage, one.reason): (one.rows == 1).all() for one in postings}
    for grouping in filter(lambda one: one.columns, groupings):
        by_group = []
        for stage, reason, users, rows, _ in postings:
            whole = len(users) == len(grouping.codes)
            codes = grouping.codes if whole else grouping.codes[users]
            counts = grouping.sizes if whole else np.bincount(codes)
            sums = counts if single[stage, reason] else np.bincount(codes, rows)
            by_group += [
                (at, str(stage), str(reason), int(sums[at]), int(counts[at]))
                for at in counts.nonzero()[0].tolist()
            ]
        for at, *counted in sorted(by_group, key=lambda line: line[0]):
            group = grouping.definitions[at]
            identity = grouping.name, grouping.groups[at], group.kind, group.columns, group.values
            lines.append((*identity, *counted, model))
    return pl.DataFrame(lines, SCHEMA, orient="row")


def evaluation_ledger(
    holdouts: Sequence[Holdout], items: pl.DataFrame | None, *, fixed: bool
) -> Ledger:
    """Who is evaluated, which is the same under every seed. `holdouts` are one seed's folds."""
    first, book = holdouts[0], Ledger(len(holdouts[0].users))
    size = first.profile_size + first.held_out + np.diff(first.valid.indptr)
    tested = np.any([one.held_out > 0 for one in holdouts], axis=0)
    new = np.any([(one.held_out > 0) & (one.profile_size == 0) for one in holdouts], axis=0)
    book.post("evaluated", "has test rows", tested, size)
    book.post("unevaluated", "no test row" if fixed else "too few rows to split", ~tested, size)
    if first.passed_over is not None:
        book.post("noted", Reason.NOT_RANDOM, first.passed_over > 0, first.passed_over)
    if first.has_history:
        book.post("noted", Reason.NO_HISTORY, new, size)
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
    first_seen = [pl.col("index").min().over(keys) for keys in ("_columns", _GROUP)]
    return (
        table.with_row_index()
        .sort(*first_seen, pl.col("stage").cast(STAGES), "index")
        .select(pl.lit(dataset).alias("dataset"), *SCHEMA.names())
    )


def _pooled(table: pl.DataFrame, min_users: int) -> pl.DataFrame:
    def users(stage: str) -> pl.Expr:
        return pl.col("users").filter(pl.col("stage") == stage).sum().over(_GROUP)

    has_values = pl.col("_values").list.len() > 0
    table = table.with_columns(small=has_values & (users("read") < min_users))
    counts = (
        table.filter("small", stage="read")
        .group_by("_columns", maintain_order=True)
        .agg(pl.len(), pl.col("users").sum())
    )
    notes = [
        Remark(
            "pooled",
            f"{groups:,} {'group' if groups == 1 else 'groups'} of under {min_users} users, whose "
            "values are not shown",
            total,
            Group("pooled", tuple(columns)),
        )
        for columns, groups, total in counts.iter_rows()
    ]
    pool = {"group": POOLED, "_kind": "pooled", "_values": []}
    table = table.sort("small", maintain_order=True).with_columns(
        pl.when("small").then(pl.lit(value, SCHEMA[name])).otherwise(name).alias(name)
        for name, value in pool.items()
    )
    rows = pl.when(pl.col("rows").count() > 0).then(pl.col("rows").sum())
    table = table.group_by([*_GROUP, "stage", "reason", "model"], maintain_order=True).agg(
        rows, pl.col("users").sum()
    )
    few = (users("read") < min_users) | users("evaluated").is_between(1, min_users - 1)
    table = table.with_columns(rows=pl.when(~few | (pl.col("_kind") == "everyone")).then("rows"))
    return pl.concat([table.select(SCHEMA.names()), remarks(notes)])


def _look_alikes(table: pl.DataFrame) -> Iterator[Remark]:
    read = table.filter(pl.col("_values").list.len() == 1, stage="read")
    for (name,), rows in read.partition_by("grouping", as_dict=True).items():
        for groups in look_alikes(rows["group"].to_list()):
            merged = f"values: {{{name}: {{{groups[0]}: [{', '.join(groups[1:])}]}}}}"
            reason = f"{name} has the look-alike values {', '.join(groups)}; `{merged}` merges them"
            users = rows.filter(pl.col("group").is_in(groups))["users"].sum()
            yield Remark("warning", reason, int(users))


def refuse_lacking(table: pl.DataFrame, chosen: Sequence[str]) -> None:
    """A grouping may be skipped by some datasets, but one that all skip is a mistake."""
    skipped = table.filter(pl.col("grouping").is_in(chosen), stage="skipped")
    for (name,), rows in skipped.partition_by("grouping", as_dict=True).items():
        if rows.height == table["dataset"].n_unique():
            raise InputError(
                f"groups: no dataset has the grouping {name!r}, as there is {rows['reason'][0]}. "
                "Mend its spelling or remove it."
            )
