"""The trials of each search, and what they chose."""

import json
from typing import Any

import altair as alt
import polars as pl

from recaudit.findings.grid import Grid, grid
from recaudit.findings.report import Report
from recaudit.findings.wording import number
from recaudit.render import theme, views
from recaudit.render.chart import MODEL, Chart, Field, panels
from recaudit.render.sections.base import Section, always


def _settings(text: str) -> str:
    return ", ".join(
        f"{key}: {f'{value:.3g}' if isinstance(value, float) else value}"
        for key, value in json.loads(text).items()
    )


def _rows(report: Report) -> pl.DataFrame:
    table = report["trials"].with_columns(
        flagged=False, settings=pl.col("settings").map_elements(_settings, pl.String)
    )
    return views.by_model(table)


def _chosen(report: Report) -> Grid:
    search = ["model", "seed", "fold"]
    counts = {
        state: (pl.col("state") == state).sum().over(search) for state in ("pruned", "failed")
    }
    rows = report["trials"].with_columns(
        trials=pl.len().over(search), first=pl.col("objective").first().over(search), **counts
    )
    return grid(
        rows.filter("chosen").to_dicts(),
        {
            "Model": "model",
            "Seed": lambda row: (
                f"{row['seed']}, fold {row['fold']}" if row["fold"] else str(row["seed"])
            ),
        },
        {
            "Trials": "trials",
            "Pruned": "pruned",
            "Failed": "failed",
            "First trial": lambda row: number(row["first"], ".4f"),
            "Best": lambda row: number(row["objective"], ".4f"),
        },
        {
            "Chosen settings": lambda row: _settings(row["settings"]),
            "At the edge of its range": "at_edge",
        },
    )


def _trials(base: alt.Chart, view: pl.DataFrame) -> Any:
    marks = base.encode(
        alt.X("trial:Q", title="Trial", axis=alt.Axis(format="d", tickMinStep=1)),
        alt.Y("objective:Q", title="Validation NDCG@10", scale=alt.Scale(zero=False)),
    )
    layers = [
        marks.mark_point(color=theme.BLUE, size=30, opacity=0.6),
        marks.transform_filter("datum.chosen").mark_point(
            color=theme.VERMILLION, shape="diamond", size=90
        ),
    ]
    return panels(layers, "model", columns=4, gutter=50, height=130).resolve_scale(
        x="independent", y="independent"
    )


TRIALS = Chart(
    "trials",
    "Trials, {dataset}",
    "Each dot is a finished trial, and a diamond is the one chosen for a seed.",
    _rows,
    (),
    (
        MODEL,
        Field("seed", "Seed", "d"),
        Field("trial", "Trial", "d"),
        Field("state", "State"),
        Field("objective", "Validation NDCG@10", ".4f"),
        Field("settings", "Settings"),
    ),
    _trials,
)
SECTION = Section(
    "Searches",
    """
    <p class="intro">Settings were chosen on each seed's own validation rows, and only the winner
    was tested. Where a choice is at the edge of its range, a wider range may do better.</p>
    {{ table(chosen(report)) }}
    {{ figure("trials") }}
    """,
    (TRIALS,),
    applies=lambda report: report.has("trials"),
    is_folded=always,
    helpers={"chosen": _chosen},
)
