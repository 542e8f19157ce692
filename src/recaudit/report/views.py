"""The rows that charts draw: the summary tables, with labels and display order added."""

from collections.abc import Callable

import polars as pl

from recaudit.group_names import ALL
from recaudit.report import glossary
from recaudit.report.results import COMPARED, MARKED, MEASURABLE, METRICS, Results

_CHOICE = ["dataset", "metric", "k", "grouping"]
_POINTS = 80  # to a training curve
_LABEL_ROWS = 22  # model names that fit beside the accuracy-disparity plot before it grows


def _first_seen(*columns: str) -> pl.Expr:
    """Number the distinct values of `columns` in the order that they come: display order."""
    return pl.col("row").min().over("dataset", *columns).rank("dense")


def _by_model(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_row_index("row").with_columns(MARKED, order=_first_seen("model")).drop("row")


def _by_group(table: pl.DataFrame) -> pl.DataFrame:
    users = pl.col("users").replace_strict(
        {n: f"{n:,}" for n in table["users"].unique()}, return_dtype=pl.String
    )
    # SVG has no way to write control characters.
    name = pl.col("group").str.replace_all(r"\p{Cc}", " ")
    return table.with_row_index("row").with_columns(
        label=pl.format("{} (n = {})", name, users), position=_first_seen("grouping", "group")
    )


def _digits(results: Results) -> pl.Expr:
    return pl.col("dataset").replace_strict({d: results.of(d).digits for d in results.datasets})


def _overall(results: Results) -> pl.DataFrame:
    return _by_model(results["overall"]).with_columns(
        measure=pl.format("{}@{}", pl.col("metric").replace(METRICS), "k"),
        position=pl.col("metric").replace_strict({m: i for i, m in enumerate(METRICS)}),
        digits=_digits(results),
    )


def _groups(results: Results) -> pl.DataFrame:
    run = ["dataset", "model", "metric", "k"]
    overall = results["overall"].select(*run, overall="mean")
    table = results["groups"].join(overall, on=run, maintain_order="left")
    return _by_group(_by_model(table)).with_columns(digits=_digits(results), compared=COMPARED)


def _disparity(results: Results) -> pl.DataFrame:
    run = ["dataset", "model", "metric", "k"]
    table = _by_model(
        results["disparity"].join(
            results["overall"].select(*run, "mean"), on=run, maintain_order="left"
        )
    ).filter(MEASURABLE)
    plot = [*_CHOICE, "measure"]
    top = pl.max_horizontal("value", "random_high").max()
    step = pl.when(top > 0).then(top).otherwise(1) / pl.max_horizontal(pl.len(), _LABEL_ROWS)
    # Each name sits level with its point, or is pushed up clear of the name below it, and then
    # down again as far as is needed to leave room for the names above.
    ladder = pl.int_range(pl.len()) * pl.col("step")
    ceiling = (pl.max_horizontal(pl.len(), _LABEL_ROWS) - pl.len() + 1) * pl.col("step")
    label_y = pl.min_horizontal((pl.col("value") - ladder).cum_max(), ceiling) + ladder
    return (
        table.with_columns(step=step.over(plot))
        .sort("value", maintain_order=True)
        .with_columns(
            label_y=label_y.over(plot),
            measure=pl.col("measure").replace(glossary.names(glossary.MEASURES)),
        )
        .sort("order", maintain_order=True)
    )


def _profiles(results: Results) -> pl.DataFrame:
    table = _by_group(results["profiles"].filter(pl.col("grouping") != ALL))
    return table.with_columns(
        share=pl.col("users") / pl.col("users").sum().over("dataset", "grouping")
    )


def _notions(results: Results) -> pl.DataFrame:
    table = _by_group(_by_model(results["notions"].drop_nulls("value")))
    return table.with_columns(measure=pl.col("notion").replace(glossary.names(glossary.NOTIONS)))


def _popularity(results: Results) -> pl.DataFrame:
    table = _by_group(_by_model(results["popularity"].filter(pl.col("grouping") != ALL)))
    history = {"mean_popularity": pl.col("history_popularity")}
    return pl.concat(
        table.with_columns(
            measure=pl.lit(term.name),
            value=column,
            history=history.get(column, pl.lit(None, pl.Float64)),
        )
        for column, term in glossary.POPULARITY.items()
    )


def _training(results: Results) -> pl.DataFrame:
    run = ["dataset", "model", "seed"]
    models = results["overall"].select("dataset", "model", "flagged").unique(maintain_order=True)
    health = results["health"].select(*run, "best_epoch", "pop_valid_ndcg")
    epoch = pl.col("epoch")
    best, last = epoch == pl.col("best_epoch"), epoch == epoch.max().over(run)
    sampled = (pl.int_range(pl.len()) % (pl.len() // _POINTS + 1) == 0).over(run)
    curves = results["training"].drop_nulls(["loss", "valid_ndcg"]).join(health, on=run)
    table = curves.sort(*run, "epoch").filter(sampled | best | last).with_columns(kept=best)
    return _by_model(models.join(table, on=["dataset", "model"], maintain_order="left_right"))


def _mitigation(results: Results) -> pl.DataFrame:
    """Each variant's judged group with the lowest plain gap, and the change over all users."""
    table, variant = results["mitigation"], ["dataset", "model"]
    overall = table.filter(pl.col("outcome").is_null(), group=ALL).select(
        *variant, **{f"overall_change{end}": f"mean_change{end}" for end in ("", "_low", "_high")}
    )
    judged = table.filter(pl.col("outcome") != "too few")
    worst = judged.filter(pl.col("plain_gap").rank("ordinal").over(variant) == 1)
    table = worst.join(overall, on=variant, maintain_order="left")
    table = _by_model(table.with_columns(flagged=pl.col("flagged") | pl.col("plain_flagged")))
    # Names are spread evenly down the plot's edge, in the order of their points.
    low, high = pl.col("gap_change_low").min(), pl.col("gap_change_high").max()
    place = (pl.col("gap_change").rank("ordinal") - 0.5) / pl.len()
    return table.with_columns(label_y=(low + place * (high - low)).over("dataset"))


VIEWS: dict[str, Callable[[Results], pl.DataFrame]] = {
    "overall": _overall,
    "groups": _groups,
    "disparity": _disparity,
    "profiles": _profiles,
    "notions": _notions,
    "popularity": _popularity,
    "training": _training,
    "mitigation": _mitigation,
}
