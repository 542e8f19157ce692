"""The audit of frames that are already in memory: `recaudit.audit`."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from pydantic import PositiveInt, TypeAdapter

from recaudit.auditing.catalogue import Catalogue, Split
from recaudit.auditing.evidence import Evidence, Run
from recaudit.auditing.groupings import align
from recaudit.auditing.ids import distinct
from recaudit.auditing.scoring import user_metrics
from recaudit.auditing.settings import AuditSettings
from recaudit.auditing.tables import Tables, audit_dataset
from recaudit.datasets import grouping as grouper
from recaudit.datasets.attributes import Attribute
from recaudit.datasets.lists import PAIR, clean_lists, refuse_shared_ranks
from recaudit.datasets.settings import Grouping, OwnLists, Table
from recaudit.datasets.tables import as_text
from recaudit.errors import InputError
from recaudit.models.registry import BUILT_IN

Frame = Any  # a Polars or pandas frame; naming pandas here would import it


def audit(
    lists: Frame | Mapping[str, Frame],
    held_out: Frame,
    users: Frame,
    *,
    train: Frame | None = None,
    k: int | Sequence[int] = 10,
    groups: Sequence[str | Sequence[str]] | None = None,
    bins: Mapping[str, Sequence[float]] | None = None,
    ranges: Mapping[str, Sequence[float]] | None = None,
    families: Mapping[str, str] | None = None,
    settings: AuditSettings | Mapping[str, Any] | None = None,
    dataset: str = "data",
) -> Tables:
    """Which groups of `users` do `lists` serve worse, and is the gap real?

    Args:
        lists: `user_id`, `item_id`, and `rank` or `score`. For several models, add a `model`
            column or give a mapping from names to frames.
        held_out: the `user_id` and `item_id` pairs that the lists should have found.
        users: `user_id` and the attributes to group by.
        train: the pairs that the models had seen. Adjusted gaps and popularity need it.
        k: one list length or several.
        groups: columns of `users`; a list is an intersection. By default, as in the config.
        bins: left-closed edges of numeric columns, as in the config.
        ranges: lowest and highest valid value of numeric columns, as in the config.
        families: `GNN`, `CF` or `MF` by model, where the name is not a built-in model's.
        settings: as under the config's key `audit`.
        dataset: fills the column `dataset`.
    """
    ks = TypeAdapter(list[PositiveInt]).validate_python(k if isinstance(k, Sequence) else [k])
    ks = list(dict.fromkeys(ks))
    if not ks:
        raise InputError("`k` is empty: give at least one list length")
    chosen = {"groups": groups, "bins": bins, "ranges": ranges}
    grouping = Grouping.model_validate({n: v for n, v in chosen.items() if v is not None})
    split = _split(held_out, train)
    evaluated = distinct(split.filter(part="test")["user_id"])
    assigned = _groups(
        _polars(users, "users", ["user_id"]), evaluated, grouping, groups is not None
    )

    runs, listed = {}, [split["item_id"]]
    for model, frame in _by_model(lists).items():
        cleaned = _lists(frame, model, split, max(ks))
        listed.append(cleaned["item_id"].unique())
        metrics = user_metrics(cleaned.lazy(), split.filter(part="test"), ks)
        family = BUILT_IN[model].family if model in BUILT_IN else "other"
        record = {
            "family": (families or {}).get(model, family),
            "health": None,
            "evaluation": {"negatives": None},
        }
        runs[model] = {1: Run(cleaned.lazy(), metrics.lazy(), record)}
    # Held-out items alone are only part of the catalogue.
    catalogue = Catalogue.of(split.lazy(), pl.concat(listed) if train is None else None)
    evidence = Evidence(
        runs,
        catalogue,
        {1: Split.of(split.lazy(), catalogue)},
        align(assigned, evaluated),
        AuditSettings.model_validate(settings or {}),
    )
    return audit_dataset(dataset, evidence, ks)


def _polars(frame: Frame, name: str, ids: Sequence[str]) -> pl.DataFrame:
    """With the columns `ids` as text."""
    rows = frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)
    if rows.is_empty():
        raise InputError(f"`{name}` has no rows")
    for column in ids:
        if column not in rows.columns:
            raise InputError(f"`{name}` has no column {column!r}; it has {rows.columns}")
        text = as_text(rows[column])
        if text.has_nulls():
            raise InputError(f"`{name}`, row {text.is_null().arg_max()}: {column!r} is missing")
        rows = rows.with_columns(text)
    return rows


def _split(held_out: Frame, train: Frame | None) -> pl.DataFrame:
    test = _polars(held_out, "held_out", PAIR).select(PAIR).unique()
    seen = test.clear() if train is None else _polars(train, "train", PAIR).select(PAIR).unique()
    both = test.join(seen, PAIR).sort(PAIR)
    if both.height:
        user, item = both.row(0)
        raise InputError(
            f"user {user!r} has item {item!r} in both `train` and `held_out` "
            f"(pairs in both: {both.height:,}). Keep each pair in one."
        )
    return pl.concat(
        [test.with_columns(part=pl.lit("test")), seen.with_columns(part=pl.lit("train"))]
    )


def _by_model(lists: Frame | Mapping[str, Frame]) -> dict[str, pl.DataFrame]:
    if isinstance(lists, Mapping):
        if not lists:
            raise InputError("`lists` names no model")
        return {str(name): _polars(one, f"lists[{name!r}]", PAIR) for name, one in lists.items()}
    rows = _polars(lists, "lists", PAIR)
    if "model" not in rows.columns:
        return {"model": rows}
    parts = _polars(rows, "lists", ["model"]).partition_by("model", as_dict=True)
    return {str(name): parts[name,] for (name,) in sorted(parts)}


def _lists(rows: pl.DataFrame, model: str, split: pl.DataFrame, depth: int) -> pl.DataFrame:
    name = f"the lists of {model!r}"
    by = next((column for column in ("rank", "score") if column in rows.columns), None)
    if by is None:
        raise InputError(f"{name} need a column `rank` or `score`; they have {rows.columns}")
    order = rows[by].cast(pl.Float64, strict=False).fill_nan(None)
    if order.has_nulls():
        raise InputError(f"{name}, row {order.is_null().arg_max()}: {by!r} is not a number")
    rows = rows.select(*PAIR, order)
    if by == "rank":
        refuse_shared_ranks(rows.with_row_index("line"), OwnLists.model_validate({"path": name}))
    try:
        return clean_lists(rows, split, depth)[0]
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _groups(users: pl.DataFrame, ids: pl.Series, settings: Grouping, chosen: bool) -> pl.DataFrame:
    wanted = settings.groupings.values()
    absent = sorted({column for columns in wanted for column in columns} - set(users.columns))
    if absent and (chosen or all(set(columns) & set(absent) for columns in wanted)):
        raise InputError(
            f"`users` has no column {absent[0]!r}. Choose `groups` from {users.columns}."
        )
    if not users["user_id"].is_in(ids.implode()).any():
        raise InputError(
            f"no id in `users` is in `held_out`: {users['user_id'].head(3).to_list()} against "
            f"{ids.head(3).to_list()}. Ids are compared as text."
        )
    attributes = {}
    for column in {column for columns in wanted for column in columns} - set(absent):
        rows = users.select("user_id", text=as_text(users[column]), line=pl.int_range(pl.len()))
        rows = rows.filter(pl.col("user_id").is_in(ids.implode()))
        attributes[column] = Attribute(Table.model_validate({"path": "`users`"}), rows)
    assigned = grouper.assign_groups(ids, attributes, settings)
    grouper.refuse_crowds(assigned, attributes, settings)
    return assigned
