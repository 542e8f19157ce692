"""From attribute values to groups and their intersections."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TypeVar

import polars as pl

from recaudit.datasets.attributes import Attribute
from recaudit.datasets.header import column_key
from recaudit.datasets.settings import Grouping
from recaudit.datasets.tables import place
from recaudit.datasets.values import refuse_any, to_number
from recaudit.errors import InputError
from recaudit.group_names import UNKNOWN

T = TypeVar("T")


def bin_labels(edges: Sequence[float]) -> list[str]:
    """`<20`, `20-39`, `40+` for whole edges; `<0.5`, `0.5 to <2`, `2+` for others."""
    if all(edge == int(edge) for edge in edges) and min(edges) >= 0:
        inner = [
            f"{low:.0f}" if high - low == 1 else f"{low:.0f}-{high - 1:.0f}"
            for low, high in pairwise(edges)
        ]
    else:
        inner = [f"{low:.15g} to <{high:.15g}" for low, high in pairwise(edges)]
    return [f"<{edges[0]:.15g}", *inner, f"{edges[-1]:.15g}+"]


def classify(name: str, attribute: Attribute, settings: Grouping) -> pl.DataFrame:
    """One row for each user with a value: `group`, its `order`, `value`, or `why` it is unknown."""
    missing = [UNKNOWN, *(word.lower() for word in settings.missing)]
    rows = attribute.rows.filter(~pl.col("text").str.to_lowercase().is_in(missing))
    rows = rows.with_columns(value=to_number(rows["text"]), why=pl.lit(None, pl.String))
    edges, limits = _setting(settings.bins, name), _setting(settings.ranges, name)
    # A column with no number in it is already in brackets, such as 18-24.
    numeric = bool(edges or limits) and rows["value"].is_not_null().any()
    if numeric and edges:
        why = f"is not a plain number, but {name!r} is binned. Mend it, or set its `bins` to []"
        misread = rows["value"].is_null() & rows["text"].str.contains(r"\d")
        refuse_any(rows, misread, "text", attribute.table, why)
        rows = _rule_out(rows, pl.col("value").is_null(), "not a number")
    if numeric and limits:
        outside = ~pl.col("value").is_between(*limits)
        rows = _rule_out(rows, outside, f"outside {limits[0]:g} to {limits[1]:g}")
    valid = rows.filter(pl.col("why").is_null())
    valid = _binned(valid, edges) if numeric and edges else _categories(valid)
    _refuse_conflicts(name, valid, attribute)
    ruled_out = rows.filter(pl.col("why").is_not_null()).sort("why").select("user_id", "why")
    users = pl.concat([valid.sort("value"), ruled_out], how="diagonal")
    return users.unique("user_id", keep="first").select("user_id", "group", "order", "value", "why")


def _setting(by_column: Mapping[str, T], name: str) -> T | None:
    return {column_key(key): value for key, value in by_column.items()}.get(column_key(name))


def _rule_out(rows: pl.DataFrame, bad: pl.Expr, why: str) -> pl.DataFrame:
    return rows.with_columns(why=pl.when(bad).then(pl.lit(why)).otherwise("why"))


def _binned(rows: pl.DataFrame, edges: Sequence[float]) -> pl.DataFrame:
    order = pl.Series(edges, dtype=pl.Float64).search_sorted(rows["value"], side="right")
    return rows.with_columns(order=order, group=pl.Series(bin_labels(edges)).gather(order))


def _categories(rows: pl.DataFrame) -> pl.DataFrame:
    """Values that differ in case or by `.0` are one group, named by the commonest spelling."""
    text = pl.col("text").str.normalize("NFC").str.replace_all(r"\s+", " ")
    text = text.str.replace(r"^(-?\d+)[.,]00?$", "$1")
    rows = rows.with_columns(
        spelling=pl.when(text.str.len_chars() == 1).then(text.str.to_uppercase()).otherwise(text),
        key=text.str.normalize("NFKC").str.to_lowercase(),
    )
    names = (
        rows.group_by("key", "spelling")
        .agg(pl.len(), pl.col("value").min())
        .sort("len", "spelling", descending=[True, False])
        .unique("key", keep="first")
        .sort("value", "key", nulls_last=True)
        .with_row_index("order")
        .select("key", "order", group="spelling")
    )
    return rows.join(names, on="key").with_columns(value=pl.lit(None, pl.Float64))


def _refuse_conflicts(name: str, rows: pl.DataFrame, attribute: Attribute) -> None:
    torn = rows.filter(pl.col("order").n_unique().over("user_id") > 1).sort("line")
    if torn.height:
        own = torn.filter(pl.col("user_id") == pl.col("user_id").first())
        one, other = own.unique("order", keep="first", maintain_order=True).rows(named=True)[:2]
        raise InputError(
            f"{place(attribute.table, one['line'], other['line'])}: user {one['user_id']!r} has "
            f"conflicting values of {name!r}, {one['text']!r} and {other['text']!r} (users in "
            f"conflict: {torn['user_id'].n_unique():,}). Give each user one value."
        )


def intersect(ids: pl.Series, columns: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Each user's group across classified columns. Unknown in any is unknown in all."""
    users = ids.to_frame("user_id")
    parts = [users.join(one, on="user_id", how="left", maintain_order="left") for one in columns]
    orders = pl.DataFrame({str(at): part["order"] for at, part in enumerate(parts)})
    known = orders.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    rank = orders.select(pl.when(known).then(pl.struct(pl.all())).rank("dense")).to_series()
    single = len(parts) == 1
    return users.with_columns(
        group=pl.concat_str([pl.lit(part["group"]) for part in parts], separator=" x "),
        position=rank.cast(pl.Int64).fill_null(rank.drop_nulls().n_unique() + 1) - 1,
        value=parts[0]["value"] if single else pl.lit(None, pl.Float64),
        why=pl.when(~known).then(pl.lit(parts[0]["why"]).fill_null("no value") if single else None),
    ).with_columns(pl.col("group").fill_null(UNKNOWN), pl.col("why").cast(pl.String))


def assign_groups(
    ids: pl.Series, attributes: Mapping[str, Attribute], settings: Grouping
) -> pl.DataFrame:
    """A row for each user and each grouping whose columns are all among `attributes`."""
    columns = {name: classify(name, attribute, settings) for name, attribute in attributes.items()}
    return pl.concat(
        intersect(ids, [columns[column] for column in needed]).insert_column(
            1, pl.lit(name).alias("grouping")
        )
        for name, needed in settings.groupings.items()
        if set(needed) <= set(columns)
    )


def refuse_crowds(
    groups: pl.DataFrame, attributes: Mapping[str, Attribute], settings: Grouping
) -> None:
    """Thousands of groups would leave none large enough to judge, and take hours to audit."""
    known = groups.filter(pl.col("group") != UNKNOWN)
    counts = dict(known.group_by("grouping").agg(pl.col("group").n_unique()).iter_rows())
    for name, columns in settings.groupings.items():
        limit = settings.max_groups * (1 if len(columns) == 1 else 10)
        if counts.get(name, 0) > limit:
            raise InputError(
                f"{attributes[columns[0]].table.path}: grouping {name!r} has {counts[name]:,} "
                f"values, over the limit of {limit:,} groups. Give a numeric column edges in "
                "`bins`, choose a coarser column, or raise `max_groups`."
            )
