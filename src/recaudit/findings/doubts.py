"""What the data do not settle, and what they show to be alike."""

from collections.abc import Iterator, Sequence

import polars as pl

from recaudit.core import cause_names
from recaudit.findings.digest import period_name
from recaudit.findings.finding import Finding
from recaudit.findings.quantities import Amount
from recaudit.findings.results import Figures, Results
from recaudit.findings.statements import Statement
from recaudit.findings.wording import (
    count,
    figure,
    how_many,
    is_lower,
    names_of,
    percent,
    portion,
    sentence,
    setting_percent,
    the_item,
    these,
    versus,
    who,
)
from recaudit.groups.group import Group

_MOST_GROWTH = 100  # beyond this many times the users, the estimate means nothing


def returns(every: Sequence[Finding]) -> Iterator[str]:
    fewer = [one for one in every if (one.analysis, one.verdict) == ("returns", "worse")]
    fewer.sort(key=lambda one: (len(one.group.columns), one.estimate.value if one.estimate else 0))
    for one in fewer:
        why = " They may have given up, or just visit less." if one is fewer[0] else ""
        yield (
            f"Of {these(one)}, {percent(one.mean)} made a later choice and could be scored, "
            "against "
            f"{percent(one.reference)} of other users.{why}"
        )


def withheld(
    results: Results, every: Sequence[Finding], told: Sequence[Group]
) -> dict[Group, Statement]:
    """The groups that looked worse off, or alike for want of those who left, and why neither is
    claimed."""
    found: dict[Group, Statement] = {}
    for one in every:
        leads = one.details.get("withheld") and results.metrics[one.metric]["_leads"]
        if leads and one.group not in told and (text := _why_withheld(results, one, every)):
            found.setdefault(one.group, Statement(text))
    return found


def _why_withheld(results: Results, finding: Finding, every: Sequence[Finding]) -> str | None:
    score, why = results.score(finding.metric), finding.details["withheld"]
    shown = finding.p is not None and finding.p.value <= results.setup.audit.alpha
    if why == cause_names.USERS_WHO_LEFT:
        rates = (one for one in every if (one.analysis, one.group) == ("returns", finding.group))
        if not any(map(is_lower, rates)):
            return None  # the other side's line tells it
        return sentence(
            f"{who(finding.group)} score {'higher' if shown else 'like others'} on {score}, but "
            "fewer of them came back, and those who did not may have had the worst lists"
        )
    if not (shown and is_lower(finding) == results.metrics[finding.metric]["higher_is_better"]):
        return None
    gap = f"{who(finding.group)} score {versus(finding)} on {score}"
    if why == cause_names.ONE_PERIOD:
        period = period_name(results, finding.details["odd_period"])
        return sentence(f"over all periods {gap}, but that is down to {period}")
    if why == cause_names.SEASONS:
        return sentence(f"over all periods {gap}, but only as they are active in other periods")
    if why == cause_names.MORE_TO_LIKE:
        return sentence(
            f"{gap}, but their lists do not hold measurably fewer of their choices in all. They "
            "may just like more items than a list can hold"
        )
    if why == cause_names.ONE_ITEM:
        return sentence(f"{gap}, but without {the_item(finding)} that could be chance")
    window = results.scope.window
    early = f"the first {count(round(window.fresh), 'day')}" if window else "the earliest choices"
    return sentence(
        f"{gap}, but not measurably in {early}, on items that existed by then. The lists may just "
        "have grown old: dated lists, as they were served, would settle it"
    )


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
            f"but {portion(part)} of that comes from their having fewer choices to check "
            f"against ({figure(row.amount('held_out'))} a user, against "
            f"{figure(row.amount('others_held_out'))}){rest}"
        )


def _closest_call(results: Results, rows: Sequence[Figures]) -> Iterator[tuple[str, str]]:
    """The detectable gap shrinks with the square root of the users."""
    sign = 1 if results.metrics[results.leading]["higher_is_better"] else -1
    behind = sorted((row for row in rows if row["gap"] * sign < 0), key=lambda row: row["p_value"])
    for row in behind[:1]:
        growth = (row["detectable_gap"] / row["gap"]) ** 2
        if 1 < growth <= _MOST_GROWTH and not results.setup.period:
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
