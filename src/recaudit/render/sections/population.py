"""Charts of who is in the data."""

from typing import Any

import altair as alt
import polars as pl

from recaudit.core.group_names import ALL, UNKNOWN
from recaudit.render import theme, views
from recaudit.render.chart import GROUP, USERS, Chart, Field, label_width, rows, single
from recaudit.render.grid import Grid, grid
from recaudit.render.results import Results
from recaudit.render.sections.base import Section
from recaudit.render.wording import number

_COLOUR = alt.condition(
    f"datum.group === '{UNKNOWN}'", alt.value(theme.FAINT), alt.value(theme.BLUE)
)
_ROW = alt.Step(24)


_COUNTED = ("read", "kept", "evaluated")


def _rows(results: Results) -> pl.DataFrame:
    table = views.by_group(results["profiles"].filter(pl.col("grouping") != ALL), results)
    return table.with_columns(share=pl.col("users") / pl.col("users").sum().over("grouping"))


def _totals(results: Results) -> Grid:
    """Rows about the whole dataset, or about a whole grouping that it lacks."""
    rows = results["data"].filter(
        (pl.col("grouping") == ALL) | (pl.col("stage") == "skipped"), pl.col("stage") != "period"
    )
    names = {
        "Stage": lambda row: row["stage"] + f" {row['grouping']}" * (row["stage"] == "skipped"),
        "Reason": lambda row: f"{row['model']}: " * bool(row["model"]) + row["reason"],
    }
    return grid(rows, names, {"Rows": "rows", "Users with such rows": "users"})


def _by_group(results: Results, grouping: str) -> Grid:
    stage, remark = (
        pl.col("stage"),
        pl.format("{}{} ({})", (pl.col("model") + ": ").fill_null(""), "reason", "users"),
    )
    rows = (
        results["data"]
        .filter(grouping=grouping)
        .group_by("group", maintain_order=True)
        .agg(
            *(pl.col("users").filter(stage == name).sum().alias(name) for name in _COUNTED),
            remarks=remark.filter(~stage.is_in([*_COUNTED, "warning"]))
            .str.join("; ")
            .replace("", None),
        )
    )
    rows = rows.join(
        results["profiles"].filter(grouping=grouping).select("group", "held_out"),
        "group",
        "left",
        maintain_order="left",
    )
    numbers: dict[str, Any] = {name.title(): name for name in _COUNTED}
    numbers["Held-out items a user"] = lambda row: number(row["held_out"], ".1f")
    return grid(rows, {"Group": "group"}, numbers, {"Unknowns and exclusions": "remarks"})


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
    _rows,
    ("grouping",),
    (GROUP, USERS, Field("share", "Share", ".1%")),
    _sizes,
    folder="users",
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
    <p class="intro">A group's size sets how small a gap the audit can find.</p>
    <div class="grid">{{ figure("users") }}
    {% if results["profiles"]["profile_mean"].count() %}{{ figure("profiles") }}{% endif %}</div>
    <h3>What was read and left out</h3>
    {{ table(totals(results)) }}
    {% for grouping in results.groupings if not (results.rounded and " x " in grouping) %}
    {% call when({"grouping": grouping}) %}
    <h3>The same in users, by {{ grouping }}</h3>
    {{ table(by_group(results, grouping)) }}
    {% endcall %}
    {% endfor %}
    """,
    (SIZES, PROFILES),
    helpers={"totals": _totals, "by_group": _by_group},
)
