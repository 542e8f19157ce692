"""Who gets the exposure: providers and categories."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.findings.report import Report
from recaudit.groups.groupings import IS_EVERYONE
from recaudit.render import theme, views
from recaudit.render.chart import (
    GROUP,
    Chart,
    Field,
    Footnote,
    estimate,
    label_width,
    looks,
    panels,
)
from recaudit.render.glossary import Term
from recaudit.render.sections.base import Section, always

_MOST = 15
_KINDS = {
    "category": Term("Categories", "An item in several counts for an equal part in each."),
    "provider": Term("Providers", "Who made or sells the item."),
}
_SERIES = {
    "exposure_share": ("shown", theme.Look(theme.BLUE, "circle")),
    "held_out_share": ("chosen", theme.Look("#e69f00", "diamond")),
    "catalogue_share": ("in the catalogue", theme.Look(theme.MUTED, "M-.15,-1.5h.3v3h-.3z")),
}


def _rows(report: Report) -> pl.DataFrame:
    """The largest by what users chose or were shown. All users are a panel of every grouping."""
    table = report.at_k("providers").drop_nulls("exposure_share")
    everyone, weight = (
        table.filter(IS_EVERYONE),
        pl.max_horizontal("exposure_share", "held_out_share").max(),
    )
    largest = (
        everyone.group_by("kind", "provider")
        .agg(weight=weight)
        .sort("weight", "provider", descending=[True, False])
    )
    largest = largest.with_columns(
        place=pl.int_range(pl.len()).over("kind"), has_more=pl.len().over("kind") > _MOST
    ).filter(pl.col("place") < _MOST)
    repeated = [everyone.with_columns(grouping=pl.lit(name)) for name in report.groupings]
    table = pl.concat([*repeated, table.filter(~IS_EVERYONE)]).join(
        largest, ["kind", "provider"], maintain_order="left"
    )
    measure = pl.col("kind").replace({kind: term.name for kind, term in _KINDS.items()})
    return views.by_group(views.by_model(table), report).with_columns(measure=measure)


def _shares(base: alt.Chart, view: pl.DataFrame) -> Any:
    y = alt.Y(
        "provider:N",
        sort=alt.EncodingSortField("place", op="min"),
        title=None,
        axis=alt.Axis(grid=True),
    )
    names, series = {column: name for column, (name, _) in _SERIES.items()}, dict(_SERIES.values())
    layers = [
        base.mark_rule(color=theme.BLUE).encode(
            x="exposure_share_low:Q", x2="exposure_share_high:Q", y=y
        ),
        base.transform_fold(list(reversed(_SERIES)), as_=["column", "amount"])
        .transform_calculate(series=f"{names}[datum.column]")
        .mark_point()
        .encode(
            alt.X("amount:Q", title="Share", axis=alt.Axis(format=".0%", tickCount=3)),
            y,
            **looks("series", series, series),
        ),
    ]
    return panels(layers, "label", columns=4, gutter=label_width(view["provider"]))


SHARES = Chart(
    "providers",
    "{measure} shown, by {grouping}: {model}, {dataset}",
    "Each one's share of the places shown, with a 95% interval, beside its share of what users "
    "chose and of the catalogue.",
    _rows,
    ("grouping", "measure", "model"),
    (
        GROUP,
        Field("provider", "Name"),
        *estimate("exposure_share", "Shown", ".1%"),
        Field("held_out_share", "Chosen", ".1%"),
        Field("catalogue_share", "Catalogue", ".1%"),
    ),
    _shares,
    measures=_KINDS,
    own_footnotes=lambda _: [Footnote(f"These are the {_MOST} largest.", "has_more", True)],
)
SECTION = Section(
    "Providers and categories",
    """
    <p class="intro">Lists also decide who gets seen. A provider or category that is shown far less
    than users choose it is losing exposure, overall or with one group.</p>
    {{ figure("providers") }}
    """,
    (SHARES,),
    applies=lambda report: report.has("providers"),
    is_folded=always,
)
