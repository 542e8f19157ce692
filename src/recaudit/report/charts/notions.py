"""Charts of the other notions of fairness, and of popularity."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.report import glossary
from recaudit.report.charts import theme
from recaudit.report.charts.chart import (
    GROUP,
    MODEL,
    USERS,
    Chart,
    Field,
    label_width,
    looks,
    panels,
    rows,
)

_BY = ("dataset", "k", "grouping", "measure")
_SERIES = {
    "value": ("recommended items", theme.Look(theme.BLUE, "circle")),
    "history": ("training items", theme.Look("#e69f00", "diamond")),
    "random": ("random labels", theme.Look(theme.MUTED, "M-.15,-1.5h.3v3h-.3z")),
}
_FIELDS = (
    GROUP,
    USERS,
    MODEL,
    Field("value", "Recommended items", ".3r"),
    Field("history", "Training items", ".3r"),
)


def _dots(base: alt.Chart, along: str, columns: list[str]) -> list[Any]:
    series = dict(_SERIES[column] for column in columns)
    axis = alt.Axis(title={"expr": "measure"}, format="~g", tickCount=3)  # type: ignore[arg-type]
    names = {column: _SERIES[column][0] for column in columns}
    return [
        base.transform_fold(list(reversed(columns)), as_=["column", "amount"])  # the last on top
        .transform_calculate(kind=f"{names}[datum.column]")
        .mark_point()
        .encode(
            alt.X("amount:Q", axis=axis),
            rows(along, axis=alt.Axis(grid=True)),
            **looks("kind", series, series),
        )
    ]


def _notions(base: alt.Chart, view: pl.DataFrame) -> Any:
    layers = _dots(base, "model", ["value", "history", "random"])
    return panels(layers, "label", columns=4, gutter=label_width(view["model"]))


def _popularity(base: alt.Chart, view: pl.DataFrame) -> Any:
    layers = _dots(base, "label", ["value", "history"])
    return panels(layers, "model", columns=5, gutter=label_width(view["label"]), width=160)


NOTIONS = Chart(
    "notions",
    "{measure} by {grouping} at k = {k}, {dataset}",
    "Each group against all other users with a known value. These values are descriptive and "
    "carry no verdict; noise alone gives about what random labels give.",
    "notions",
    _BY,
    (*_FIELDS, Field("random", "Random labels", ".3r")),
    _notions,
    empty="This notion does not apply to this grouping, or its groups are too small.",
    measures=glossary.NOTIONS,
)
POPULARITY = Chart(
    "popularity",
    "{measure} by {grouping} at k = {k}, {dataset}",
    "What each group is shown.",
    "popularity",
    _BY,
    _FIELDS,
    _popularity,
    measures=glossary.POPULARITY,
)
