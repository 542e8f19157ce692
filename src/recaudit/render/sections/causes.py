"""What each gap is made of."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.core import cause_names
from recaudit.findings.report import Report
from recaudit.findings.results import distinct
from recaudit.render import theme, views
from recaudit.render.chart import (
    GROUP,
    MODEL,
    Chart,
    Field,
    defining,
    estimate,
    label_width,
    once,
    panels,
)
from recaudit.render.glossary import Term
from recaudit.render.sections.base import Section

_CAUSES = (
    Term(cause_names.LISTS, "the system left some of the group's places empty. This is a cause."),
    Term(cause_names.HISTORY, "the group's share of users of whom nothing was known."),
    Term(cause_names.NEW_ITEMS, "choices of items that nobody had before the lists were made."),
    Term(
        cause_names.HELD_OUT,
        "the score moves with the number of held-out items, whatever the lists. This is the test's "
        "doing, not the recommender's.",
    ),
    Term(
        cause_names.SIZE,
        "the number of items in a user's history. Long histories can be the harder to serve, since "
        "the obvious items are used up.",
    ),
    Term(cause_names.TASTE, "how popular the items in a user's history are."),
)


def _rows(report: Report) -> pl.DataFrame:
    table = views.by_group(
        views.by_model(report["causes"].filter(pl.col("_kind") != "segment")), report
    )
    # A cause that no group has, such as missing lists, would be an empty line in every panel.
    return table.drop_nulls("part").filter((pl.col("part") != 0).any().over("cause"))


def _parts(base: alt.Chart, view: pl.DataFrame) -> Any:
    marks = base.encode(y=alt.Y("cause:N", sort=distinct(view["cause"]), title=None))
    axis = alt.Axis(title="Part of the gap", tickCount=3)
    layers = [
        marks.mark_bar(height=12, color=theme.BLUE, opacity=0.35).encode(
            alt.X("part:Q", axis=axis)
        ),
        marks.mark_rule(color=theme.INK).encode(x="part_low:Q", x2="part_high:Q"),
        once(base, "part").mark_rule(color=theme.INK, strokeWidth=0.7).encode(x=alt.datum(0)),
    ]
    return panels(layers, "label", columns=4, gutter=label_width(view["cause"]))


PARTS = Chart(
    "causes",
    "What the gaps by {grouping} are made of: {primary}, {model}, {dataset}",
    "The parts add up to the group's gap. Lines are 95% intervals, and are not corrected "
    "for their number.",
    _rows,
    ("grouping", "model"),
    (
        GROUP,
        MODEL,
        Field("cause", "Cause"),
        *estimate("part", "Part", "+.4f"),
    ),
    _parts,
    empty="No group here is large enough to compare.",
    folder="groups",
    own_footnotes=lambda report: defining("cause", _CAUSES) if report.has_lists else (),
)
SECTION = Section(
    "Why",
    """
    {% if report.has_lists %}
    <p class="intro">Each gap is split into the parts that go with what else is known of the users.
    Unless its note says more, a part is an association, and may not be a cause.</p>
    {% else %}
    <p class="intro">Each gap is split into what comes from the mix of each column in a group's
    rows, and the rest, which remains between rows that are alike in those columns.</p>
    {% endif %}
    {{ figure("causes") }}
    """,
    (PARTS,),
    applies=lambda report: report.has("causes"),
)
