"""A group that is worse off, in words: how much, why, how sure, and what to do."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import yaml

from recaudit.core import cause_names
from recaudit.findings import remedies
from recaudit.findings.finding import Action, Finding
from recaudit.findings.results import Results, Tables, is_group
from recaudit.findings.statements import Statement
from recaudit.findings.wording import (
    certainty,
    count,
    figure,
    how_many,
    is_lower,
    listing,
    name_of,
    percent,
    portion,
    relative_of,
    sentence,
    several,
    size_of,
    systems_of,
    these,
    versus,
    who,
)

_HARMS = {
    "miscalibration": "get lists from {} that are further from their own mix of categories",
    "popularity_lift": "are pushed further towards popular items by {}",
    "diversity": "get less varied lists from {}",
}
_WHO_HAS = {"has_list": "get a list", "full_list": "who have a list get a full one"}
_REASONS = {
    cause_names.LISTS: "comes from missing or short lists",
    cause_names.HISTORY: "comes from being new",
    cause_names.NEW_ITEMS: (
        "comes from their choosing items that were new since the lists were made"
    ),
    cause_names.SIZE: "goes with the length of their histories",
    cause_names.TASTE: "goes with how popular the items in their histories are",
}
_STEPS: dict[Action, str] = {
    "use remedy": "Consider {}, which narrowed the gap with no measured harm.",
    "use system": "Consider serving them from {}, under which they score measurably higher.",
    "fill lists": "Give every user a full list, from popular items if need be.",
    "make lists": (
        "Find why {} leaves their lists empty or short. Filling them with popular items is not "
        "enough."
    ),
    "tune": "Tune {} before acting, as it did not train well.",
    "best per group": "Models differ for this group, so try giving each group its best one.",
    "learn about new users": "No remedy here is likely to help: the gap lies with users of whom "
    "nothing is known yet.",
    "gather data": "Gather more of this group's interactions: equal shares of the data closed part "
    "of the gap.",
    "nothing helps": "No remedy here is known to help: equal shares of the data did not clearly "
    "close any of the gap.",
    "test representation": "Test whether more of this group's data would close the gap.",
    "rerank": "Re-rank {} towards each user's own history.",
    "inspect context": "Ask why their rows fall where they do, before blaming the ranking.",
    "run an experiment": "This shows a difference, and not that the recommender made it. An "
    "experiment with a control would.",
    "randomise": "Fill a few slots at random and name them under `via`. That shows whether the "
    "lists fail these users, or they only rely on them less.",
    "inspect lists": "Read a few of their lists from {}, and look for what it does differently for "
    "them.",
}


def claim(results: Results, finding: Finding, whom: str | None = None) -> str:
    """Worded no more strongly than its basis allows."""
    whom, system = whom or who(finding.group), systems_of(finding.subject)
    accuracy = results.metrics.get(finding.metric, {}).get("accuracy")
    if accuracy and finding.basis == "shaped":
        often = "less" if finding.verdict == "worse" else "more"
        return sentence(f"for {whom}, later choices appear {often} in the lists from {system}")
    if accuracy or _is_of_length(results, finding):
        return sentence(f"{whom} are served {finding.verdict} by {system}")
    if results.has_lists and finding.verdict == "worse" and finding.metric in _HARMS:
        return sentence(f"{whom} {_HARMS[finding.metric].format(system)}")
    side, under = "lower" if is_lower(finding) else "higher", f" under {system}" if system else ""
    return sentence(f"{whom} have {side} {label(results, finding)}{under}")


def _is_of_length(results: Results, finding: Finding) -> bool:
    """A missing or short list is seen directly, whatever the evidence."""
    return results.has_lists and finding.metric in _WHO_HAS


def label(results: Tables, finding: Finding) -> str:
    return results.score(finding.metric) if finding.metric in results.metrics else finding.metric


def brief(results: Results, own: Sequence[Finding]) -> str:
    """`own` are one group's findings, the most telling first."""
    size = _by_system(own) if _spans_systems(own) else _how_much(results, own[0])
    text = f"{claim(results, _merged(own), these(own[0]))} {size}"
    if confirming := own[0].details.get("confirming_users"):
        return f"{text} That is from {how_many(confirming)} of them, whom the search did not see."
    return text


def _spans_systems(own: Sequence[Finding]) -> bool:
    return len({finding.subject for finding in own}) > 1


def card(results: Results, own: Sequence[Finding], every: Sequence[Finding]) -> Statement:
    first = own[0]
    on_accuracy = next((one for one in own if not _is_of_length(results, one)), first)
    amounts = [_by_system(own)] if _spans_systems(own) else [_how_much(results, one) for one in own]
    details = {
        "How much": " ".join([*amounts, *_hit_rates(results, on_accuracy)]),
        "Why": " ".join(_why(results, on_accuracy)),
        "How sure": " ".join(_how_sure(first)),
        "Models": _models(on_accuracy),
        "Remedies tried": remedies.for_group(results, on_accuracy, every),
    }
    return with_step(claim(results, _merged(own), these(first)), first, details)


def with_step(text: str, finding: Finding, details: Mapping[str, str]) -> Statement:
    told = {question: answer for question, answer in details.items() if answer}
    if not (step := finding.step):
        return Statement(text, told)
    next_step = _STEPS[step.action].format(listing(step.systems, 3))
    return Statement(text, told | {"Next": next_step}, _yaml(step.config))


def headline(results: Results, own: Sequence[Finding]) -> str:
    return claim(results, _merged(own))


def _merged(own: Sequence[Finding]) -> Finding:
    """A segment is confirmed under each system on its own."""
    subject = tuple(dict.fromkeys(name for finding in own for name in finding.subject))
    return replace(own[0], subject=subject)


def _by_system(own: Sequence[Finding]) -> str:
    sizes = [f"{size_of(finding)} under {finding.subject[0]}" for finding in own]
    return f"They score lower than other users by {listing(sizes, 3)}."


def _how_much(results: Results, finding: Finding) -> str:
    score = label(results, finding)
    if _is_of_length(results, finding):
        return (
            f"{percent(finding.mean)} of them {_WHO_HAS[finding.metric]}, against "
            f"{percent(finding.reference)} of other users."
        )
    if results.metrics.get(finding.metric, {}).get("accuracy") and relative_of(finding):
        return f"Their recommendations score {versus(finding)}, on {score}."
    return (
        f"Their {score} is {versus(finding)}: {figure(finding.mean)}, against "
        f"{figure(finding.reference)} for other users."
    )


def _hit_rates(results: Results, finding: Finding) -> Iterator[str]:
    if results.scope.dated or not results.metrics.get(finding.metric, {}).get("accuracy"):
        return
    for row in results.rows("findings", is_group(finding.group), metric="hit", verdict="worse"):
        yield (
            f"The top {results.k} held something that they chose for "
            f"{percent(row.amount('mean'))} of them, and for {percent(row.amount('others_mean'))} "
            "of other users."
        )


def _why(results: Results, finding: Finding) -> Iterator[str]:
    if not results.has_lists and results.has("causes") and finding.metric == results.primary:
        yield _by_context(results, finding)
    if not results.metrics.get(finding.metric, {}).get("accuracy"):
        return
    shares = {cause.name: cause.share.value for cause in finding.causes}
    known = {name: share for name, share in shares.items() if name in _REASONS}
    # Where another cause works the other way, these add up to more than the gap.
    apportioned = len(known) == 1 or sum(known.values()) <= 1.1
    told = [
        f"{portion(share) if apportioned else 'part'} of it "
        f"{_REASONS[name]}{_counts(finding, name)}"
        for name, share in known.items()
    ]
    if told and cause_names.UNEXPLAINED in shares:
        told.append("the rest is unexplained")
    none = "it is not shown to go with missing lists, being new, or their histories"
    yield sentence("; ".join(told) or none)
    for raw in results.rows("findings", is_group(finding.group), metric=results.primary):
        more = raw["held_out"] > raw["others_held_out"]
        if cause_names.HELD_OUT in shares and not more:
            yield (
                f"Their plain {results.score()} is lower still, as they have fewer choices "
                "to check against. That is no fault of the lists, and is left out above."
            )
        elif raw["gap"] > 0 and more:
            yield (
                f"Plain {results.score()} does not show this, as they have more choices to check "
                "against. Liking more items than a list can hold would also explain it."
            )


def _by_context(results: Results, finding: Finding) -> str:
    assert results.setup.outcomes
    columns = results.setup.outcomes.context
    mixes = [cause for cause in finding.causes if cause.name in columns]
    told = [
        f"{portion(cause.share.value)} of it comes from the mix of {cause.name} in their rows"
        for cause in mixes
    ]
    same = f"at the same {listing(columns)}"
    if len(mixes) < len(finding.causes):
        told.append(f"{'the rest' if told else 'it'} remains {same}")
    elif told:
        told.append(f"no gap is shown {same}")
    return sentence("; ".join(told) or f"it is not clear whether it remains {same}")


def _counts(finding: Finding, cause: str) -> str:
    phrases = {
        cause_names.LISTS: {"no_list": "no list", "short_list": "a short one"},
        cause_names.HISTORY: {"no_history": "no history"},
    }
    counts = [
        f"{count(finding.details[name], 'user')} with {what}"
        for name, what in phrases.get(cause, {}).items()
        if name in finding.details
    ]
    return f" ({listing(counts)})" if counts else ""


def _how_sure(finding: Finding) -> Iterator[str]:
    if finding.p:
        yield certainty(finding.p)
    if view := finding.details.get("own_choices"):
        shows = "shows in them too" if view == "agree" else "is not shown in them"
        yield f"Users found some items without the lists, and the gap {shows}."
    if confirming := finding.details.get("confirming_users"):
        yield (
            "A search of all columns suggested this segment. The figures are from "
            f"{count(confirming, 'user')} in it whom the search did not see."
        )


def _models(finding: Finding) -> str:
    if len(finding.subject) < 2 or finding.metric not in ("ndcg", "item_ndcg"):
        return ""
    sides = [
        f"{side} under {listing(finding.details[name])}"
        for side, name in (("wider", "worse_under"), ("narrower", "better_under"))
        if name in finding.details
    ]
    return (
        f"The gap is {', and '.join(sides)}."
        if sides
        else "No model's gap is shown to differ from the others'."
    )


def _yaml(config: Mapping[str, Any]) -> str:
    def line(value: Any) -> str:
        options: Any = {"default_flow_style": True, "sort_keys": False, "allow_unicode": True}
        return str(yaml.safe_dump([value], width=10**6, **options).strip()[1:-1])

    return "\n".join(f"{key}: {line(value)}" for key, value in config.items())


def others_alike(findings: Sequence[Finding]) -> str:
    """Further groups with the same harm."""
    sizes = [f"({name_of(one.group)}), by {size_of(one)}" for one in findings]
    return f"{several(sizes, 3)}." if sizes else ""
