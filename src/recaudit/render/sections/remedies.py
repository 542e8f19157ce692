"""Re-rankers and mitigations beside their parents."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.findings.cards import label
from recaudit.findings.grid import Grid, grid
from recaudit.findings.report import Report
from recaudit.findings.wording import name_of, number, percent, printable, relative_of
from recaudit.groups.group import EVERYONE
from recaudit.groups.groupings import IS_EVERYONE, group_of
from recaudit.render import theme, views
from recaudit.render.chart import MODEL, Chart, Field, estimate, label_width, looks, single
from recaudit.render.chart import rows as rows_by
from recaudit.render.sections.base import Section

_ROW = 32  # pixels for a remedy's two marks
_SIDES = {
    "gain on its aim": theme.Look(theme.BLUE, "circle"),
    "change in accuracy": theme.Look(theme.VERMILLION, "diamond"),
}
_SCHEMA = pl.Schema(
    dict.fromkeys(["model", "aim", "side", "text", "outcome"], pl.String)
    | dict.fromkeys(["change", "change_low", "change_high"], pl.Float64)
)


def _rows(report: Report) -> pl.DataFrame:
    """Each remedy's gain and cost. Remedies with one aim share a panel and a unit."""
    trades, rows = report.outline.trades, []
    in_points = {gain.metric for gain, _ in trades.values() if not relative_of(gain)}
    for name, (gain, cost) in trades.items():
        is_higher = report.metrics[gain.metric]["higher_is_better"]
        aim = f"{'Higher' if is_higher else 'Lower'} {label(report, gain)}"
        if gain.group != EVERYONE:
            aim += f" for {name_of(gain.group)}"
        gained = relative_of(gain)
        if gain.metric in in_points:
            aim, gained = f"{aim}, in points", gain.estimate
        if gained and not is_higher:
            gained = -gained
        for side, share in zip(_SIDES, (gained, cost.relative), strict=True):
            if share:
                shown, text = share.rounded(), percent(share, signed=True)
                named = printable(name), printable(aim), side, text, gain.details["outcome"]
                rows.append((*named, shown.value, shown.low, shown.high))
    flags = report["remedies"].select("model", flagged=pl.col("flagged") | pl.col("plain_flagged"))
    table = pl.DataFrame(rows, _SCHEMA, orient="row")
    table = views.by_model(table.join(flags.unique(), "model", maintain_order="left"))
    return table.sort(pl.col("order").min().over("aim"), maintain_order=True).with_columns(
        position=pl.int_range(pl.len()), end=pl.max_horizontal("change", "change_high", pl.lit(0))
    )


def _strengths(report: Report, model: str) -> Grid | None:
    """What each strength gave on the validation rows, as a mean over seeds. These figures have no
    steps to be rounded by, so they are shown for public data alone."""
    made = [run.rerank or run.mitigation for run in report.scope.records.get(model, [])]
    tried = [
        row | {"chosen": row["strength"] == one.strength}
        for one in made
        if one
        for row in one.tried
    ]
    if report.is_rounded or not tried:
        return None
    means = (
        pl.DataFrame(tried).group_by("strength").agg(pl.exclude("chosen").mean(), pl.sum("chosen"))
    )
    titles = {
        "valid_aim": "Its aim",
        "valid_ndcg": "NDCG",
        "worst_group_valid_ndcg": "Worst group's NDCG",
    }
    numbers: dict[str, Any] = {
        title: lambda row, name=name: number(row[name], ".4f")
        for name, title in titles.items()
        if name in means.columns
    }
    names = {"Strength, on validation rows": lambda row: f"{row['strength']:g}"}
    numbers["Seeds that chose it"] = "chosen"
    return grid(means.sort("strength").to_dicts(), names, numbers) if len(means) > 1 else None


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
    # A row's key is "order:remedy", or ":aim" for the heading above the remedies with that aim.
    name = theme.shortened("slice(datum.value, indexof(datum.value, ':') + 1)")
    y = rows_by("key", axis=alt.Axis(labelExpr=f"indexof(datum.value, ':') ? {name} : ''"))
    marks = base.transform_calculate(key="datum.order + ':' + datum.model").encode(y)
    headings = (
        alt.Chart(base.data)
        .transform_aggregate(first="min(position)", groupby=["aim"])
        .transform_calculate(key="':' + datum.aim", position="datum.first - 0.5")
    )
    style = looks("side", _SIDES, _SIDES)
    offset = alt.ExprRef(f"datum.side === '{next(iter(_SIDES))}' ? -6 : 6")
    # The padding leaves room for the numbers.
    scale = alt.Scale(nice=False, range=[8, {"expr": "width - 40"}])
    x = alt.X("change:Q", scale=scale, axis=alt.Axis(title=None, format="+.0%", grid=False))
    layers = [
        marks.mark_tick(color=theme.INK, size=_ROW, thickness=0.7).encode(x=alt.datum(0)),
        marks.mark_rule(yOffset=offset).encode(
            x="change_low:Q", x2="change_high:Q", color=style["color"]
        ),
        marks.mark_point(yOffset=offset).encode(x=x, **style),
        marks.mark_text(align="left", dx=7, yOffset=offset).encode(x="end:Q", text="text:N"),
        headings.mark_text(
            align="left", dy=6, fontSize=12, fontWeight="bold", limit=alt.ExprRef("width")
        ).encode(y, x=alt.value(0), text="aim:N"),
    ]
    return single(layers, gutter=label_width(view["model"]), width=620, height=alt.Step(_ROW))


TRADEOFF = Chart(
    "mitigation",
    "What each remedy gains and costs, {dataset}",
    "Each remedy beside its parent, under its aim, with 95% intervals. Right is better. Accuracy "
    "is that of all users. A remedy for a gap gains what the group that was worst off gains.",
    _rows,
    (),
    (
        MODEL,
        Field("aim", "Aim"),
        Field("side", "What"),
        *estimate("change", "Change", "+.1%"),
        Field("outcome", "The group's gap"),
    ),
    _tradeoff,
    empty="No group here is large enough to judge a remedy by.",
    folder="groups",
)
SECTION = Section(
    "Remedies",
    """
    <p class="intro">Each remedy is set beside its parent on the same users. Every cost is in
    {{ report.score() }}.</p>
    {% for advice in report.outline.strengths %}<p><strong>{{ advice }}</strong></p>{% endfor %}
    {{ figure("mitigation") }}
    {% set firsts = report["remedies"].unique("model", maintain_order=true) %}
    {% for first in firsts.iter_rows(named=true) %}
    <p class="remedy">{{ report.outline.remedies.get(first.model, "") }}</p>
    {% set tried = strengths(report, first.model) %}
    <details><summary>Its strength, and its effect on each metric and group</summary>
      <p class="note">Method {{ first.method }}. Strength for each seed: {{ first.strength }}.</p>
      {% if tried %}{{ table(tried) }}{% endif %}
      {{ table(by_metric(report, first.model)) }}
      {{ table(by_group(report, first.model)) }}
      <p class="note">A gap that narrows only because other users lose is levelling down.</p>
    </details>
    {% endfor %}
    """,
    (TRADEOFF,),
    applies=lambda report: report.has("remedies"),
    helpers={"by_metric": _by_metric, "by_group": _by_group, "strengths": _strengths},
)
