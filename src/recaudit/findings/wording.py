"""Figures, groups and lists as they are written. Each figure is rounded here, once."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from recaudit.findings.finding import Finding
from recaudit.findings.quantities import SMALLEST_CHANCE, Amount, Chance, Count, coarse_chance
from recaudit.groups.group import Group

CONTROL_CHARACTERS = "[\x00-\x1f\x7f-\x9f\ufffe\uffff]"  # they drive terminals, and break SVG
_PORTIONS = {
    0.1: "a tenth",
    0.2: "a fifth",
    0.25: "a quarter",
    1 / 3: "a third",
    0.5: "half",
    2 / 3: "two thirds",
    0.75: "three quarters",
    1.0: "all",
}


def printable(text: str) -> str:
    return re.sub(CONTROL_CHARACTERS, " ", text)


def number(value: float | None, format: str) -> str:
    """With a real minus sign, and none before a zero."""
    if value is None:
        return "–"
    text = f"{value:{format}}"
    return text.replace("-", "−") if text.strip("+-0.%,") else text.lstrip("+-")


def _written(amount: Amount, unit: str, sign: str, interval: bool, after: str) -> str:
    decimals = max(0, -math.floor(math.log10(amount.step) + 1e-9) - (2 if unit == "%" else 0))
    value, low, high = (
        number(one, f"{sign},.{decimals}{unit}") for one in (amount.value, amount.low, amount.high)
    )
    return (
        f"{value}{after} ({low} to {high})"
        if interval and amount.low is not None
        else value + after
    )


def figure(
    amount: Amount | None, *, signed: bool = False, interval: bool = False, after: str = ""
) -> str:
    """To three digits, or to as many as its step allows."""
    if amount is None:
        return "–"
    size = max(abs(one or 0) for one in (amount.value, amount.low, amount.high)) or 1
    finest = 10.0 ** (math.floor(math.log10(size)) - 2)
    return _written(amount.rounded(finest), "f", "+" if signed else "", interval, after)


def percent(
    share: Amount | None, *, signed: bool = False, interval: bool = False, after: str = ""
) -> str:
    if share is None:
        return "–"
    rounded = share.rounded(0.01 if abs(share.value) >= 0.02 or not share.value else 0.001)
    return _written(rounded, "%", "+" if signed else "", interval, after)


def setting_percent(share: float) -> str:
    return f"{100 * share:g}%"


def portion(share: float) -> str:
    return "about " + _PORTIONS[min(_PORTIONS, key=lambda known: abs(known - share))]


def how_many(amount: Count) -> str:
    if (shown := amount.rounded()) is None:
        return f"under {amount.least}"
    return f"about {shown:,}" if amount.step > 1 else f"{shown:,}"


def count(amount: Count | int, noun: str) -> str:
    text = how_many(amount if isinstance(amount, Count) else Count(amount))
    return f"{text} {noun}" if text == "1" else f"{text} {noun}s"


def certainty(p: Chance) -> str:
    shown = coarse_chance(p.value)
    odds = f"p < {SMALLEST_CHANCE:g}" if p.value < SMALLEST_CHANCE else f"p ≤ {shown:g}"
    unlikely = "Very unlikely" if shown <= 0.001 else "Unlikely"
    return f"{unlikely} to be chance ({odds}, corrected for every test made)."


def relative_of(finding: Finding) -> Amount | None:
    """None where a share would mislead: of a reference near 0, or across a change of sign."""
    relative, mean, reference = finding.relative, finding.mean, finding.reference
    if not (relative and mean and reference) or mean.value < -1e-12 or reference.value <= 0:
        return None
    if relative.value >= 2:
        return None
    return replace(relative, low=relative.low and max(relative.low, -1.0))


def size_of(finding: Finding, direction: str = "") -> str:
    """How far the mean is from the reference: '29% (22% to 36%)', or '29% lower (22% to 36%)'."""
    relative = relative_of(finding)
    if (amount := relative or finding.estimate) is None:
        return "an amount that rests on too few users to show"
    unsigned = -amount if amount.value < 0 else amount
    write, after = percent if relative else figure, f" {direction}".rstrip()
    if not unsigned.rounded().value:
        return f"under {write(Amount(unsigned.step, step=unsigned.step))}{after}"
    return write(unsigned, interval=True, after=after)


def versus(finding: Finding) -> str:
    return size_of(finding, "lower" if is_lower(finding) else "higher")


def is_lower(finding: Finding) -> bool:
    return bool(finding.estimate and finding.estimate.value < 0)


def movement(finding: Finding, score: str) -> str:
    """'NDCG@10 falls by 44% (39% to 49%)'. One whose direction is open gets signs instead."""
    if (estimate := finding.estimate) is None:
        return f"{score} has too few users behind it to show"
    if not estimate.value:
        return f"{score} is unchanged"
    if estimate.low is None or estimate.high is None or estimate.low < 0 < estimate.high:
        return f"{score} changes by {signed_change(finding)}"
    return f"{score} {'falls' if estimate.value < 0 else 'rises'} by {size_of(finding)}"


def signed_change(finding: Finding) -> str:
    if relative := relative_of(finding):
        return percent(relative, signed=True, interval=True)
    return figure(finding.estimate, signed=True, interval=True)


def listing(names: Sequence[str], most: int | None = None) -> str:
    """'a, b and c', or 'a, b and 7 more' past `most` names."""
    if most and len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def several(clauses: Sequence[str], most: int) -> str:
    rest = [f"and {len(clauses) - most:,} more"] if len(clauses) > most else []
    return "; ".join([*clauses[:most], *rest])


def whose(group: Group) -> str:
    """What follows 'users'."""
    if group.kind == "unknown":
        return f"with no value for {' or '.join(group.columns)}"
    if group.kind == "pooled":
        return f"in the small groups of {listing(group.columns)}"
    pairs = zip(group.columns, group.values, strict=True)
    return "whose " + listing([f"{column} is {value}" for column, value in pairs])


def who(group: Group) -> str:
    return "all users" if group.kind == "everyone" else f"users {whose(group)}"


def these(finding: Finding) -> str:
    """'the 1,411 users whose plan is free'."""
    users = count(finding.users, "user").replace("about", "roughly")
    return (
        f"all {users}"
        if finding.group.kind == "everyone"
        else f"the {users} {whose(finding.group)}"
    )


def name_of(group: Group) -> str:
    """For a table or a list: 'plan: free', or 'age: 20-39, gender: M'."""
    if group.kind == "everyone":
        return "all users"
    if not group.values:
        return (
            f"{' and '.join(group.columns)}: "
            f"{'no value' if group.kind == 'unknown' else 'small groups'}"
        )
    return ", ".join(
        f"{column}: {value}" for column, value in zip(group.columns, group.values, strict=True)
    )


def names_of(groups: Sequence[Group], most: int) -> str:
    return listing([f"({name_of(group)})" for group in groups], most)


def the_item(finding: Finding) -> str:
    item = finding.details.get("item")
    return f"the item {item[:60]!r}" if item else "one item"


def systems_of(subject: Sequence[str]) -> str:
    return listing(subject) if len(subject) < 4 else f"the {len(subject)} models"


def sentence(text: str) -> str:
    """For text that opens with a word of ours: a user's name keeps its case."""
    return text[:1].upper() + text[1:] + "."
