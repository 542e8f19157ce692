"""Rounding figures so that a withheld one cannot be had by taking its neighbours from their total.

A mean of n users is rounded to a step of at least one user's whole range over n. That is far below
its standard error, yet leaves the sum uncertain by more than any one user adds to it.
"""

from collections.abc import Mapping

import polars as pl

from recaudit.core.group_names import ALL, POOLED

_SCORES = (
    r"^((others_|plain_|baseline_|candidate_)?mean|(adjusted_|held_out_|plain_)?gap|part|"
    r"(mean_|gap_)?change)(_low|_high)?(_family)?$"
)
_OTHER_MEANS = (
    r"^(profile_mean|mainstreamness|(others_)?held_out|(mean|history)_popularity|"
    r"(exposure|held_out)_share.*)$"
)
_RATIOS = {
    "relative_gap": ("gap", "others_mean"),
    "relative_change": ("change", "baseline_mean"),
    "share": ("part", "gap"),
}
_COUNT_STEP = 5


def blurred(
    tables: Mapping[str, pl.DataFrame], min_users: int | None
) -> dict[str, pl.DataFrame] | None:
    """One dataset's tables, or None if they withhold nothing."""
    groups = tables["profiles"].filter(pl.col("grouping") != ALL)
    crossed = groups.filter(pl.col("grouping").str.contains(" x "), group=POOLED)[
        "grouping"
    ].to_list()
    if not min_users or not (crossed or (groups["users"] < min_users).any()):
        return None
    spread = (pl.col("mean_high") - pl.col("mean_low")) * pl.col(
        "users"
    ).sqrt()  # about 4 deviations
    ranges = dict(tables["overall"].group_by("metric").agg(spread.max()).iter_rows())
    for metric in tables["metrics"].filter("accuracy")["metric"]:
        ranges[metric] = max(ranges[metric] or 0.0, 1.0)
    return {
        name: _rounded(table, ranges, crossed)
        if "users" in table.columns and name != "data"
        else table
        for name, table in tables.items()
    }


def _rounded(table: pl.DataFrame, ranges: dict[str, float], crossed: list[str]) -> pl.DataFrame:
    users = pl.col("users")
    if "others" in table.columns:
        users = (
            pl.when(pl.col("others") > 0).then(pl.min_horizontal(users, "others")).otherwise(users)
        )
    steps = {
        name: 2 * pl.col(name).abs().max()
        for name in table.select(pl.selectors.matches(_OTHER_MEANS)).columns
    }
    if "metric" in table.columns:
        span = (
            pl.col("metric")
            .replace_strict(ranges, default=None, return_dtype=pl.Float64)
            .fill_null(1)
        )
        steps |= dict.fromkeys(table.select(pl.selectors.matches(_SCORES)).columns, span)
    table = table.with_columns(_to_step(name, span / users) for name, span in steps.items())
    table = table.with_columns(
        pl.when(pl.col(bottom) != 0)
        .then(pl.col(top) / (pl.col(bottom) if name == "share" else pl.col(bottom).abs()))
        .alias(name)
        for name, (top, bottom) in _RATIOS.items()
        if {name, top, bottom} <= set(table.columns)
    )
    if "grouping" not in table.columns:
        return table
    # Exact counts of an intersection's cells would place a withheld user in one of its columns.
    about = pl.col("grouping").is_in(crossed) & (pl.col("group") != POOLED)
    nearest = ((pl.col("users") / _COUNT_STEP).round().clip(1) * _COUNT_STEP).cast(pl.Int64)
    return table.with_columns(about=about, users=pl.when(about).then(nearest).otherwise("users"))


def _to_step(name: str, least: pl.Expr) -> pl.Expr:
    """To the next step of 1, 2 or 5 times a power of ten. Intervals only widen."""
    power = 10.0 ** least.clip(1e-12).log10().floor()
    step = power * pl.when(least <= 2 * power).then(2).when(least <= 5 * power).then(5).otherwise(
        10
    )
    steps = pl.col(name) / step
    whole = steps.floor() if "_low" in name else steps.ceil() if "_high" in name else steps.round()
    return (whole * step).round(12).alias(name)
