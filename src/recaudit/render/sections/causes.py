"""What each gap is made of."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.findings.report import Report
from recaudit.findings.results import distinct
from recaudit.render import theme, views
from recaudit.render.chart import (
    GROUP,
    MODEL,
    Chart,
    Field,
    estimate,
    label_width,
    once,
    panels,
)
from recaudit.render.sections.base import Section


def _rows(report: Report) -> pl.DataFrame:
    table = views.by_group(
        views.by_model(report["causes"].filter(pl.col("_kind") != "segment")), report
    )
    # A cause that no group has, such as missing lists, would be an empty line in every panel.
    return table.filter((pl.col("part") != 0).any().over("cause"))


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
    "What the gaps by {grouping} are made of under {model}: {primary}, {dataset}",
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
)
SECTION = Section(
    "Why",
    """
    {% if not report.has_lists %}
    <p class="intro">Each gap is split into what comes from the mix of each column in a group's
    rows, and the rest, which remains between rows that are alike in those columns.</p>
    {% else %}
    <p class="intro">Each gap is split into the parts that go with what else is known of the users.
    Only the first is sure to be a cause; the others are associations.</p>
    <dl>
      <dt>no list or a short one</dt><dd>The system left some of the group's places empty.</dd>
      <dt>no history</dt><dd>The group has more users of whom nothing was known.</dd>
      <dt>new items</dt><dd>The group chose more items that nobody had before the lists were
      made.</dd>
      <dt>held-out count</dt><dd>The score moves with the number of held-out items, whatever the
      lists. This part is the test's doing, not the recommender's.</dd>
      <dt>profile size</dt><dd>The number of items in a user's history. Long histories can be the
      harder to serve, since the obvious items are used up.</dd>
      <dt>taste</dt><dd>How popular the items in a user's history are.</dd>
    </dl>
    {% endif %}
    {{ figure("causes") }}
    """,
    (PARTS,),
    applies=lambda report: report.has("causes"),
)
