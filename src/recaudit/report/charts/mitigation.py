"""What each mitigation gains in the gap, against what it costs overall."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.report.charts import theme
from recaudit.report.charts.chart import (
    GROUP,
    MODEL,
    Chart,
    Field,
    estimate,
    label_width,
    looks,
    single,
)

_OUTCOMES = {
    "narrowed": theme.VERDICTS["better"],
    "levelling down": theme.Look("#e69f00", "diamond"),
    "reversed": theme.Look("#cc79a7", "square"),
    "widened": theme.VERDICTS["worse"],
    "no clear change": theme.VERDICTS["inconclusive"],
}


def _tradeoff(base: alt.Chart, view: pl.DataFrame) -> Any:
    scale, title = alt.Scale(zero=True, padding=20), "Change in NDCG over all users"
    x = alt.X("overall_change:Q", title=title, scale=scale)
    y = alt.Y("gap_change:Q", title="Change in the gap (up is narrower)", scale=scale)
    edge = alt.value({"expr": "width + 14"})
    origin = alt.Chart(base.data).transform_aggregate(n="count()").transform_calculate(zero="0")
    layers = [
        origin.mark_rule(strokeDash=[3, 3]).encode(x="zero:Q"),
        origin.mark_rule(strokeDash=[3, 3]).encode(y="zero:Q"),
        base.mark_rule(color=theme.FAINT, strokeWidth=0.6).encode(
            x=x, y=y, x2=edge, y2="label_y:Q"
        ),
        base.mark_rule().encode(x="overall_change_low:Q", x2="overall_change_high:Q", y=y),
        base.mark_rule().encode(x=x, y="gap_change_low:Q", y2="gap_change_high:Q"),
        base.mark_point(size=120).encode(x=x, y=y, **looks("outcome", _OUTCOMES, view["outcome"])),
        base.transform_calculate(name=theme.shortened("datum.model"))
        .mark_text(align="left", dx=3, fontSize=12)
        .encode(x=edge, y="label_y:Q", text="name:N"),
    ]
    return single(layers, gutter=label_width(view["model"]) + 60, width=640, height=380)


TRADEOFF = Chart(
    "mitigation",
    "What each mitigation gains and costs, {dataset}",
    "Each point is a variant minus its plain model, with 95% intervals, for the group that the "
    "plain model served worst. Up narrows that group's gap; left costs accuracy.",
    "mitigation",
    ("dataset",),
    (
        MODEL,
        GROUP,
        Field("outcome", "Outcome"),
        *estimate("gap_change", "Change in the gap"),
        *estimate("overall_change", "Change overall"),
    ),
    _tradeoff,
    empty="No group here is large enough to judge a mitigation by.",
)
