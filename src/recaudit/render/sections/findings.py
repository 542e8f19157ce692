"""Every group's finding, on every metric."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.findings.report import Report
from recaudit.render import footnotes, theme, views
from recaudit.render.chart import (
    GROUP,
    P_VALUES,
    USERS,
    Chart,
    Field,
    Footnote,
    estimate,
    label_width,
    looks,
    once,
    rows,
    single,
)
from recaudit.render.sections.base import Section
from recaudit.render.sections.gaps import heat_map
from recaudit.render.views import COMPARED

_VERDICT = Field("verdict", "Verdict")


def _rows(report: Report) -> pl.DataFrame:
    labels = {name: facts["label"] for name, facts in report.metrics.items()}
    table = report["findings"].filter(pl.col("metric").is_in(list(labels)))
    table = views.with_drawn_ends(table, "relative_gap", "metric", "k")
    row_label = views.by_group(table, report, across_metrics=True)["label"]
    return views.by_group(table, report).with_columns(
        compared=COMPARED,
        name=pl.col("grouping") + ": " + pl.col("label"),
        label=row_label,  # the heat map's rows span the metrics
        model=pl.col("metric").replace_strict(labels),  # the heat map's columns
        order=pl.col("metric").replace_strict({name: at for at, name in enumerate(labels)}),
    )


def _footnotes(report: Report) -> list[Footnote]:
    checks = Footnote(footnotes.on_checks(report), "p_checked")
    return [
        *footnotes.on_metrics(report),
        *footnotes.on_verdicts(report),
        checks,
        footnotes.ON_CUTS,
    ]


def _relative(base: alt.Chart, view: pl.DataFrame) -> Any:
    marks = base.encode(y=rows("name", axis=alt.Axis(labelExpr=theme.shortened(characters=44))))
    style = looks("verdict", theme.VERDICTS, ["worse", "better", "equivalent", "inconclusive"])
    axis = alt.Axis(title="{score}, against all other users", format="+.0%")
    layers = [
        marks.mark_rule(strokeWidth=1.8).encode(
            alt.X("drawn_low:Q", axis=axis), x2="drawn_high:Q", color=style["color"]
        ),
        marks.mark_point(size=90).encode(x="relative_gap:Q", **style),
        once(base, "gap").mark_rule(color=theme.INK, strokeWidth=0.7).encode(x=alt.datum(0)),
    ]
    return single(layers, gutter=label_width(view["name"], 44), width=620, height=alt.Step(24))


FINDINGS = Chart(
    "findings",
    "Each group against all other users{under}: {score}, {dataset}",
    "The gap as a share of the other users' mean, with its 95% interval.",
    _rows,
    ("metric", "k"),
    (
        Field("grouping", "Grouping"),
        GROUP,
        USERS,
        _VERDICT,
        *estimate("relative_gap", "Relative gap", "+.1%"),
        *P_VALUES,
        Field("held_out", "Held-out items a user", ".1f"),
        Field("no_list", "Users with no list", ",d"),
        Field("withheld", "Verdict withheld for"),
        Field("worse_under", "Fares worse under"),
    ),
    _relative,
    empty="No group here is large enough to compare.",
    only="compared",
    folder="groups",
    own_footnotes=_footnotes,
)
EVERY_METRIC = Chart(
    "metrics",
    "Every group on every metric{at}{under}, {dataset}",
    "Each cell is the group's mean minus the other users'. Whether up is worse depends on the "
    "metric; the colour and sign say which.",
    _rows,
    ("k",),
    (GROUP, USERS, Field("model", "Metric"), _VERDICT, *estimate("gap", "Gap", "+.4f"), *P_VALUES),
    heat_map,
)
SECTION = Section(
    "Every group",
    """
    {% if report.has_groups %}
    {% if report.has_lists %}
    <p class="intro">Some of each user's choices were <em>held out</em> from the models. A list
    scores by how near its top they come.</p>
    {% endif %}
    {{ figure("findings") }}
    {% if report.metrics | length > 1 %}
    {{ figure("metrics") }}
    <details><summary>What each metric means</summary>
      {% for footnote in on_metrics(report) %}<p class="note">{{ footnote.text }}</p>{% endfor %}
    </details>
    {% endif %}
    {% endif %}
    {% if report.outline.leading.further %}<h3>Also {{ report.behind }}, in full</h3>{% endif %}
    {% for entry in report.outline.leading.further %}{{ card(entry) }}{% endfor %}
    {% for topic in report.outline.topics if topic.further and not topic.has_section %}
    <h3>{{ topic.title }}, continued</h3>{{ bullets(topic.further[:60]) }}
    {% endfor %}
    """,
    (FINDINGS, EVERY_METRIC),
    helpers={"on_metrics": footnotes.on_metrics},
)
