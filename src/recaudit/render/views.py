"""What the rows that charts draw have in common: labels, and the order of display."""

import polars as pl

from recaudit.render.results import COMPARED, GROUP_KEY, MARKED, Results


def _first_seen(*columns: str) -> pl.Expr:
    """Number the distinct values of `columns` in the order that they come."""
    return pl.col("row").min().over(*columns).rank("dense")


def by_model(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_row_index("row").with_columns(MARKED, order=_first_seen("model")).drop("row")


def by_group(table: pl.DataFrame, results: Results) -> pl.DataFrame:
    """A group's label gives its size, which a metric that some users lack does not change."""
    size = pl.col("users").max().over(GROUP_KEY)
    sizes = size.replace_strict(
        {n: f"{n:,}" for n in table["users"].unique()}, return_dtype=pl.String
    )
    sign = (
        pl.when("about").then(pl.lit("≈")).otherwise(pl.lit("="))
        if "about" in table.columns
        else pl.lit("=")
    )
    # SVG has no way to write control characters.
    name = pl.col("group").str.replace_all(r"\p{Cc}", " ")
    table = table.with_row_index("row").with_columns(
        label=pl.format("{} (n {} {})", name, sign, sizes),
        position=_first_seen(*GROUP_KEY),
        digits=results.digits,
    )
    return (
        table.drop("row")
        .join(results.ranks, GROUP_KEY, "left", maintain_order="left")
        .with_columns(pl.col("rank").fill_null(0))
    )


def groups(results: Results) -> pl.DataFrame:
    run = ["model", "metric", "k"]
    table = results["groups"].join(
        results["overall"].select(*run, overall="mean"), run, maintain_order="left"
    )
    return by_group(by_model(table), results).with_columns(compared=COMPARED)
