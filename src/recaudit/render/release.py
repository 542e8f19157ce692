"""The release check's verdict, as plain lines and as Markdown for a pull request."""

import re
from collections.abc import Sequence

import polars as pl

from recaudit.core.group_names import ALL
from recaudit.render.grid import Grid, grid
from recaudit.render.results import Results, Row
from recaudit.render.wording import (
    count,
    estimate,
    group_name,
    number,
    percent,
    sentence,
    users,
    who,
)

_MOST_LINES = 5


def passed(study: Sequence[Results]) -> bool:
    return not any(results["changes"]["fails"].any() for results in study)


def heading(study: Sequence[Results]) -> str:
    return f"Release check: {'passed' if passed(study) else 'failed'}"


def lines(results: Results) -> list[str]:
    rows = results["changes"].filter("gates")
    first, failing = rows.row(0, named=True), rows.filter("fails").sort("p_loss", "relative_change")
    tolerance = percent(first["tolerance"])
    found = [
        f"{first['candidate']} against {first['baseline']} on {results.dataset}: overall, "
        f"{_change(results, first)}."
    ]
    for row in failing.head(_MOST_LINES).iter_rows(named=True):
        verdict = (
            "more than"
            if row["loss"] == "beyond tolerance"
            else "and the data cannot rule out a loss of more than"
        )
        found.append(
            sentence(
                f"for {who(row)} ({users(row)}), {_change(results, row)}, {verdict} the "
                f"{tolerance} allowed"
            )
        )
    if failing.height > _MOST_LINES:
        found.append(
            f"{count(failing.height - _MOST_LINES, 'more row')} of results/changes.csv fail."
        )
    if failing.is_empty():
        found.append(f"No group is shown to have lost more than {tolerance} of its baseline.")
    groups = rows.filter(pl.col("group") != ALL).unique(["grouping", "group", "loss"])
    if (unsettled := groups.filter(loss="unsettled").height) and not first["strict"]:
        found.append(f"For {count(unsettled, 'group')}, such a loss cannot be ruled out either.")
    if few := groups.filter(loss="too few").height:
        found.append(f"{count(few, 'group')} had too few users to judge.")
    return found


def table(results: Results) -> Grid:
    rows = results["changes"].filter("gates").sort(~pl.col("fails"), maintain_order=True)
    digits = f".{results.digits}f"
    return grid(
        rows,
        {"Group": group_name, "Metric": lambda row: results.score(row["metric"])},
        {
            "Users": lambda row: users(row).rpartition(" ")[0],
            "Baseline": lambda row: number(row["baseline_mean"], digits),
            "Change (95% interval)": lambda row: estimate(row, "change", f"+{digits}"),
            "Relative": lambda row: number(row["relative_change"], "+.1%"),
            "Change in gap": lambda row: number(row["gap_change"], f"+{digits}"),
        },
        {"Loss": lambda row: row["loss"] + ": fails" * row["fails"]},
        most=40,
    )


def text(study: Sequence[Results]) -> str:
    return (
        "\n".join([heading(study), *(line for results in study for line in lines(results))]) + "\n"
    )


def markdown(study: Sequence[Results]) -> str:
    parts = [f"### {heading(study)}"]
    for results in study:
        found = table(results)
        rows = [
            found.header,
            ["---:" if numeric else "---" for numeric in found.numeric],
            *([*map(_escaped, row)] for row in found.rows),
        ]
        parts.append("\n".join(f"- {_escaped(line)}" for line in lines(results)))
        parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
        parts += [f"{count(found.left_out, 'more row')} are in `results/changes.csv`."] * bool(
            found.left_out
        )
    return "\n\n".join(parts) + "\n"


def _change(results: Results, row: Row) -> str:
    if not row["change"]:
        return f"{results.score(row['metric'])} is unchanged"
    size = (
        f"{abs(row['change']):.3g}"
        if row["relative_change"] is None
        else percent(row["relative_change"])
    )
    return f"{results.score(row['metric'])} {'rises' if row['change'] > 0 else 'falls'} by {size}"


def _escaped(words: str) -> str:
    """Names stay text: no markup, links or mentions."""
    return re.sub(r"([\\`*_\[\]<>|~#&!$])", r"\\\1", " ".join(words.split())).replace(
        "@", "@\u2060"
    )
