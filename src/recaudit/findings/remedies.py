"""How the remedies fared, in words. Every cost is in the primary metric, so that they compare."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from recaudit.findings.finding import Finding
from recaudit.findings.results import Results, is_group
from recaudit.findings.wording import (
    figure,
    is_lower,
    listing,
    movement,
    percent,
    sentence,
    several,
    signed_change,
    who,
)
from recaudit.groups.group import EVERYONE, Group

_GAPS = {
    "too few": "there are too few users to tell",
    "no clear change": "the gap shows no clear change",
    "widened": "the gap widens",
    "levelling down": "the gap narrows only because other users lose",
    "reversed": "the gap turns round",
    "narrowed": "the gap narrows",
}
_AFFORDABLE = 0.03  # of the primary metric, as for a strength that validation rows choose


class Trade(NamedTuple):
    gain: Finding  # on the remedy's aim
    cost: Finding  # on the primary metric, over all users


def lines(results: Results, every: Sequence[Finding]) -> dict[str, str]:
    """By remedy: its effect on all users, and its harms."""
    told = {}
    for name, own in _by_remedy(every).items():
        overall = [one for one in own if one.group == EVERYONE]
        shown = [one for one in overall if one.details["aimed_at"] or one.metric == results.primary]
        shown.sort(key=lambda one: not one.details["aimed_at"])
        effects = ", and ".join(movement(one, results.score(one.metric)) for one in shown)
        harms = several(list(_harms(results, own)), 4)
        told[name] = f"{name}, beside {own[0].against}: overall, {effects}. " + (
            f"Harm: {harms}." if harms else "No harm was measured."
        )
    return told


def for_group(results: Results, finding: Finding, every: Sequence[Finding]) -> str:
    """What became of this finding's gap under each remedy of its subject."""
    clauses = []
    for name, own in _by_remedy(every).items():
        of_group = [
            one for one in own if one.group == finding.group and one.against in finding.subject
        ]
        aim = next((one.metric for one in of_group if one.details["aimed_at"]), None)
        meant = aim == finding.metric or (
            aim == results.primary and finding.metric == results.leading
        )
        for one in of_group:
            outcome = one.details["outcome"] or "too few"
            if one.metric == finding.metric and (meant or outcome != "no clear change"):
                clause = (
                    f"Under {name}, {_GAPS[outcome]}{''.join(_remaining(results, finding, name))}"
                )
                harm = next(_harms(results, own), None)
                clauses.append(f"{clause}, at the cost of {harm}." if harm else f"{clause}.")
    return " ".join(clauses[:4])


def _remaining(results: Results, finding: Finding, remedy: str) -> Iterator[str]:
    for row in results.rows("groups", is_group(finding.group), model=remedy, metric=finding.metric):
        if gap := row.amount("relative_gap"):
            yield f", and is then {percent(gap, signed=True, interval=True)}"


def _by_remedy(every: Sequence[Finding]) -> dict[str, list[Finding]]:
    found: dict[str, list[Finding]] = {}
    for finding in every:
        if finding.analysis == "remedies":
            found.setdefault(finding.subject[0], []).append(finding)
    return found


def _harms(results: Results, own: Sequence[Finding]) -> Iterator[str]:
    """Each for the broadest group that it falls on. The accuracy metrics speak as one."""
    told = set()
    worse = [one for one in own if one.verdict == "worse"]
    for one in sorted(worse, key=lambda one: len(one.group.columns)):
        facts = results.metrics.get(one.metric, {"label": "leakage", "accuracy": False})
        what = "accuracy" if facts["accuracy"] else facts["label"].lower()
        if what in told:
            continue
        told.add(what)
        whom = "overall" if one.group == EVERYONE else f"for {who(one.group)}"
        side = "lower" if is_lower(one) else "higher"
        if not facts["accuracy"]:
            yield f"{side} {what} {whom}, {signed_change(one)}"
        elif one.metric == results.primary:
            yield f"{side} {results.score()} {whom}, {signed_change(one)}"
        else:  # its figure would pass for a cost in the primary metric
            yield (
                f"{side} accuracy {whom}, by {results.score(one.metric)} though not measurably by "
                f"{results.score()}"
            )


def trades(results: Results, every: Sequence[Finding]) -> dict[str, Trade]:
    """A remedy that is aimed at accuracy gains what the group that was worst off gains."""
    found = {}
    for name, own in _by_remedy(every).items():
        overall = {one.metric: one for one in own if one.group == EVERYONE}
        aimed = [one for one in own if one.details["aimed_at"]]
        if aimed and aimed[0].metric != results.primary:
            gain = overall.get(aimed[0].metric)
        else:
            gain = min(
                (one for one in aimed if one.group.kind == "named"), key=_before, default=None
            )
        if gain and results.primary in overall:
            found[name] = Trade(gain, overall[results.primary])
    return found


def _before(finding: Finding) -> float:
    return finding.reference.value if finding.reference else math.inf


def chosen_strengths(results: Results, by_remedy: Mapping[str, Trade]) -> Iterator[str]:
    """Where one method was tried at several strengths, the one to take."""
    rivals: dict[tuple[str, str, Group], dict[str, Trade]] = {}
    for name, trade in by_remedy.items():
        remedy = results.setup.roles[name].remedy
        assert remedy
        rivals.setdefault((remedy.parent, remedy.method, trade.gain.group), {})[name] = trade
    for pairs in (one for one in rivals.values() if len(one) > 1):
        gains = {
            name: abs(gain.estimate.value)
            for name, (gain, cost) in pairs.items()
            if gain.verdict == "better" and gain.estimate
            if cost.relative and cost.relative.value >= -_AFFORDABLE
        }
        limit = f"for at most {_AFFORDABLE:.0%} of {results.score()}"
        if gains:
            yield (
                f"Of {listing(list(pairs))}, take {max(gains, key=gains.__getitem__)}: it gains "
                f"most {limit}. That was judged on the test rows, so confirm it on later ones."
            )
        else:
            yield f"None of {listing(list(pairs))} measurably gains {limit}."


def representation(results: Results) -> Iterator[str]:
    is_focus = pl.col("group") == pl.col("share_of")
    rows = results.rows("representation", is_focus, metric=results.leading)
    for today in (row for row in rows if row["actual"]):
        equal = next(row for row in rows if row["share"] == 0.5 and not row["actual"])
        share, whom = percent(today.amount("share")), who(today.group)
        if today["share"] >= 0.5:
            yield sentence(
                f"{whom} already have {share} of the data, so equal shares would give them no more"
            )
        elif today["gap_high"] is None or today["gap_high"] >= 0 or not equal.amount("explained"):
            yield sentence(
                f"at today's {share} share of the data, {whom} have no clear shortfall under "
                f"{today['model']} for the shares to explain: their gap in "
                f"{results.score(results.leading)} is "
                f"{figure(today.amount('gap'), signed=True, interval=True)}"
            )
        else:
            doubt = ", which could be chance" if equal["explained_low"] <= 0 else ""
            yield sentence(
                f"going from {share} to half of the data closes "
                f"{percent(equal.amount('explained'), interval=True)} of the gap of {whom} under "
                f"{today['model']}{doubt}"
            )
