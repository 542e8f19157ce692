"""What a chart is, and the parts that charts share.

A chart's specification holds no data. The page and the figure files each fill in the rows that
match a choice of metric, k and grouping, so both show the same picture.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import altair as alt
import polars as pl
from altair.utils.schemapi import debug_mode

from recaudit.findings.report import Report
from recaudit.render import theme
from recaudit.render.glossary import Term
from recaudit.render.views import MARK_NOTE


class Field(NamedTuple):
    """A column of a chart's tooltip and of its table of numbers."""

    name: str
    title: str
    format: str | None = None  # d3-format; None for text


MODEL = Field("model", "Model")
GROUP = Field("group", "Group")
USERS = Field("users", "Users", ",d")
# `views.by_group` blanks the second wherever no check has raised it.
P_VALUES = (
    Field("p_unchecked", "Corrected p", ".2g"),
    Field("p_checked", "Largest p, with its checks", ".2g"),
)


def estimate(name: str, title: str, format: str = ".4f") -> tuple[Field, ...]:
    return (
        Field(name, title, format),
        Field(f"{name}_low", f"{title}, low", format),
        Field(f"{name}_high", f"{title}, high", format),
    )


class Footnote(NamedTuple):
    """Printed only under a chart that draws what it explains."""

    text: str
    column: str
    value: Any = None  # that some row must have; None for any value

    def fits(self, rows: pl.DataFrame) -> bool:
        if self.column not in rows.columns:
            return False
        values = rows[self.column].drop_nulls()
        return not values.is_empty() if self.value is None else self.value in values.to_list()


def defining(column: str, terms: Iterable[Term]) -> tuple[Footnote, ...]:
    return tuple(Footnote(f"{term.name}: {term.reading}", column, term.name) for term in terms)


@dataclass(frozen=True)
class Chart:
    name: str
    # It may name {grouping}, {k}, {score}, {at}, {measure}, {model}, and any of `views.words`.
    title: str
    note: str  # how to read it
    view: Callable[[Report], pl.DataFrame]
    by: tuple[str, ...]  # the choices that pick its rows
    fields: tuple[Field, ...]  # of its tooltips and its table of numbers
    draw: Callable[[alt.Chart, pl.DataFrame], Any]  # gets the whole view, to size its labels
    empty: str = "There is nothing to show for this choice."
    only: str | None = None  # a Boolean column that its rows must satisfy
    measures: Mapping[str, Term] | None = None  # the choices of `measure`, the default first
    folder: str | None = None  # of its figure files, if it has any
    own_footnotes: Callable[[Report], Iterable[Footnote]] = lambda _: ()
    most_groups: int | None = None  # if it can tell only a few apart

    def pick(self, view: pl.DataFrame, chosen: Mapping[str, Any]) -> pl.DataFrame:
        """The rows for one choice. `rowsOf` in charts.js does the same in the browser."""
        wanted = [pl.col(key).eq_missing(chosen[key]) for key in self.by]
        return view.filter(pl.col(self.only) if self.only else True, *wanted)

    def measures_in(self, view: pl.DataFrame) -> list[str]:
        """The choices of `measure` that have rows."""
        return [
            term.name for term in (self.measures or {}).values() if term.name in view["measure"]
        ]

    def footnotes(self, report: Report) -> list[Footnote]:
        found = [*defining("measure", (self.measures or {}).values()), *self.own_footnotes(report)]
        if MODEL in self.fields or "model" in self.by:
            found.append(Footnote(MARK_NOTE, "flagged", True))
        return found

    def spec(self, view: pl.DataFrame) -> dict[str, Any]:
        """Vega-Lite that reads the data set `rows`. An axis's title may name what the chart's
        may."""
        with debug_mode(False):  # validation would take longer than drawing
            spec: dict[str, Any] = self.draw(alt.Chart(alt.NamedData("rows")), view).to_dict(
                validate=False
            )
        return spec | {"config": theme.CONFIG}


def signed(value: str, digits: str = "datum.digits") -> str:
    """A Vega expression for a number with its sign, and with none before a zero."""
    return (
        f"format({value}, (round({value} * pow(10, {digits})) ? '+.' : '.') + {digits} + "
        "datum.style)"
    )


def label_width(labels: pl.Series, most: int = theme.LONGEST_LABEL) -> int:
    """Pixels that the longest of these axis labels needs, roughly."""
    longest = max(labels.str.len_chars(), default=0)
    return 7 * min(longest, most) + 16


def ordered(field: str) -> alt.EncodingSortField:
    return alt.EncodingSortField("order" if field == "model" else "position", op="min")


def rows(field: str, **options: Any) -> alt.Y:
    return alt.Y(f"{field}:N", sort=ordered(field), title=None, **options)


def score_axis(before: str) -> alt.Axis:
    """An axis named after the chosen metric and k."""
    return alt.Axis(title=f"{before} {{score}}")


def looks(field: str, table: Mapping[str, theme.Look], shown: Iterable[str]) -> dict[str, Any]:
    """Colour and shape for a field, under one legend."""
    wanted = set(shown)
    names = [name for name in table if name in wanted]
    colours = alt.Scale(domain=names, range=[table[name].colour for name in names])
    shapes = alt.Scale(domain=names, range=[table[name].shape for name in names])
    return {
        "color": alt.Color(f"{field}:N", scale=colours, title=None),
        "shape": alt.Shape(f"{field}:N", scale=shapes, title=None),
    }


def panels(
    layers: list[Any], by: str, *, columns: int, gutter: int, width: int = 190, height: Any = None
) -> Any:
    """One panel for each value of `by`. The page rewraps them, leaving `gutter` for labels."""
    name = theme.shortened(characters="floor(child_width / 6.4)")
    header = alt.Header(labelAnchor="start", labelExpr=name, labelPadding=4)
    return (
        alt.layer(*layers)
        .properties(width=width, height=height or alt.Step(theme.ROW))
        .facet(
            alt.Facet(f"{by}:N", sort=ordered(by), title=None, header=header),
            columns=columns,
            spacing=theme.SPACING,
        )
        .resolve_axis(x="independent")
        .properties(usermeta={"gutter": gutter + 28, "widest": 440})
    )


def once(base: alt.Chart, field: str) -> alt.Chart:
    """One row for a whole panel, for a reference line that would else be drawn many times."""
    return alt.Chart(base.data).transform_aggregate(
        [alt.AggregatedFieldDef("mean", field, **{"as": field})]
    )


def single(layers: list[Any], *, gutter: int, width: int, height: Any, narrowest: int = 100) -> Any:
    """One panel, which the page may squeeze to `narrowest` before it scrolls."""
    return alt.layer(*layers).properties(
        width=width,
        height=height,
        usermeta={"gutter": gutter + 16, "narrowest": narrowest, "widest": width},
    )
