"""Charts of who is in the data."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.core.group_names import UNKNOWN
from recaudit.findings.grid import Grid, grid
from recaudit.findings.report import Report
from recaudit.groups.groupings import IS_EVERYONE
from recaudit.render import theme, views
from recaudit.render.chart import GROUP, USERS, Chart, Field, Footnote, label_width, rows, single
from recaudit.render.sections.base import Section, always

_COLOUR = alt.condition(
    f"datum.group === '{UNKNOWN}'", alt.value(theme.FAINT), alt.value(theme.BLUE)
)
_ROW = alt.Step(24)


_COUNTED = ("read", "kept", "evaluated")


def _rows(report: Report) -> pl.DataFrame:
    table = views.by_group(report["profiles"].filter(~IS_EVERYONE), report)
    return table.with_columns(share=pl.col("users") / pl.col("users").sum().over("grouping"))


def _totals(report: Report) -> Grid:
    """Rows about the whole dataset, or about a whole grouping that it lacks."""
    rows = report["data"].filter(
        IS_EVERYONE | (pl.col("stage") == "skipped"), pl.col("stage") != "period"
    )
    names = {
        "Stage": lambda row: (
            f"skipped {row['grouping']}" if row["stage"] == "skipped" else row["stage"]
        ),
        "Reason": lambda row: ": ".join(filter(None, [row["model"], row["reason"]])),
    }
    return grid(rows.to_dicts(), names, {"Rows": "rows", "Users with such rows": "users"})


def _by_group(report: Report, grouping: str) -> Grid:
    stage, remark = (
        pl.col("stage"),
        pl.format("{}{} ({})", (pl.col("model") + ": ").fill_null(""), "reason", "users"),
    )
    rows = (
        report["data"]
        .filter(~IS_EVERYONE, grouping=grouping)
        .group_by("group", maintain_order=True)
        .agg(
            *(pl.col("users").filter(stage == name).first().alias(name) for name in _COUNTED),
            remarks=remark.filter(~stage.is_in([*_COUNTED, "warning"]))
            .str.join("; ")
            .replace("", None),
        )
    )
    numbers = {name.title(): name for name in _COUNTED}
    return grid(
        rows.to_dicts(), {"Group": "group"}, numbers, {"Unknowns and exclusions": "remarks"}
    )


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
    "Each group's users, and its share of all.",
    _rows,
    ("grouping",),
    (GROUP, USERS, Field("share", "Share", ".1%")),
    _sizes,
    folder="users",
    own_footnotes=lambda _: [
        Footnote(
            "Unknown: users with no value, who are counted but never compared.", "group", UNKNOWN
        )
    ],
)
PROFILES = Chart(
    "profiles",
    "Profile size by {grouping}, {dataset}",
    "The median and the middle half of users. The adjusted gap holds profile size fixed.",
    _rows,
    ("grouping",),
    (
        GROUP,
        USERS,
        Field("profile_q1", "Lower quartile", ",.1f"),
        Field("profile_median", "Median", ",.1f"),
        Field("profile_q3", "Upper quartile", ",.1f"),
        Field("held_out", "Held-out items a user", ",.1f"),
        Field("mainstreamness", "Mainstreamness", ".3r"),
    ),
    _profiles,
)
SECTION = Section(
    "Who is in the data",
    """
    {% if report.has_groups %}
    <p class="intro">A group's size sets how small a gap the audit can find.</p>
    <div class="grid">{{ figure("users") }}
    {% if report.has_lists and report["profiles"]["profile_median"].count() %}{{ figure("profiles")
    }}{% endif %}</div>
    {% endif %}
    <h3>What was read and left out</h3>
    {{ table(totals(report)) }}
    {% if report.is_rounded %}<p class="note">A count under {{ audit.min_users }} users is not
    shown.</p>{% endif %}
    {% for grouping in report.groupings if report.has_groups %}
    {% call when({"grouping": grouping}) %}
    <h3>The same in users, by {{ grouping }}</h3>
    {{ table(by_group(report, grouping)) }}
    {% endcall %}
    {% endfor %}
    """,
    (SIZES, PROFILES),
    is_folded=always,
    helpers={"totals": _totals, "by_group": _by_group},
)
