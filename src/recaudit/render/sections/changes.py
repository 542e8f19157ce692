"""Each group under a release's baseline and candidate."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.findings.report import Report
from recaudit.render import footnotes, theme, views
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


def _rows(report: Report) -> pl.DataFrame:
    sign = pl.col("metric").replace_strict(
        {name: 1 if facts["higher_is_better"] else -1 for name, facts in report.metrics.items()}
    )
    table = views.by_group(report["changes"].drop_nulls("relative_change_low"), report)
    table = views.with_drawn_ends(table, "relative_change", "metric", "candidate")
    table = table.sort(~pl.col("fails"), pl.col("holds").is_null(), maintain_order=True)
    return table.with_columns(
        name=pl.when(pl.col("_kind") == "everyone")
        .then(pl.format("all users"))
        .otherwise(pl.format("{}: {}", "grouping", "label")),
        rank=pl.int_range(pl.len()).min().over("position").rank("dense"),
        limit=-sign * pl.col("tolerance"),
        model="candidate",
    )


def _changes(base: alt.Chart, view: pl.DataFrame) -> Any:
    marks = base.encode(y=rows("name", axis=alt.Axis(labelExpr=theme.shortened(characters=44))))
    style = looks("loss", theme.LOSSES, theme.LOSSES)
    axis = alt.Axis(title="Change in {score}", format="+.0%")
    layers = [
        marks.mark_rule(strokeWidth=1.8).encode(
            alt.X("drawn_low:Q", axis=axis),
            x2="drawn_high:Q",
            color=style["color"],
        ),
        marks.mark_point(size=90).encode(x="relative_change:Q", **style),
        once(base, "limit").mark_rule(color=theme.INK, strokeWidth=0.7).encode(x=alt.datum(0)),
        once(base, "limit").mark_rule(strokeDash=[3, 3]).encode(x="limit:Q"),
    ]
    return single(layers, gutter=label_width(view["name"], 44), width=620, height=alt.Step(24))


CHANGES = Chart(
    "changes",
    "Each group's change under {model}: {score}, {dataset}",
    "The change as a share of the group's own baseline, with its 95% interval. The dashed line is "
    "the loss that is tolerated.",
    _rows,
    ("metric", "model"),
    (
        Field("grouping", "Grouping"),
        GROUP,
        USERS,
        Field("baseline_mean", "Baseline", ".4f"),
        Field("candidate_mean", "Candidate", ".4f"),
        *estimate("relative_change", "Change", "+.1%"),
        Field("loss", "Loss"),
    ),
    _changes,
    empty="No group here is large enough to compare.",
    folder="groups",
    own_footnotes=lambda report: [*footnotes.on_metrics(report), footnotes.ON_CUTS],
)
SECTION = Section(
    "The change, group by group",
    '{{ figure("changes") }}',
    (CHANGES,),
    applies=lambda report: report.has("changes"),
)
