"""Charts of who is in the data."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.group_names import UNKNOWN
from recaudit.report.charts import theme
from recaudit.report.charts.chart import GROUP, USERS, Chart, Field, label_width, rows, single

_COLOUR = alt.condition(
    f"datum.group === '{UNKNOWN}'", alt.value(theme.FAINT), alt.value(theme.BLUE)
)
_ROW = alt.Step(24)


def _sizes(base: alt.Chart, view: pl.DataFrame) -> Any:
    marks = base.encode(alt.X("users:Q", title="Evaluated users"), y=rows("label"))
    layers = [
        marks.mark_bar(height=16).encode(color=_COLOUR),
        marks.mark_text(align="left", dx=5).encode(alt.Text("share:Q", format=".1%")),
    ]
    return single(layers, gutter=label_width(view["label"]) + 30, width=420, height=_ROW)


def _profiles(base: alt.Chart, view: pl.DataFrame) -> Any:
    marks = base.encode(y=rows("label"))
    layers = [
        marks.mark_bar(height=16, opacity=0.3).encode(
            alt.X("profile_q1:Q", title="Training items per user", scale=alt.Scale(zero=True)),
            x2="profile_q3:Q",
            color=_COLOUR,
        ),
        marks.mark_tick(color=theme.INK, size=16, thickness=2).encode(x="profile_median:Q"),
    ]
    return single(layers, gutter=label_width(view["label"]), width=420, height=_ROW)


SIZES = Chart(
    "users",
    "Users by {grouping}, {dataset}",
    "Users with no value form the group unknown, which is counted but never compared.",
    "profiles",
    ("dataset", "grouping"),
    (GROUP, USERS, Field("share", "Share", ".1%")),
    _sizes,
)
PROFILES = Chart(
    "profiles",
    "Profile size by {grouping}, {dataset}",
    "The median and the middle half of users. The adjusted gap holds profile size fixed.",
    "profiles",
    ("dataset", "grouping"),
    (
        GROUP,
        USERS,
        Field("profile_q1", "Lower quartile", ",.1f"),
        Field("profile_median", "Median", ",.1f"),
        Field("profile_q3", "Upper quartile", ",.1f"),
        Field("mainstreamness", "Mainstreamness", ".3r"),
    ),
    _profiles,
)
