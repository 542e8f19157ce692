"""How each model trained."""

from collections.abc import Iterable
from typing import Any

import altair as alt
import polars as pl

from recaudit.findings.grid import Grid, grid
from recaudit.findings.report import Report
from recaudit.findings.wording import number
from recaudit.render import theme, views
from recaudit.render.chart import (
    MODEL,
    Chart,
    Field,
    once,
    panels,
)
from recaudit.render.sections.base import Section, always
from recaudit.render.views import MARKED

_POINTS = 80  # to a curve


def _curves(report: Report) -> pl.DataFrame:
    run, epoch = ["model", "run"], pl.col("epoch")
    models = report["overall"].select("model", "flagged").unique(maintain_order=True)
    health = report["health"].select(
        "model", "seed", "best_epoch", "pop_valid_ndcg", run=pl.int_range(pl.len()).over("model")
    )
    best, last = epoch == pl.col("best_epoch"), epoch == epoch.max().over(run)
    sampled = (pl.int_range(pl.len()) % (pl.len() // _POINTS + 1) == 0).over(run)
    curves = report["training"].drop_nulls(["loss", "valid_ndcg"]).join(health, run)
    table = curves.sort(*run, "epoch").filter(sampled | best | last).with_columns(kept=best)
    return views.by_model(models.join(table, "model", maintain_order="left_right"))


def span(values: Iterable[float], format: str) -> str:
    """'0.031 to 0.045', or one number if both ends read the same."""
    ordered = sorted(values)
    low, high = (number(value, format) for value in (ordered[0], ordered[-1]))
    return low if low == high else f"{low} to {high}"


def _runs(report: Report) -> Grid:
    """One row for each trained model. Its numbers span the seeds."""
    records = report.scope.records

    def spanned(column: str, format: str, iterative: bool = False) -> Any:
        rows = (
            report["health"].filter(pl.col("stopped") != "closed form")
            if iterative
            else report["health"]
        )
        return lambda row: (
            span(found, format)
            if len(found := rows.filter(model=row["name"])[column].drop_nulls())
            else None
        )

    models = (
        report["overall"].unique("model", maintain_order=True).with_columns(MARKED, name="model")
    )
    return grid(
        models.filter(pl.col("name").is_in(_trained(report))).to_dicts(),
        {"Model": "model", "Family": "family", "Health": "health"},
        {
            "Epochs": spanned("epochs", "d", iterative=True),
            "Epoch kept": spanned("best_epoch", "d", iterative=True),
            "Validation NDCG@10": spanned("valid_ndcg", f".{views.digits(report)}f"),
            "Seconds": lambda row: span([run.seconds for run in records[row["name"]]], ",.1f"),
        },
        {"Device": lambda row: ", ".join(sorted({run.device for run in records[row["name"]]}))},
    )


def _trained(report: Report) -> list[str]:
    return [name for name, role in report.setup.roles.items() if role.trained]


def _training(base: alt.Chart, view: pl.DataFrame) -> Any:
    marks = base.encode(
        alt.X(
            "epoch:Q",
            title="Epoch",
            scale=alt.Scale(nice=False),
            axis=alt.Axis(format="d", tickMinStep=1),
        ),
        alt.Y("valid_ndcg:Q", title="Validation NDCG@10"),
    )
    layers = [
        marks.mark_line(color=theme.BLUE, strokeWidth=1.2, opacity=0.7).encode(detail="run:N"),
        marks.transform_filter("datum.kept").mark_point(color=theme.INK, size=30),
        once(base, "pop_valid_ndcg").mark_rule(strokeDash=[3, 3]).encode(y="pop_valid_ndcg:Q"),
    ]
    chart = panels(layers, "model", columns=4, gutter=50, height=130)
    return chart.resolve_scale(x="independent")


TRAINING = Chart(
    "training",
    "Training curves, {dataset}",
    "One line for each seed, with a dot at the epoch that was kept. The dashed line is Pop. "
    "Models fitted in one step and supplied lists have no curve.",
    _curves,
    (),
    (
        MODEL,
        Field("seed", "Seed", "d"),
        Field("epoch", "Epoch", "d"),
        Field("loss", "Loss", ".4r"),
        Field("valid_ndcg", "Validation NDCG@10", ".4f"),
    ),
    _training,
    empty="No model here was trained in epochs.",
    folder="accuracy",
)
SECTION = Section(
    "Training",
    """
    <p class="intro">The audit of a half-trained model says little about the model. A run is marked
    † if a paired test does not show it to beat Pop, which gives everyone the most popular items, or
    if it was still improving when it ran out of epochs. Ranges are over seeds.</p>
    {% if report["training"]["loss"].count() %}{{ figure("training") }}{% endif %}
    {{ table(runs(report)) }}
    """,
    (TRAINING,),
    applies=lambda report: bool(_trained(report)),
    is_folded=always,
    helpers={"runs": _runs},
)
