"""Re-rankers and mitigations beside their parents."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.findings.grid import Grid, grid
from recaudit.findings.report import Report
from recaudit.findings.wording import name_of
from recaudit.groups.groupings import IS_EVERYONE, group_of
from recaudit.render import theme, views
from recaudit.render.chart import (
    GROUP,
    MODEL,
    Chart,
    Field,
    estimate,
    label_width,
    looks,
    single,
)
from recaudit.render.sections.base import Section

_OUTCOMES = {
    "narrowed": theme.VERDICTS["better"],
    "levelling down": theme.Look("#e69f00", "diamond"),
    "reversed": theme.Look("#cc79a7", "square"),
    "widened": theme.VERDICTS["worse"],
    "no clear change": theme.VERDICTS["inconclusive"],
}


def _rows(report: Report) -> pl.DataFrame:
    """Each remedy's judged group with the lowest gap before it, and the change over all users."""
    table = report["remedies"].filter(metric=report.primary)
    overall = table.filter(IS_EVERYONE).select(
        "model", **{f"overall_change{end}": f"mean_change{end}" for end in ("", "_low", "_high")}
    )
    judged = table.filter(pl.col("outcome") != "too few")
    table = judged.filter(pl.col("plain_gap").rank("ordinal").over("model") == 1).join(
        overall, "model", maintain_order="left"
    )
    table = views.by_model(table.with_columns(flagged=pl.col("flagged") | pl.col("plain_flagged")))
    # Names are spread evenly down the plot's edge, in the order of their points.
    low, high = pl.col("gap_change_low").min(), pl.col("gap_change_high").max()
    return table.with_columns(
        label_y=low + (pl.col("gap_change").rank("ordinal") - 0.5) / pl.len() * (high - low)
    )


def _by_metric(report: Report, model: str) -> Grid:
    def metric(row: dict) -> str:
        return (
            f"{report.score(row['metric'])} (its aim)"
            if row["aimed_at"]
            else report.score(row["metric"])
        )

    rows = report["remedies"].filter(IS_EVERYONE, model=model).to_dicts()
    numbers = _changes(report, "Parent", "plain_mean", "Change", "mean_change")
    return grid(rows, {"Metric": metric}, numbers, {"Verdict": "verdict"})


def _by_group(report: Report, model: str) -> Grid:
    rows = report["remedies"].filter("aimed_at", ~IS_EVERYONE, model=model).to_dicts()
    numbers = _changes(report, "Parent's gap", "plain_gap", "Change in gap", "gap_change")
    numbers["Their own change"] = lambda row: views.estimate(report, row, "mean_change", "+.4f")
    names: dict[str, Any] = {"Group": lambda row: name_of(group_of(row)), "Outcome": "outcome"}
    return grid(rows, names, numbers, most=20)


def _changes(report: Report, title: str, before: str, heading: str, change: str) -> dict[str, Any]:
    return {
        title: lambda row: views.cell(report, row[before], ".4f"),
        heading: lambda row: views.estimate(report, row, change, "+.4f"),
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
    "What each remedy gains and costs, {dataset}",
    "Each point is a remedy minus its parent, with 95% intervals, for the group that the "
    "parent served worst. Up narrows that group's gap; left costs accuracy.",
    _rows,
    (),
    (
        MODEL,
        GROUP,
        Field("outcome", "Outcome"),
        *estimate("gap_change", "Change in the gap"),
        *estimate("overall_change", "Change overall"),
    ),
    _tradeoff,
    empty="No group here is large enough to judge a remedy by.",
    folder="groups",
)
SECTION = Section(
    "Remedies",
    """
    <p class="intro">Each remedy is set beside its parent on the same users, at k = {{ report.k }},
    on the metric that it aims at and on every other. A gap that shrank only because the
    better-served group lost is called levelling down: it helps nobody. Intervals are 95%.</p>
    {{ figure("mitigation") }}
    {% set firsts = report["remedies"].unique("model", maintain_order=true) %}
    {% for first in firsts.iter_rows(named=true) %}
    <h3>{{ first.model }}{{ "†" if first.flagged }} against {{ first.plain }}{{ "†" if
    first.plain_flagged }}</h3>
    <p>{{ report.outline.remedies.get(first.model, "") }}</p>
    <p class="note">Method {{ first.method }}. Strength for each seed: {{ first.strength }}.</p>
    {{ table(by_metric(report, first.model)) }}
    {{ table(by_group(report, first.model)) }}
    {% endfor %}
    """,
    (TRADEOFF,),
    applies=lambda report: report.has("remedies"),
    helpers={"by_metric": _by_metric, "by_group": _by_group},
)
