"""Charts of whole models: accuracy, and its trade against disparity."""

from collections.abc import Iterator
from typing import Any

import altair as alt
import polars as pl

from recaudit.findings.report import Report
from recaudit.findings.wording import names_of
from recaudit.groups.groupings import group_of
from recaudit.render import glossary, theme, views
from recaudit.render.chart import (
    MODEL,
    USERS,
    Chart,
    Field,
    estimate,
    label_width,
    looks,
    panels,
    rows,
    score_axis,
    single,
)
from recaudit.render.sections.base import Section, outside_research
from recaudit.render.views import COMPARED, MEASURABLE

_FAMILY = Field("family", "Family")
_NOISE = "random labels"
_ANY_MODEL = "model"
_LABEL_ROWS = 22  # model names that fit beside the accuracy-disparity plot before it grows


def _overall_rows(report: Report) -> pl.DataFrame:
    labels = {name: facts["label"] for name, facts in report.metrics.items()}
    return views.by_model(report["overall"]).with_columns(
        measure=pl.col("metric").replace_strict(labels),
        position=pl.col("metric").replace_strict({name: at for at, name in enumerate(labels)}),
        **views.number_style(report),
    )


def _disparity_rows(report: Report) -> pl.DataFrame:
    run, plot = ["model", "metric", "k"], ["metric", "k", "grouping", "measure"]
    means = report["overall"].select(*run, "mean")
    table = views.by_model(report["disparity"].join(means, run, maintain_order="left")).filter(
        MEASURABLE
    )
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


def _overall(base: alt.Chart, view: pl.DataFrame) -> Any:
    marks = base.encode(y=rows("model")).transform_calculate(
        text="format(datum.mean, '.' + datum.digits + datum.style)",
        end="max(datum.mean, datum.mean_high)",
    )
    style = looks("family", theme.FAMILIES, view["family"])
    if view["family"].n_unique() == 1:  # a legend would tell nothing
        style = {"color": alt.value(theme.BLUE)}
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
    table = theme.FAMILIES | {_ANY_MODEL: theme.Look(theme.BLUE, "circle")}
    table[_NOISE] = theme.Look(theme.FAINT, "stroke")
    is_mixed = view["family"].n_unique() > 1
    shown = [*(view["family"].unique() if is_mixed else [_ANY_MODEL]), _NOISE]
    x = alt.X("mean:Q", axis=score_axis("Overall"), scale=alt.Scale(zero=False, padding=16))
    marks = base.encode(x=x)
    noise = marks.transform_calculate(kind=f"'{_NOISE}'")
    edge = alt.value({"expr": "width + 14"})
    layers = [
        noise.mark_rule(strokeWidth=7, color="#dfe4ea").encode(
            alt.Y("random_low:Q", axis=alt.Axis(title="Disparity: {measure}", format=".4~r")),
            y2="random_high:Q",
        ),
        noise.mark_point(size=150, stroke=theme.MUTED, strokeWidth=1.5).encode(
            y="random:Q", **looks("kind", table, shown)
        ),
        marks.mark_rule(color=theme.FAINT, strokeWidth=0.6).encode(
            y="value:Q", x2=edge, y2="label_y:Q"
        ),
        marks.transform_calculate(kind="datum.family" if is_mixed else f"'{_ANY_MODEL}'")
        .mark_point(size=100, stroke="white", strokeWidth=0.7)
        .encode(y="value:Q", **looks("kind", table, shown)),
        base.transform_calculate(name=theme.shortened("datum.model"))
        .mark_text(align="left", dx=3, fontSize=12)
        .encode(x=edge, y="label_y:Q", text="name:N"),
    ]
    height = max(380, 18 * view["model"].n_unique())
    return single(layers, gutter=label_width(view["model"]) + 60, width=720, height=height)


def _families(report: Report) -> Iterator[tuple[dict[str, Any], str]]:
    """A sentence for each choice of the selectors."""
    if not report.has("families"):
        return
    first = report["families"].row(0, named=True)
    if first["flagged"]:
        yield (
            {},
            (
                "Families are not compared, as one side has no model that trained well "
                f"({first['flagged_models']})."
            ),
        )
        return
    choices = ("metric", "k", "grouping")
    for key, every in report["families"].partition_by(choices, as_dict=True).items():
        metric, k, grouping = key
        rows, score = every.filter(COMPARED), report.score(metric, k)
        claims = [
            f"{verdict} gaps in {score} for {names_of(groups, 6)}"
            for verdict in ("larger", "smaller")
            if (groups := list(map(group_of, rows.filter(verdict=verdict).to_dicts())))
        ]
        found = ", and ".join(claims) or (
            f"neither measurably larger nor smaller gaps in {score} by {grouping}"
        )
        text = (
            "Beside the neighbourhood (CF) and matrix factorisation (MF) models "
            f"({first['other_models']}), the graph neural networks (GNN: {first['gnn_models']}) "
            f"have {found}. Remedies and models that did not train well are left out."
        )
        if rows.is_empty():
            text = f"No group by {grouping} is large enough to compare the families on."
        yield dict(zip(choices, key, strict=True)), text


OVERALL = Chart(
    "overall",
    "Every metric over all users{at}, {dataset}",
    "Each model's mean with its 95% interval.",
    _overall_rows,
    ("k",),
    (MODEL, _FAMILY, Field("measure", "Metric"), USERS, *estimate("mean", "Mean")),
    _overall,
    folder="accuracy",
)
TRADEOFF = Chart(
    "tradeoff",
    "Accuracy against disparity by {grouping}: {score}, {dataset}",
    "The grey bar in line with each model is the middle 95% of what shuffled group labels give "
    "it, and the dash their mean. Inside its bar, a model cannot be told from chance. Groups too "
    "small to judge are left out.",
    _disparity_rows,
    ("metric", "k", "grouping", "measure"),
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
    folder="accuracy",
)
SECTION = Section(
    "Accuracy and disparity",
    """
    {{ figure("overall") }}
    {% if report.models | length > 1 and report.has_groups %}
    <h3>Does a more accurate model treat groups less evenly?</h3>
    <p class="intro">Group means differ by chance alone, the more so when groups are small, so each
    model is shown beside the level that noise gives it. These are raw scores, which also follow
    each group's number of held-out items.</p>
    {{ figure("tradeoff") }}
    {% endif %}
    {% for choices, text in families(report) %}
    {% call when(choices) %}<h3>Model families</h3><p>{{ text }}</p>{% endcall %}
    {% endfor %}
    """,
    (OVERALL, TRADEOFF),
    applies=lambda report: report.has_lists,
    is_folded=outside_research,
    helpers={"families": _families},
)
