"""A release's decision, and the findings that it rests on in words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from recaudit.core.cause_names import EXPOSURE, ONE_ITEM, SAMPLE_RATIO
from recaudit.findings import experiment
from recaudit.findings.finding import Finding
from recaudit.findings.grid import Grid, grid
from recaudit.findings.results import Results
from recaudit.findings.statements import Statement
from recaudit.findings.wording import (
    count,
    figure,
    how_many,
    movement,
    name_of,
    names_of,
    percent,
    sentence,
    setting_percent,
    several,
    signed_change,
    the_item,
    these,
    who,
)
from recaudit.groups.group import EVERYONE

Decision = Literal["passed", "undecided", "failed"]
_MOST_LINES = 5


@dataclass(frozen=True)
class Ruling:
    decision: Decision
    lines: Sequence[Statement]
    table: Grid
    pictured: Sequence[Finding]  # beside the lines, the most telling first


def gravest(decisions: Iterable[Decision | None]) -> Decision | None:
    return max(filter(None, decisions), key=("passed", "undecided", "failed").index, default=None)


def rulings_of(of_datasets: Iterable[Ruling | None]) -> list[Ruling]:
    return list(filter(None, of_datasets))


def heading(rulings: Sequence[Ruling]) -> str:
    return f"Release check: {gravest(one.decision for one in rulings)}"


def ruling(results: Results, every: Sequence[Finding]) -> Ruling | None:
    gating = [one for one in every if one.analysis == "changes" and one.details["gates"]]
    if not gating:
        return None
    gating.sort(key=lambda one: (not one.details["fails"], not one.details["holds"]))
    assert results.setup.release
    lines = []
    for candidate in results.setup.release.candidates:
        own = [one for one in gating if one.subject == (candidate,)]
        lines += [*_lines(results, own), *experiment.lines(results, own, every)]
    lines += experiment.cautions(results)
    statements, table = list(map(Statement, lines)), _table(results, gating)
    return Ruling(_decision(gating), statements, table, _pictured(results, gating))


def _pictured(results: Results, gating: Sequence[Finding]) -> list[Finding]:
    """All users, what decides, and then the other groups on the first metric, by their loss."""
    first = min((one.metric for one in gating), key=list(results.metrics).index)
    judged = [one for one in gating if one.details["loss"] != "too few"]
    overall = [one for one in judged if (one.group, one.metric) == (EVERYONE, first)]
    rest = sorted((one for one in judged if one not in overall), key=partial(_gain, results))
    deciding = [one for one in rest if one.details["fails"] or one.details["holds"]]
    return overall + deciding + [one for one in rest if one.metric == first and one not in deciding]


def _decision(gating: Sequence[Finding]) -> Decision:
    if any(one.details["fails"] for one in gating):
        return "failed"
    return "undecided" if any(one.details["holds"] for one in gating) else "passed"


def _gain(results: Results, finding: Finding) -> float:
    """For putting the groups in order."""
    amount = finding.relative or finding.estimate
    sign = 1 if results.metrics[finding.metric]["higher_is_better"] else -1
    return sign * amount.value if amount else 0.0


def _lines(results: Results, gating: Sequence[Finding]) -> Iterator[str]:
    assert results.setup.release
    allowed = setting_percent(results.setup.release.tolerance)
    overall = sorted(
        (one for one in gating if one.group == EVERYONE),
        key=lambda one: list(results.metrics).index(one.metric),
    )
    changes = ", and ".join(movement(one, results.score(one.metric)) for one in overall)
    own = f" ({_decision(gating)})" if len(results.setup.release.candidates) > 1 else ""
    yield (
        f"{gating[0].subject[0]} against {gating[0].against} on {results.dataset}{own}: overall, "
        f"{changes}."
    )

    yield from _favour(results, gating)

    by_loss = sorted(gating, key=lambda one: _gain(results, one))
    failing = [one for one in by_loss if one.details["fails"]]
    told = failing or [one for one in by_loss if one.details["holds"] not in (None, SAMPLE_RATIO)]
    exposed = [one for one in told if one.details["holds"] == EXPOSURE]
    if exposed:
        yield _what_exposure_needs(results, exposed)
        told = [one for one in told if one.details["holds"] != EXPOSURE]
    for one in told[:_MOST_LINES]:
        yield _standing(results, one, allowed)
    if len(told) > _MOST_LINES:
        yield f"The table has {count(len(told) - _MOST_LINES, 'more such row')}."
    if _decision(gating) == "passed":
        yield f"No group is shown, or looks, to have lost more than {allowed} of its baseline."
    groups = [one for one in by_loss if one.group != EVERYONE]
    judged = [one for one in groups if one.details["loss"] != "too few"]
    if judged and not any(judged[0] is one for one in told[:_MOST_LINES]):
        yield f"The group that fares worst: {_standing(results, judged[0], allowed, 'for')}"
    trusted = gating[0].basis != "shaped" or results.setup.live == gating[0].against
    losing = {one.group for one in judged if one.verdict == "worse"}
    first = [one for one in judged if one.metric == overall[0].metric]
    score = results.score(overall[0].metric)
    better = (one.group for one in reversed(first) if one.verdict == "better" and trusted)
    if gaining := [group for group in better if group not in losing]:
        yield f"Measurably better off in {score}: {names_of(gaining, 4)}."
    lagging = [one for one in first if one.details["lift"] == "worse" and one.verdict != "worse"]
    if lagging and gating[0].basis != "shaped":
        yield f"Gain less than other users in {score}: {several(list(map(_lift, lagging)), 3)}."
    unsettled = dict.fromkeys(one.group for one in judged if one.details["loss"] == "unsettled")
    if unsettled:
        yield (
            f"A loss of over {allowed} is neither shown nor ruled out for "
            f"{names_of(list(unsettled), 3)}."
        )
    if few := {one.group for one in groups if one.users.value} - {one.group for one in judged}:
        yield f"{count(len(few), 'group')} had too few users to judge."


def _lift(finding: Finding) -> str:
    own, others = finding.relative, finding.details["others_relative_change"]
    return (
        f"({name_of(finding.group)}), {percent(own, signed=True)} against "
        f"{percent(others, signed=True)}"
    )


def _favour(results: Results, gating: Sequence[Finding]) -> Iterator[str]:
    first, live = gating[0], results.setup.live
    if first.basis == "shaped" and live in (first.against, *first.subject):
        yield f"The log favours {live}, whose lists were on screen."
    elif first.basis == "shaped":
        yield "The log favours whichever is more like the system whose lists were on screen."
    elif results.basis == "shaped":
        yield f"Users who were shown {first.against} and {first.subject[0]} count equally."
        scored = next(one.users.value for one in gating if one.group == EVERYONE)
        if others := results.scope.users - scored:
            yield f"Left out for having been shown neither: {count(results.count(others), 'user')}."


def _what_exposure_needs(results: Results, exposed: Sequence[Finding]) -> str:
    looks_lost = any(one.details["loss"] == "beyond tolerance" for one in exposed)
    doubt = "So the losses may not be real" if looks_lost else "So a loss may be hidden"
    remedies = "Slots filled at random, or a log from both systems, would settle it"
    if not results.scope.has_own_choices:
        return f"{doubt}. {remedies}; so might `via`, which tells what users found for themselves."
    if looks_lost:
        return f"{doubt}: the items that users found for themselves do not show them. {remedies}."
    groups = list(dict.fromkeys(one.group for one in exposed))
    return (
        f"{doubt}: the items that users found for themselves do not rule one out for "
        f"{names_of(groups, 3)}. {remedies}."
    )


def _standing(results: Results, finding: Finding, allowed: str, opening: str = "For") -> str:
    details, score = finding.details, results.score(finding.metric)
    if details["holds"] == "too few":
        return f"Nothing can be judged on {count(finding.users, 'user')}."
    if details["holds"] == "no value":
        return sentence(
            f"{score} is defined for {count(details['baseline_users'], 'user')} of "
            f"({name_of(finding.group)}) under {finding.against}, and for only "
            f"{how_many(details['candidate_users'])} under {finding.subject[0]}"
        )
    whom = these(finding)
    if finding.group.kind == "segment":
        unseen = count(finding.users, "user")
        whom = (
            f"{who(finding.group)} (found by a search, and judged on {unseen} whom it did not see)"
        )
    change = f"{opening} {whom}, {movement(finding, score)}"
    if details["holds"] == SAMPLE_RATIO and not details["fails"]:
        return f"{change}, but that cannot be trusted."
    if details["holds"] == ONE_ITEM:
        return f"{change}, but without {the_item(finding)} that could be chance."
    if finding.basis == "shaped" and not details["fails"] and not _is_doubt(details["holds"]):
        return f"{change}."
    if details["loss"] == "beyond tolerance":
        return f"{change}, which is more than the {allowed} allowed."
    if details["loss"] == "within tolerance":
        return f"{change}, so a loss of over {allowed} is ruled out."
    doubts = {
        "looks beyond": f"That looks to be more than the {allowed} allowed, but could be chance",
        "gross loss": "Even a very large loss is not ruled out",
    }
    doubt = doubts.get(details["holds"], f"A loss of over {allowed} is not ruled out")
    if finding.group == EVERYONE:  # the first line has its change
        doubt = (
            f"For {these(finding)} together, a loss of over {allowed} in {score} is not ruled out"
        )
        return f"{doubt}; {_what_settles(finding)}."
    return f"{change}. {doubt}; {_what_settles(finding)}."


def _is_doubt(holds: str | None) -> bool:
    return holds not in (None, EXPOSURE)


def _what_settles(finding: Finding) -> str:
    needed = finding.details["users_needed"]
    if needed is None or needed.value > 100 * finding.users.value:
        return "no likely number of users would settle it"
    return f"about {float(f'{needed.value:.2g}'):,.0f} more such users would settle it"


def _table(results: Results, gating: Sequence[Finding]) -> Grid:
    def loss(one: Finding) -> str:
        effect = "fails" if one.details["fails"] else "holds it up" if one.details["holds"] else ""
        return f"{one.details['loss']}: {effect}" if effect else str(one.details["loss"])

    names = {"Group": lambda one: name_of(one.group), "Loss": loss}
    if len({one.subject for one in gating}) > 1:
        names = {"System": lambda one: one.subject[0]} | names
    if len({one.metric for one in gating}) > 1:
        names["Metric"] = lambda one: results.score(one.metric)
    numbers = {
        "Change (95% interval)": signed_change,
        "Baseline": lambda one: figure(one.reference),
        "Candidate": lambda one: figure(one.mean),
        "Users": lambda one: how_many(one.users),
    }
    return grid(gating, names, numbers, most=40)
