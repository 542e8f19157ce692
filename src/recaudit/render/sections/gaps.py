"""Charts of each group's results: verdicts, gaps and means."""

from dataclasses import replace
from typing import Any

import altair as alt
import polars as pl

from recaudit.render import theme, views
from recaudit.render.chart import (
    GROUP,
    MODEL,
    USERS,
    Chart,
    Field,
    estimate,
    label_width,
    looks,
    once,
    ordered,
    panels,
    rows,
    score_axis,
    signed,
    single,
)
from recaudit.render.sections.base import Section

_BY = ("metric", "k", "grouping")
_VERDICT = Field("verdict", "Verdict")
_GAP = estimate("gap", "Gap", "+.4f")
_CELL = 60  # pixels that a sign and a gap need
_WIDEST = 860
_ADJUSTED = "adjusted gap"


def heat_map(base: alt.Chart, view: pl.DataFrame) -> Any:
    models = view["model"].n_unique()
    # Where cells get too narrow, they drop their numbers and the models' names turn.
    cell = f"width / {models}"
    level = f"{cell} >= {label_width(view['model']) - 8}"
    top: dict[str, Any] = {
        "labelAlign": {"expr": f"{level} ? 'center' : 'left'"},
        "labelAngle": {"expr": f"{level} ? 0 : {cell} >= {_CELL} ? 320 : 270"},
        "labelOverlap": False,
        "orient": "top",
    }
    # A row's key is "position:label", or ":grouping" for the heading above a grouping's rows.
    side: dict[str, Any] = {
        "labelExpr": theme.shortened("slice(datum.value, indexof(datum.value, ':') + 1)"),
        "labelFontWeight": {"expr": "indexof(datum.value, ':') ? 'normal' : 'bold'"},
    }
    y = rows("key", axis=alt.Axis(**side))
    cells = base.transform_calculate(key="datum.position + ':' + datum.label").encode(
        alt.X("model:N", sort=ordered("model"), title=None, axis=alt.Axis(**top)), y
    )
    headings = (
        alt.Chart(base.data)
        .transform_aggregate(first="min(position)", groupby=["grouping"])
        .transform_calculate(key="':' + datum.grouping", position="datum.first - 0.5")
    )
    shown = {name: look for name, look in theme.VERDICTS.items() if name in view["verdict"]}
    signs = {name: look.sign for name, look in shown.items()}
    legend = alt.Legend(
        labelExpr=f"{signs}[datum.value] + ' ' + datum.value",
        symbolSize=160,
        symbolStrokeColor=theme.FAINT,
        symbolStrokeWidth=0.5,
        symbolType="square",
    )
    fills = alt.Scale(domain=list(shown), range=[look.fill for look in shown.values()])
    number = f"' ' + {signed('datum.gap')}"
    words = f"{signs}[datum.verdict] + (datum.compared && {cell} >= {_CELL} ? {number} : '')"
    ink = f"datum.verdict === 'worse' || datum.verdict === 'better' ? 'white' : '{theme.INK}'"
    layers = [
        cells.mark_rect(stroke="white", strokeWidth=2).encode(
            alt.Fill("verdict:N", scale=fills, title=None, legend=legend)
        ),
        cells.mark_text().encode(text=alt.value({"expr": words}), color=alt.value({"expr": ink})),
        headings.mark_text(text="", aria=False).encode(y),
    ]
    width = models * max(_CELL + 4, min(_WIDEST // models, 130))
    gutter = label_width(pl.concat([view["label"], view["grouping"]]))
    narrowest = 18 * models
    return single(layers, gutter=gutter, width=width, height=alt.Step(24), narrowest=narrowest)


def _gaps(base: alt.Chart, view: pl.DataFrame) -> Any:
    raw = base.encode(y=rows("model"))
    adjusted = raw.transform_calculate(kind=f"'{_ADJUSTED}'")
    table = theme.VERDICTS | {_ADJUSTED: theme.Look("#98a3af", "diamond")}
    shown = [name for name in table if name not in ("too few", "not compared")]
    raw_looks, adjusted_looks = looks("verdict", table, shown), looks("kind", table, shown)
    axis = score_axis("Gap in")
    layers = [
        raw.mark_rule(yOffset=-4, strokeWidth=1.6).encode(
            alt.X("gap_low:Q", axis=axis), x2="gap_high:Q", color=raw_looks["color"]
        ),
        raw.mark_point(yOffset=-4, size=75).encode(x="gap:Q", **raw_looks),
        adjusted.mark_rule(yOffset=4).encode(
            x="adjusted_gap_low:Q", x2="adjusted_gap_high:Q", color=adjusted_looks["color"]
        ),
        adjusted.mark_point(yOffset=4, size=45).encode(x="adjusted_gap:Q", **adjusted_looks),
        once(base, "gap").mark_rule(color=theme.INK, strokeWidth=0.7).encode(x=alt.datum(0)),
    ]
    return panels(
        layers, "label", columns=4, gutter=label_width(view["model"]), height=alt.Step(26)
    )


def _means(base: alt.Chart, view: pl.DataFrame) -> Any:
    marks = base.encode(y=rows("label"))
    style = looks("verdict", theme.VERDICTS, view["verdict"].unique())
    layers = [
        marks.mark_rule(strokeWidth=1.6).encode(
            alt.X("mean_low:Q", axis=score_axis("Mean"), scale=alt.Scale(zero=False)),
            x2="mean_high:Q",
            color=style["color"],
        ),
        marks.mark_point().encode(x="mean:Q", **style),
        once(base, "overall").mark_rule(strokeDash=[3, 3]).encode(x="overall:Q"),
    ]
    return panels(layers, "model", columns=5, gutter=label_width(view["label"]), width=160)


VERDICTS = Chart(
    "verdicts",
    "Gap and verdict by {grouping}: {score}, {dataset}",
    "Each cell is a group's mean minus the mean of all other users with a known value. Worse and "
    "better are significant after correcting for every model and group tested. Two verdicts that "
    "differ are no sign that two models do: the findings test that.",
    views.groups,
    _BY,
    (GROUP, USERS, MODEL, _VERDICT, *_GAP, Field("p_adjusted", "Corrected p", ".4f"),
     Field("held_out_gap", "Due to held-out counts", "+.4f"),
     Field("detectable_gap", "Smallest detectable gap", ".4f")),
    heat_map,
)  # fmt: skip
OVERVIEW = replace(
    VERDICTS,
    name="overview",
    title="Every group at a glance: {score}, {dataset}",
    by=_BY[:2],
    folder="groups",
)
GAPS = Chart(
    "gaps",
    "Gaps by {grouping}, raw and adjusted: {score}, {dataset}",
    "Upper mark: the gap to all other users, with its 95% interval. Lower mark: the same with "
    "held-out count, profile size and taste held fixed. Intervals are not corrected for the many "
    "comparisons, and verdicts are. Groups too small to judge are left out.",
    views.groups,
    _BY,
    (GROUP, USERS, MODEL, _VERDICT, *_GAP, *estimate("adjusted_gap", "Adjusted gap", "+.4f")),
    _gaps,
    empty="No group here is large enough to compare.",
    only="compared",
    folder="groups",
)
MEANS = Chart(
    "means",
    "{score} by {grouping}, {dataset}",
    "Each group's mean with its 95% interval. The dashed line is the mean of all users.",
    views.groups,
    _BY,
    (GROUP, USERS, MODEL, *estimate("mean", "Mean"), _VERDICT),
    _means,
    folder="groups",
)
SECTION = Section(
    "Each model",
    """
    <p class="intro">A gap is a group's mean score minus that of everyone else. The adjusted gap
    compares users who are alike in how much is held out for them, in the size of their profile, and
    in its <em>mainstreamness</em>: how popular its items are. It may explain a gap, but does not
    excuse it.</p>
    {{ figure("verdicts") }}
    <dl>
      <dt>▼ worse, ▲ better</dt>
      <dd>The gap is real, and held-out counts cannot explain it. The chance of even one false call
      among all models and groups is at most {{ "%g" % (audit.alpha * 100) }}%.</dd>
      <dt>= equivalent</dt>
      <dd>The gap's 95% interval lies within {{ "%g" % (audit.margin * 100) }}% of the other users'
      mean.</dd>
      <dt>? inconclusive</dt>
      <dd>The data show neither a gap nor its absence. The cell gives the gap as measured; its
      tooltip gives the smallest gap that could have been found.</dd>
      <dt>× too few</dt>
      <dd>The group, or the rest, has fewer than {{ audit.min_users }} users.</dd>
    </dl>
    {{ figure("gaps") }}
    {{ figure("means") }}
    """,
    (VERDICTS, GAPS, MEANS, OVERVIEW),
    applies=lambda report: report.has_lists,
)
