"""The record of each user's rows: how many were read, merged or dropped, and why."""

import polars as pl

SCHEMA = pl.Schema(
    {"user_id": pl.String(), "stage": pl.String(), "reason": pl.String(), "rows": pl.Int64()}
)


def entries(
    rows: pl.DataFrame, stage: str, reason: str, count: pl.Expr | None = None
) -> pl.DataFrame:
    """One entry for each user in `rows`, counting the user's rows unless `count` is given."""
    return (
        rows.group_by("user_id")
        .agg(rows=pl.len() if count is None else count)
        .select("user_id", stage=pl.lit(stage), reason=pl.lit(reason), rows="rows")
        .cast(SCHEMA)
        .sort("user_id")
    )


def unowned(rows: int, stage: str, reason: str) -> pl.DataFrame:
    """An entry for rows that belong to no known user."""
    return pl.DataFrame([(None, stage, reason, rows)] * (rows > 0), SCHEMA, orient="row")
