"""Charts of the other notions of fairness, and of popularity."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.findings.report import Report
from recaudit.groups.groupings import IS_EVERYONE
from recaudit.render import glossary, theme, views
from recaudit.render.chart import (
    GROUP,
    MODEL,
    USERS,
    Chart,
    Field,
    Footnote,
    estimate,
    label_width,
    panels,
    rows,
)
from recaudit.render.sections.base import Section, always

_BY = ("k", "grouping", "measure")
_SERIES = {
    "value": ("recommended items", theme.Look(theme.BLUE, "circle")),
    "history": ("training items", theme.Look("#e69f00", "diamond")),
    "random": ("random labels", theme.Look(theme.MUTED, "M-.15,-1.5h.3v3h-.3z")),
}
_BY_SERIES = alt.EncodingSortField("series", op="min")
_FIELDS = (
    GROUP,
    USERS,
    MODEL,
    Field("value", "Recommended items", ".3r"),
    Field("history", "Training items", ".3r"),
)


def _notion_rows(report: Report) -> pl.DataFrame:
    table = views.by_group(views.by_model(report["notions"].drop_nulls("value")), report)
    return table.with_columns(measure=pl.col("notion").replace(glossary.names(glossary.NOTIONS)))


def _popularity_rows(report: Report) -> pl.DataFrame:
    rows = report["popularity"].filter(~IS_EVERYONE).drop_nulls("coverage")
    table, history = (
        views.by_group(views.by_model(rows), report),
        {"mean_popularity": pl.col("history_popularity")},
    )
    return pl.concat(
        table.with_columns(
            measure=pl.lit(term.name),
            value=column,
            history=history.get(column, pl.lit(None, pl.Float64)),
        )
        for column, term in glossary.POPULARITY.items()
    )


def _dots(base: alt.Chart, along: str, columns: list[str]) -> list[Any]:
    """The legend has only the series that the chosen measure has, so the rarest must come last."""
    names = {column: _SERIES[column][0] for column in columns}
    styles, order = [_SERIES[column][1] for column in columns], list(names.values())
    colours, shapes = [one.colour for one in styles], [one.shape for one in styles]
    axis = alt.Axis(title="{measure}", format=".4~r", tickCount=3)
    return [
        base.transform_fold(list(reversed(columns)), as_=["column", "amount"])  # the last on top
        .transform_filter("isValid(datum.amount)")
        .transform_calculate(
            kind=f"{names}[datum.column]", series=f"indexof({order}, {names}[datum.column])"
        )
        .mark_point()
        .encode(
            alt.X("amount:Q", axis=axis),
            rows(along, axis=alt.Axis(grid=True)),
            alt.Color("kind:N", scale=alt.Scale(range=colours), sort=_BY_SERIES, title=None),
            alt.Shape("kind:N", scale=alt.Scale(range=shapes), sort=_BY_SERIES, title=None),
        )
    ]


def _notions(base: alt.Chart, view: pl.DataFrame) -> Any:
    # A notion with no range under random labels gets one of no length.
    ends = {
        end: f"isValid(datum.random_{end}) ? datum.random_{end} : datum.value"
        for end in ("low", "high")
    }
    noise = base.transform_calculate(**ends).mark_rule(strokeWidth=7, color="#dfe4ea")
    noise = noise.encode(x="low:Q", x2="high:Q", y=rows("model"))
    layers = [noise, *_dots(base, "model", ["value", "random", "history"])]
    return panels(layers, "label", columns=4, gutter=label_width(view["model"]))


def _popularity(base: alt.Chart, view: pl.DataFrame) -> Any:
    layers = _dots(base, "label", ["value", "history"])
    return panels(layers, "model", columns=5, gutter=label_width(view["label"]), width=160)


NOTIONS = Chart(
    "notions",
    "{measure} by {grouping} at k = {k}, {dataset}",
    "Each group against all other users with a known value. These values are descriptive and "
    "carry no verdict.",
    _notion_rows,
    _BY,
    (*_FIELDS, *estimate("random", "Random labels", ".3r")),
    _notions,
    empty="This notion does not apply to this grouping, or its groups are too small.",
    measures=glossary.NOTIONS,
    own_footnotes=lambda _: [
        Footnote("The grey bar is the middle 95% of what noise alone gives.", "random_low")
    ],
)
POPULARITY = Chart(
    "popularity",
    "{measure} by {grouping} at k = {k}, {dataset}",
    "What each group is shown.",
    _popularity_rows,
    _BY,
    _FIELDS,
    _popularity,
    measures=glossary.POPULARITY,
)
SECTION = Section(
    "Other notions of fairness",
    """
    <p class="intro">Equal accuracy is one idea of fairness among several. These ask what groups are
    shown, and which errors fall on them.</p>
    {{ figure("notions") }}
    """,
    (NOTIONS,),
    applies=lambda report: report.has("notions"),
    is_folded=always,
)
POPULARITY_SECTION = Section(
    "Popularity",
    '{{ figure("popularity") }}',
    (POPULARITY,),
    applies=lambda report: report.has("popularity") and report.has_groups,
    is_folded=always,
)
