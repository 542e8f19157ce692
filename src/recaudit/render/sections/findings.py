"""Every group's finding, on every metric."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.findings.report import Report
from recaudit.render import theme, views
from recaudit.render.chart import (
    GROUP,
    USERS,
    Chart,
    Field,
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
_P = Field("p_adjusted", "Corrected p", ".2g")


def _rows(report: Report) -> pl.DataFrame:
    labels = {name: facts["label"] for name, facts in report.metrics.items()}
    table = report["findings"].filter(pl.col("metric").is_in(list(labels)))
    absent = {"held_out", "no_list", "withheld", "worse_under"} - set(
        table.columns
    )  # as for outcomes
    return views.by_group(table.with_columns(**dict.fromkeys(absent)), report).with_columns(
        compared=COMPARED,
        name=pl.col("grouping") + ": " + pl.col("label"),
        model=pl.col("metric").replace_strict(labels),  # the heat map's columns
        order=pl.col("metric").replace_strict({name: at for at, name in enumerate(labels)}),
    )


def _relative(base: alt.Chart, view: pl.DataFrame) -> Any:
    marks = base.encode(y=rows("name", axis=alt.Axis(labelExpr=theme.shortened(characters=44))))
    style = looks("verdict", theme.VERDICTS, ["worse", "better", "equivalent", "inconclusive"])
    axis = alt.Axis(title="{score}, against all other users", format="+.0%")
    layers = [
        marks.mark_rule(strokeWidth=1.8).encode(
            alt.X("relative_gap_low:Q", axis=axis), x2="relative_gap_high:Q", color=style["color"]
        ),
        marks.mark_point(size=90).encode(x="relative_gap:Q", **style),
        once(base, "gap").mark_rule(color=theme.INK, strokeWidth=0.7).encode(x=alt.datum(0)),
    ]
    return single(layers, gutter=label_width(view["name"], 44), width=620, height=alt.Step(24))


FINDINGS = Chart(
    "findings",
    "Each group against all other users under {subject}: {score}, {dataset}",
    "The gap as a share of the other users' mean, with its 95% interval. An interval may leave out "
    "0 where the verdict is inconclusive, since verdicts allow for the many groups and must pass "
    "further checks.",
    _rows,
    ("metric", "k"),
    (
        Field("grouping", "Grouping"),
        GROUP,
        USERS,
        _VERDICT,
        *estimate("relative_gap", "Relative gap", "+.1%"),
        _P,
        Field("held_out", "Held-out items a user", ".1f"),
        Field("no_list", "Users with no list", ",d"),
        Field("withheld", "Verdict withheld for"),
        Field("worse_under", "Fares worse under"),
    ),
    _relative,
    empty="No group here is large enough to compare.",
    only="compared",
    folder="groups",
)
EVERY_METRIC = Chart(
    "metrics",
    "Every group on every metric{at} under {subject}, {dataset}",
    "Each cell is the group's mean minus the other users'. Whether up is worse depends on "
    "the metric; "
    "the colour and sign say which.",
    _rows,
    ("k",),
    (GROUP, USERS, Field("model", "Metric"), _VERDICT, *estimate("gap", "Gap", "+.4f"), _P),
    heat_map,
)
SECTION = Section(
    "Every group",
    """
    <p class="intro">{% if report.has_lists %}Some of each user's choices were <em>held out</em>
    from
    the models, and a list scores by how near its top they come. Users with more held-out items get
    other scores whatever the lists, so a verdict on accuracy must also hold for item NDCG, which is
    free of that.{% else %}Each measure is compared between a group and all other users.{% endif
    %}</p>
    <dl>{% for facts in report.metrics.values() %}
      <dt>{{ facts.label }}</dt><dd>{{ facts.reading }} {{ "Higher" if facts.higher_is_better else
      "Lower" }} is better.</dd>
    {% endfor %}</dl>
    {{ figure("findings") }}
    {% if report.metrics | length > 1 %}{{ figure("metrics") }}{% endif %}
    {% for entry in report.outline.leading.further %}{{ card(entry) }}{% endfor %}
    {% for topic in report.outline.topics if topic.further %}
    <h3>{{ topic.title }}, continued</h3>{{ bullets(topic.further[:60]) }}
    {% endfor %}
    """,
    (FINDINGS, EVERY_METRIC),
)
