"""Numbers and lists as they are written in sentences and tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from recaudit.core.group_names import ALL, POOLED, UNKNOWN


def number(value: float | None, format: str) -> str:
    """With a real minus sign, and none before a zero."""
    if value is None:
        return "–"
    text = f"{value:{format}}"
    return text.replace("-", "−") if text.strip("+-0.%,") else text.lstrip("+-")


def estimate(row: Mapping[str, Any], name: str, format: str) -> str:
    value, low, high = (number(row[name + end], format) for end in ("", "_low", "_high"))
    return value if row[f"{name}_low"] is None else f"{value} ({low} to {high})"


def percent(share: float) -> str:
    return f"{abs(share):.0%}" if abs(share) >= 0.02 else f"{abs(share):.1%}"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def users(row: Mapping[str, Any]) -> str:
    return "about " * bool(row.get("about")) + count(row["users"], "user")


def span(values: Iterable[float], format: str) -> str:
    """'0.031 to 0.045', or one number if both ends read the same."""
    ordered = sorted(values)
    low, high = (number(value, format) for value in (ordered[0], ordered[-1]))
    return low if low == high else f"{low} to {high}"


def listing(names: Sequence[str], most: int | None = None) -> str:
    """'a, b and c', or 'a, b and 7 more' past `most` names."""
    if most and len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def several(clauses: Sequence[str], most: int) -> str:
    rest = [f"and {len(clauses) - most:,} more"] if len(clauses) > most else []
    return "; ".join([*clauses[:most], *rest])


def group_name(row: Mapping[str, Any]) -> str:
    """'gender F', or 'age 60+ and gender F' for an intersection. It reads after 'users with'."""
    grouping, group = row["grouping"], row["group"]
    columns, values = grouping.split(" x "), group.split(" x ")
    if grouping in (ALL, "segment"):
        return str(group)
    if group in (POOLED, UNKNOWN):
        return f"{'a rare' if group == POOLED else 'unknown'} {grouping}"
    if len(columns) != len(values):
        return f"{grouping} {group}"
    return listing([f"{column} {value}" for column, value in zip(columns, values, strict=True)])


def who(row: Mapping[str, Any]) -> str:
    return (
        "all users"
        if ALL == row["group"] == row["grouping"] or row["group"] == ALL
        else f"users with {group_name(row)}"
    )


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + "." * (not text.endswith("."))
