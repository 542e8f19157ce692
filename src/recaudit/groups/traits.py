"""Every usable column of the users in a few levels, for the search for segments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl

from recaudit.errors import InputError
from recaudit.groups.attributes import Attribute
from recaudit.groups.binning import binned, classify, numbers_of, present
from recaudit.groups.group import Group
from recaudit.groups.groupings import Grouping
from recaudit.groups.settings import GroupSettings, for_column
from recaudit.reading.settings import column_key

_RANGES = 6
_MOST_PLAIN_NUMBERS = 8  # with no more distinct numbers than this, each is a level
_AN_ID = re.compile(r"(^|_)(u?u?id|guid|zip|postcode|phone|email)(_|$)")


@dataclass(frozen=True, eq=False)
class Trait:
    grouping: Grouping  # its last group is `unknown`
    edges: tuple[Any, ...] = ()  # between its levels, if they are ranges

    def only(self, rows: np.ndarray) -> "Trait":
        """For these users, with all of its levels."""
        whole = self.grouping
        numbers = None if whole.numbers is None else whole.numbers[rows]
        return Trait(replace(whole, codes=whole.codes[rows], numbers=numbers), self.edges)


@dataclass(frozen=True)
class Condition:
    """One level of a trait, or a range of its numbers. Dates are seconds since 1970."""

    column: str
    value: str  # for people to read
    low: float | None = None
    high: float | None = None

    def met_by(self, traits: Sequence[Trait], users: int) -> np.ndarray:
        """The traits may be those of other users, whose ranges have other edges."""
        found = next((one.grouping for one in traits if one.grouping.name == self.column), None)
        if found is None:
            return np.zeros(users, bool)
        if self.low is None and self.high is None:
            return np.array([level == self.value for level in found.groups])[found.codes]
        numbers = found.numbers
        if numbers is None:  # few enough numbers to be levels
            numbers = pl.Series(found.groups).cast(pl.Float64, strict=False).to_numpy()[found.codes]
        low, high = (
            (-np.inf if self.low is None else self.low),
            (np.inf if self.high is None else self.high),
        )
        return np.asarray((numbers >= low) & (numbers < high))


def members_of(segment: Sequence[Condition], traits: Sequence[Trait], users: int) -> np.ndarray:
    return np.asarray(np.logical_and.reduce([one.met_by(traits, users) for one in segment]))


def as_group(segment: Sequence[Condition]) -> Group:
    return Group(
        "segment", tuple(one.column for one in segment), tuple(one.value for one in segment)
    )


def trait_of(
    name: str, attribute: Attribute | str, users: int, settings: GroupSettings
) -> Trait | str:
    """Or why the column cannot be searched. A fault in it stops nothing."""
    if isinstance(attribute, str):
        return attribute
    attribute = Attribute(attribute.reader.scratch(), present(attribute, settings))
    values, edges = attribute.rows["value"], for_column(settings.bins, name)
    distinct = values.n_unique()
    if not edges and distinct > _MOST_PLAIN_NUMBERS and not values.dtype.is_temporal():
        # Words such as names need no closer look than their first rows.
        numbers = numbers_of(name, attribute._replace(rows=attribute.rows.head(1000)), False)
        if _AN_ID.search(column_key(name)) and distinct > settings.max_groups:
            return "holds ids or free text"
        if numbers.null_count() <= len(numbers) // 100:
            numbers = numbers_of(name, attribute, False).drop_nulls()
            whole, span = (numbers == numbers.floor()).all(), np.ptp(numbers.to_numpy())
            if whole and distinct == len(values) > settings.max_groups and span < 2 * distinct:
                return "holds ids or free text"
            if not 1e-300 < span < 1e300:  # as floats, long ids may all be one number
                return "holds ids or free text"
            edges = _round_edges(numbers.to_numpy())
        elif (
            distinct > settings.max_groups
            and not values.cast(pl.String).str.contains(r"^\d{4}[-/]").all()
        ):
            return "holds ids or free text"
    try:
        found = classify(name, attribute, users, replace(settings, bins={name: edges or ()}))
        attribute.reader.finish()
    except InputError:
        return "has values that conflict or have two readings"
    if found.dated and not edges and found.grouping.known.any():
        assert found.grouping.numbers is not None
        seconds = found.grouping.numbers
        cuts = np.nanquantile(seconds, np.arange(1, _RANGES) / _RANGES).clip(0, 2.5e11)
        edges = tuple(
            sorted({datetime.fromtimestamp(cut, UTC).date().replace(day=1) for cut in cuts})
        )
        return Trait(binned(name, seconds, edges), edges)
    return as_trait(found.grouping, edges)


def as_trait(grouping: Grouping, edges: Sequence[Any] | None) -> Trait:
    return Trait(grouping, tuple(edges or ()) if grouping.numbers is not None else ())


def _round_edges(numbers: np.ndarray) -> tuple[float, ...]:
    """Quantiles, to as few digits as keep them apart, so that no edge is one person's value.

    A value that most users share, as 0 often is, gets a range of its own.
    """
    usual, whole = float(np.median(numbers)), bool((numbers == np.floor(numbers)).all())
    common = (numbers == usual).mean() > 0.5
    spread_out = numbers[numbers != usual] if common else numbers
    ranges = _RANGES // 2 if common else _RANGES
    cuts = np.quantile(spread_out, np.arange(1, ranges) / ranges, method="higher")
    digits = 1 - int(np.floor(np.log10(cuts[-1] - cuts[0] or np.ptp(numbers))))
    edges = {round(float(cut), min(digits, 0) if whole else digits) for cut in cuts}
    base = usual if common else float(numbers.min())
    edges = {edge for edge in edges | {base} if edge > numbers.min()}
    if (common or not edges) and numbers.max() > base:
        step = 10.0 ** np.floor(np.log10(numbers[numbers > base].min() - base))
        edges.add(base + (1 if whole else float(step)))
    return tuple(sorted(edges))
