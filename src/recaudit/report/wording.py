"""Numbers and lists as they are written in sentences and tables."""

from collections.abc import Iterable, Sequence


def signed(value: float, digits: int) -> str:
    return f"{value:+.{digits}f}".replace("-", "−")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(values: Iterable[float], format: str) -> str:
    """'0.031 to 0.045', or one number if both ends read the same."""
    ordered = sorted(values)
    low, high = (f"{value:{format}}".replace("-", "−") for value in (ordered[0], ordered[-1]))
    return low if low == high else f"{low} to {high}"


def listing(names: Sequence[str], most: int | None = None) -> str:
    """'a, b and c', or 'a, b and 7 more' past `most` names."""
    if most and len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def group_name(grouping: str, group: str) -> str:
    """'gender F', or 'age 60+ and gender F' for an intersection."""
    columns, values = grouping.split(" x "), group.split(" x ")
    if len(columns) != len(values):
        return f"{grouping} {group}"
    return listing([f"{column} {value}" for column, value in zip(columns, values, strict=True)])
