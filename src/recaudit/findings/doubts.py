"""What the data do not settle, and what they show to be alike."""

from collections.abc import Iterator, Sequence

import polars as pl

from recaudit.findings.finding import Finding
from recaudit.findings.quantities import Amount
from recaudit.findings.results import Figures, Results
from recaudit.findings.statements import Statement
from recaudit.findings.wording import (
    count,
    figure,
    how_many,
    names_of,
    percent,
    portion,
    sentence,
    setting_percent,
    who,
)
from recaudit.groups.group import Group

_MOST_GROWTH = 100  # beyond this many times the users, the estimate means nothing


def unsettled(
    results: Results, judged: Sequence[Finding], told: Sequence[Group]
) -> Iterator[Statement]:
    """`judged` are the findings on the leading metric, and `told` the groups that are worse off."""
    shown = {group.conditions for group in told}
    groups = {
        one.group
        for one in judged
        if one.verdict == "inconclusive" and one.group.conditions not in shown
    }
    rows = [row for row in results.rows("findings", metric=results.leading) if row.group in groups]
    if not rows:
        return
    yield from map(Statement, _made_by_the_test(results, groups, len(judged)))
    text = (
        f"For {len(rows)} of {count(len(judged), 'group')}, the data show neither a gap in "
        f"{results.score(results.leading)} nor its absence."
    )
    step = 0.05 if results.policy.min_users else 0.01
    missed = sorted(
        min(1, row["detectable_gap"] / abs(row["others_mean"]))
        for row in rows
        if row["others_mean"]
    )
    if missed:
        low, high = (percent(Amount(max(end, step), step=step)) for end in (missed[0], missed[-1]))
        sizes = low if low == high else f"{low} to {high}, by group,"
        text += (
            f" That is no evidence of equal results: a shortfall of {sizes} could have been missed."
        )
    yield Statement(text, dict(_closest_call(results, rows)))


def _made_by_the_test(results: Results, groups: set[Group], judged: int) -> Iterator[str]:
    """The clearest gap in plain scores that held-out counts go some way to explain."""
    if not results.has_lists:
        return
    rows = results.rows(
        "findings",
        pl.col("p_value") <= results.setup.audit.alpha / judged,
        pl.col("held_out_gap") / pl.col("gap") >= 0.1,
        pl.col("relative_gap") < 0,
        pl.col("held_out") < pl.col("others_held_out"),
        metric=results.primary,
    )
    for row in sorted((row for row in rows if row.group in groups), key=lambda row: row["p_value"])[
        :1
    ]:
        part, gap = min(1, row["held_out_gap"] / row["gap"]), row.amount("relative_gap")
        rest = ", and the rest could be chance" if part < 0.9 else ""
        yield sentence(
            f"lists for {who(row.group)} score {percent(gap and -gap)} lower on {results.score()}, "
            f"but {portion(part)} of that comes from their having fewer later choices to check "
            f"against ({figure(row.amount('held_out'))} a user, against "
            f"{figure(row.amount('others_held_out'))}){rest}"
        )


def _closest_call(results: Results, rows: Sequence[Figures]) -> Iterator[tuple[str, str]]:
    """The detectable gap shrinks with the square root of the users."""
    sign = 1 if results.metrics[results.leading]["higher_is_better"] else -1
    behind = sorted((row for row in rows if row["gap"] * sign < 0), key=lambda row: row["p_value"])
    for row in behind[:1]:
        growth = (row["detectable_gap"] / row["gap"]) ** 2
        if 1 < growth <= _MOST_GROWTH:
            needed = float(f"{max(growth, 1.2) * row['users']:.2g}")
            yield (
                "Next",
                f"Collect more users. The closest call is {who(row.group)}: if their gap is as "
                f"large as it looks, about {needed:,.0f} such users would show it, where there are "
                f"{how_many(row.count())}, with other users growing in step.",
            )


def alike(results: Results, judged: Sequence[Finding], told: Sequence[Group]) -> Iterator[str]:
    """Only of groups that are worse off by no other measure."""
    shown = {group.conditions for group in told}
    groups = [
        one.group
        for one in judged
        if one.verdict == "equivalent" and one.group.conditions not in shown
    ]
    if groups:
        margin = setting_percent(results.setup.audit.margin)
        yield (
            f"Any gap in {results.score(results.leading)} is under {margin} for "
            f"{names_of(groups, 4)}."
        )
