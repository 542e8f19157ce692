"""Would more of a group's data help it?"""

from typing import Any

import altair as alt
import polars as pl

from recaudit.findings.report import Report
from recaudit.render import theme, views
from recaudit.render.chart import GROUP, Chart, Field, estimate, single
from recaudit.render.sections.base import Section

_COLOURS = [theme.VERMILLION, theme.BLUE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", theme.MUTED]


def _rows(report: Report) -> pl.DataFrame:
    table = (
        report["representation"]
        .filter(pl.col("_kind") != "unknown", metric=report.leading)
        .drop_nulls("mean_low")
    )
    is_focus = pl.col("group") == pl.col("share_of")
    return views.by_group(table, report).with_columns(
        rank=pl.when(is_focus).then(0).otherwise(pl.col("rank") + 1)
    )


def _curves(base: alt.Chart, view: pl.DataFrame) -> Any:
    marks = base.encode(
        alt.X(
            "share:Q",
            title=f"Share of the training rows from {view['share_of'].first()!s}",
            axis=alt.Axis(format=".0%"),
        ),
        color=alt.Color("label:N", scale=alt.Scale(range=_COLOURS), title=None),
    )
    layers = [
        marks.mark_area(opacity=0.12).encode(
            alt.Y("mean_low:Q", title="Item NDCG", scale=alt.Scale(zero=False)), y2="mean_high:Q"
        ),
        marks.mark_line().encode(y="mean:Q"),
        marks.mark_point().encode(y="mean:Q"),
        base.transform_filter("datum.actual").mark_rule(strokeDash=[3, 3]).encode(x="share:Q"),
    ]
    return single(layers, gutter=60, width=560, height=280)


CURVES = Chart(
    "representation",
    "Each group's score under {model} as one group's share of the data grows, {dataset}",
    "Every model is fitted on the same number of rows. Bands are 95% intervals, "
    "and the dashed line is today's share.",
    _rows,
    ("model",),
    (
        GROUP,
        Field("share", "Share", ".0%"),
        *estimate("mean", "Item NDCG"),
        *estimate("gap", "Gap", "+.4f"),
    ),
    _curves,
    folder="groups",
    most_groups=len(_COLOURS),
)
SECTION = Section(
    "Would more data help?",
    """
    <p class="intro">{{ report["representation"]["model"][0] }} was fitted again as one group's
    share of the training rows changed. Every user was then served from their own history.</p>
    <p><strong>{{ report.outline.representation }}</strong></p>
    {{ figure("representation") }}
    """,
    (CURVES,),
    applies=lambda report: report.has("representation"),
)
