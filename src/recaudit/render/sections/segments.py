"""The segments that nobody asked about."""

from recaudit.render.grid import Grid, grid
from recaudit.render.results import MARKED, Results
from recaudit.render.sections.base import Section
from recaudit.render.wording import estimate, number


def _segments(results: Results) -> Grid:
    return grid(
        results["segments"].with_columns(MARKED).sort("segment", maintain_order=True),
        {
            "Segment": "segment",
            "Model": "model",
            "Metric": lambda row: results.score(row["metric"]),
        },
        {
            "Users": "users",
            "Gap (95% interval)": lambda row: estimate(row, "gap", f"+.{results.digits}f"),
            "Relative": lambda row: number(row["relative_gap"], "+.0%"),
            "Corrected p": lambda row: number(row["p_adjusted"], ".2g"),
        },
    )


SECTION = Section(
    "Hidden segments",
    """
    <p class="intro">Every usable column was searched, up to three at a time, on some of the users.
    What
    that suggested was then tested on the others, who alone give these figures. Activity, taste and
    history come from each user's training items.</p>
    {{ table(segments(results)) }}
    """,
    applies=lambda results: results.has("segments"),
    helpers={"segments": _segments},
)
