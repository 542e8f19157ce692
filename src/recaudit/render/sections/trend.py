"""Each group's gap over time."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.findings.report import GROUP_KEY, Report
from recaudit.render import footnotes, theme
from recaudit.render.chart import GROUP, USERS, Chart, Field, estimate, looks, once, panels
from recaudit.render.sections.base import Section

_MOST_PERIODS = 104
_ALERTS = {
    "new": theme.VERDICTS["worse"],
    "worse": theme.Look(theme.VERMILLION, "diamond"),
    "resolved": theme.VERDICTS["better"],
    "unfinished": theme.VERDICTS["too few"],
}


def _rows(report: Report) -> pl.DataFrame:
    """Groups with the latest alerts come first, and then those whose gap stands."""
    table = report["trend"].drop_nulls("relative_gap_low")
    table = table.filter(pl.col("period").rank("dense", descending=True) <= _MOST_PERIODS)
    alerted = pl.col("period").filter(pl.col("alert").is_not_null()).max().over(GROUP_KEY)
    order = table.sort(alerted, descending=True, nulls_last=True, maintain_order=True)
    order = order.select(GROUP_KEY).unique(maintain_order=True).with_row_index("rank")
    return (
        table.join(order, GROUP_KEY, maintain_order="left")
        .with_columns(
            pl.col("period").cast(pl.String),
            label=pl.when(pl.col("_kind") == "segment")
            .then("group")
            .otherwise(pl.format("{}: {}", "grouping", "group")),
            position="rank",
            alert=pl.when(~pl.col("finished")).then(pl.lit("unfinished")).otherwise("alert"),
        )
        .drop("_columns", "_values", "since")
    )


def _lines(base: alt.Chart, _: pl.DataFrame) -> Any:
    dates = alt.Axis(title=None, format="%-d %b", tickCount=4, labelOverlap=True)
    marks = base.encode(alt.X("period:T", axis=dates, scale=alt.Scale(type="utc")))
    gap = alt.Y("relative_gap:Q", axis=alt.Axis(title=None, format="+.0%", tickCount=4))
    layers = [
        marks.mark_area(color=theme.FAINT, opacity=0.35).encode(
            y="relative_gap_low:Q", y2="relative_gap_high:Q"
        ),
        once(base, "relative_gap")
        .mark_rule(color=theme.INK, strokeWidth=0.7)
        .encode(y=alt.datum(0)),
        marks.mark_line(color=theme.MUTED, strokeWidth=1.4).encode(gap),
        marks.mark_circle(color=theme.MUTED, size=14, opacity=1).encode(gap),
        marks.mark_point().encode(
            gap,
            size=alt.condition("datum.alert", alt.value(110), alt.value(0)),
            **looks("alert", _ALERTS, _ALERTS),
        ),
    ]
    # On one scale, a small group's band would flatten the other groups' lines.
    chart = panels(layers, "label", columns=3, gutter=100, width=260, height=120)
    return chart.resolve_scale(y="independent")


TREND = Chart(
    "trend",
    "Each group against all other users, period by period: {score}, {dataset}",
    "The gap as a share of the other users' mean. The band is each period's own 95% interval, "
    "which leaves out 0 now and then by chance; alerts allow for that. Each group has its "
    "own scale.",
    _rows,
    ("metric",),
    (
        Field("period", "Period"),
        Field("grouping", "Grouping"),
        GROUP,
        USERS,
        *estimate("relative_gap", "Relative gap", "+.1%"),
        Field("alert", "Alert"),
    ),
    _lines,
    empty="This metric is not followed over time.",
    folder="groups",
    own_footnotes=footnotes.on_metrics,
)
SECTION = Section(
    "Over time", '{{ figure("trend") }}', (TREND,), applies=lambda report: report.has("trend")
)
