"""No figure for a group so small that it would describe a person."""

import polars as pl

from recaudit.core.group_names import ALL

_FROM_OTHERS = "others|margin|gap|explained"
_COUNTS = ("no_list", "short_list", "no_history", "unknown_items")


def withheld(table: pl.DataFrame, min_users: int | None) -> pl.DataFrame:
    if not min_users or not {"group", "users"} <= set(table.columns):
        return table
    figures = pl.selectors.float() | pl.selectors.by_name(*_COUNTS, require_all=False)
    shown = (pl.col("users") >= min_users) | (pl.col("grouping") == ALL)
    table = table.with_columns(pl.when(shown).then(figures))
    if "others" in table.columns:
        about_others = pl.selectors.float() & pl.selectors.matches(_FROM_OTHERS)
        table = table.with_columns(
            pl.when(~pl.col("others").is_between(1, min_users - 1)).then(about_others)
        )
    return table
