"""The segments that nobody asked about."""

from recaudit.findings.grid import Grid, grid
from recaudit.findings.report import Report
from recaudit.findings.wording import name_of
from recaudit.groups.groupings import group_of
from recaudit.render import views
from recaudit.render.sections.base import Section
from recaudit.render.views import MARKED


def _segments(report: Report) -> Grid:
    return grid(
        report["segments"].with_columns(MARKED).sort("segment", maintain_order=True).to_dicts(),
        {
            "Segment": lambda row: name_of(group_of(row)),
            **({"Model": "model"} if report.has_lists else {}),
            "Metric": lambda row: report.score(row["metric"]),
        },
        {
            "Users measured": "confirming_users",
            "Gap (95% interval)": lambda row: views.estimate(
                report, row, "gap", f"+.{views.digits(report)}f"
            ),
            "Relative": lambda row: views.cell(report, row["relative_gap"], "+.0%"),
            "Corrected p": lambda row: views.cell(report, row["p_adjusted"], ".2g"),
            "Users in all": "users",
        },
    )


SECTION = Section(
    "Hidden segments",
    """
    <p class="intro">Every usable column was searched, up to three at a time, on some of the users.
    What that suggested was then measured on the others, who alone give these figures.
    {% if report.has_lists %}Activity, taste and history come from each user's training items.
    {% endif %}</p>
    {{ table(segments(report)) }}
    """,
    applies=lambda report: report.has("segments"),
    helpers={"segments": _segments},
)
