"""Charts of whole models: accuracy, its trade against disparity, and training."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.report import glossary
from recaudit.report.charts import theme
from recaudit.report.charts.chart import (
    MODEL,
    USERS,
    Chart,
    Field,
    estimate,
    label_width,
    looks,
    model_count,
    once,
    panels,
    rows,
    score_axis,
    single,
)

_FAMILY = Field("family", "Family")
_NOISE = "random labels"


def _overall(base: alt.Chart, view: pl.DataFrame) -> Any:
    marks = base.encode(y=rows("model")).transform_calculate(
        text="format(datum.mean, '.' + datum.digits + 'f')", end="max(datum.mean, datum.mean_high)"
    )
    style = looks("family", theme.FAMILIES, view["family"])
    # The padding leaves room for the numbers.
    scale = alt.Scale(zero=True, nice=False, range=[0, {"expr": "child_width - 40"}])
    layers = [
        marks.mark_bar(height=14, opacity=0.22).encode(
            alt.X("mean:Q", scale=scale, title=None, axis=alt.Axis(tickCount=3)),
            color=style["color"],
        ),
        marks.mark_rule(color=theme.INK).encode(x="mean_low:Q", x2="mean_high:Q"),
        marks.mark_point(size=45).encode(x="mean:Q", **style),
        marks.mark_text(align="left", dx=6).encode(x="end:Q", text="text:N"),
    ]
    chart = panels(layers, "measure", columns=5, gutter=label_width(view["model"]), width=160)
    return chart.resolve_scale(x="independent")


def _tradeoff(base: alt.Chart, view: pl.DataFrame) -> Any:
    table = theme.FAMILIES | {_NOISE: theme.Look(theme.FAINT, "stroke")}
    shown = [*view["family"].unique(), _NOISE]
    x = alt.X("mean:Q", axis=score_axis("Overall"), scale=alt.Scale(zero=False, padding=16))
    marks = base.encode(x=x)
    noise = marks.transform_calculate(kind=f"'{_NOISE}'")
    edge = alt.value({"expr": "width + 14"})
    title: Any = {"expr": "'Disparity: ' + measure"}
    layers = [
        noise.mark_rule(strokeWidth=7, color="#dfe4ea").encode(
            alt.Y("random_low:Q", axis=alt.Axis(title=title, format="~g")), y2="random_high:Q"
        ),
        noise.mark_point(size=150, stroke=theme.MUTED, strokeWidth=1.5).encode(
            y="random:Q", **looks("kind", table, shown)
        ),
        marks.mark_rule(color=theme.FAINT, strokeWidth=0.6).encode(
            y="value:Q", x2=edge, y2="label_y:Q"
        ),
        marks.mark_point(size=100, stroke="white", strokeWidth=0.7).encode(
            y="value:Q", **looks("family", table, shown)
        ),
        base.transform_calculate(name=theme.shortened("datum.model"))
        .mark_text(align="left", dx=3, fontSize=12)
        .encode(x=edge, y="label_y:Q", text="name:N"),
    ]
    height = max(380, 18 * model_count(view))
    return single(layers, gutter=label_width(view["model"]) + 60, width=720, height=height)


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
        marks.mark_line(color=theme.BLUE, strokeWidth=1.2, opacity=0.7).encode(detail="seed:N"),
        marks.transform_filter("datum.kept").mark_point(color=theme.INK, size=30),
        once(base, "pop_valid_ndcg").mark_rule(strokeDash=[3, 3]).encode(y="pop_valid_ndcg:Q"),
    ]
    chart = panels(layers, "model", columns=4, gutter=50, height=130)
    return chart.resolve_scale(x="independent")


OVERALL = Chart(
    "overall",
    "Accuracy over all users at k = {k}, {dataset}",
    "Each model's mean with its 95% interval.",
    "overall",
    ("dataset", "k"),
    (MODEL, _FAMILY, Field("measure", "Metric"), USERS, *estimate("mean", "Mean")),
    _overall,
)
TRADEOFF = Chart(
    "tradeoff",
    "Accuracy against disparity by {grouping}: {score}, {dataset}",
    "The grey bar in line with each model is the middle 95% of what shuffled group labels give "
    "it, and the dash their mean. Inside its bar, a model cannot be told from chance. Groups too "
    "small to judge are left out.",
    "disparity",
    ("dataset", "metric", "k", "grouping", "measure"),
    (
        MODEL,
        _FAMILY,
        Field("mean", "Overall mean", ".4f"),
        Field("value", "Disparity", ".3r"),
        *estimate("random", "Random labels", ".3r"),
        Field("groups", "Groups used", "d"),
    ),
    _tradeoff,
    empty="This grouping has fewer than two groups large enough to compare.",
    measures=glossary.MEASURES,
)
TRAINING = Chart(
    "training",
    "Training curves, {dataset}",
    "One line for each seed, with a dot at the epoch that was kept. The dashed line is Pop. "
    "Models fitted in one step and supplied lists have no curve.",
    "training",
    ("dataset",),
    (
        MODEL,
        Field("seed", "Seed", "d"),
        Field("epoch", "Epoch", "d"),
        Field("loss", "Loss", ".4r"),
        Field("valid_ndcg", "Validation NDCG@10", ".4f"),
    ),
    _training,
    empty="No model here was trained in epochs.",
)
