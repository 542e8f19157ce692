"""Charts of each group's results: verdicts, gaps and means."""

from dataclasses import replace
from typing import Any

import altair as alt
import polars as pl

from recaudit.findings.report import Report
from recaudit.render import footnotes, theme, views
from recaudit.render.chart import (
    GROUP,
    MODEL,
    P_VALUES,
    USERS,
    Chart,
    Field,
    Footnote,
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
from recaudit.render.sections.base import Section, outside_research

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
    shown = [*view.filter("compared")["verdict"].unique()]
    if view["adjusted_gap"].count():
        shown.append(_ADJUSTED)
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


def _on_verdicts(report: Report) -> list[Footnote]:
    corrected = f"Each p is corrected {views.correction(report)}."
    if len(report.models) > 1:
        corrected += " Two verdicts that differ are no sign that two models do."
    return [
        *footnotes.on_verdicts(report),
        Footnote(corrected, "p_unchecked"),
        Footnote(footnotes.on_checks(report), "p_checked"),
    ]


_ON_ADJUSTED = Footnote(
    "Adjusted gap: the gap between users who are alike in their number of held-out items, the size "
    "of their history and how popular its items are. It may explain a gap, but does not excuse it.",
    "adjusted_gap",
)
VERDICTS = Chart(
    "verdicts",
    "Gap and verdict by {grouping}: {score}, {dataset}",
    "Each cell is a group's mean minus the mean of all other users with a known value.",
    views.groups,
    _BY,
    (GROUP, USERS, MODEL, _VERDICT, *_GAP, *P_VALUES,
     Field("withheld", "Verdict withheld for"),
     Field("held_out_gap", "Due to held-out counts", "+.4f"),
     Field("detectable_gap", "Smallest detectable gap", ".4f")),
    heat_map,
    own_footnotes=_on_verdicts,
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
    "Gaps by {grouping}: {score}, {dataset}",
    "The gap to all other users, with its 95% interval. Intervals are not corrected for the many "
    "comparisons, and verdicts are.",
    views.groups,
    _BY,
    (GROUP, USERS, MODEL, _VERDICT, *_GAP, *estimate("adjusted_gap", "Adjusted gap", "+.4f")),
    _gaps,
    empty="No group here is large enough to compare.",
    only="compared",
    own_footnotes=lambda _: [_ON_ADJUSTED],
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
    """{% if report.has_groups %}
    {{ figure("verdicts") }}{{ figure("gaps") }}{{ figure("means") }}
    {% endif %}""",
    (VERDICTS, GAPS, MEANS, OVERVIEW),
    applies=lambda report: report.has_lists,
    is_folded=outside_research,
)
