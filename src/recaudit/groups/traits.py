"""Every usable column of the users in a few levels, for the search for segments."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recaudit.errors import InputError
from recaudit.groups.attributes import Attribute
from recaudit.groups.binning import binned, classify, numbers_of, present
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
        return Trait(
            Grouping(self.grouping.name, self.grouping.groups, self.grouping.codes[rows]),
            self.edges,
        )


def trait_of(
    name: str, attribute: Attribute | None, users: int, settings: GroupSettings
) -> Trait | str:
    """Or why the column cannot be searched. A fault in it stops nothing."""
    if attribute is None:
        return "it does not hold one plain value to a row"
    attribute = Attribute(attribute.reader.scratch(), present(attribute, settings))
    values, edges = attribute.rows["value"], for_column(settings.bins, name)
    distinct = values.n_unique()
    if not edges and distinct > _MOST_PLAIN_NUMBERS and not values.dtype.is_temporal():
        # Words such as names need no closer look than their first rows.
        numbers = numbers_of(name, attribute._replace(rows=attribute.rows.head(1000)), False)
        if _AN_ID.search(column_key(name)) and distinct > settings.max_groups:
            return "it holds ids or free text"
        if numbers.null_count() <= len(numbers) // 100:
            numbers = numbers_of(name, attribute, False).drop_nulls()
            whole, span = (numbers == numbers.floor()).all(), np.ptp(numbers.to_numpy())
            if whole and distinct == len(values) > settings.max_groups and span < 2 * distinct:
                return "it holds ids or free text"
            if not 1e-300 < span < 1e300:  # as floats, long ids may all be one number
                return "it holds ids or free text"
            edges = _round_edges(numbers.to_numpy())
        elif (
            distinct > settings.max_groups
            and not values.cast(pl.String).str.contains(r"^\d{4}[-/]").all()
        ):
            return "it holds ids or free text"
    try:
        found = classify(name, attribute, users, replace(settings, bins={name: edges or ()}))
        attribute.reader.finish()
    except InputError:
        return "its values conflict or have two readings"
    if found.dated and not edges:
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
    """Quantiles, to as few digits as keep them apart, so that no edge is one person's value."""
    cuts = np.quantile(numbers, np.arange(1, _RANGES) / _RANGES, method="higher")
    spread = cuts[-1] - cuts[0] or np.ptp(numbers)
    digits = 1 - int(np.floor(np.log10(spread)))
    digits = min(digits, 0) if (numbers == np.floor(numbers)).all() else digits
    edges = {round(float(cut), digits) for cut in cuts}
    above = numbers[numbers > numbers.min()].min()
    return tuple(sorted(edge for edge in edges if edge > numbers.min())) or (float(above),)


def write_traits(traits: Sequence[Trait], path: Path) -> None:
    """As each user's level in each trait. The levels' names are in the file's metadata."""
    levels = [(one.grouping.name, list(one.grouping.groups), one.edges) for one in traits]
    codes = pl.DataFrame({str(at): one.grouping.codes for at, one in enumerate(traits)})
    codes.write_parquet(
        path, compression_level=1, metadata={"levels": json.dumps(levels, default=str)}
    )


def read_traits(path: Path) -> list[Trait]:
    codes = pl.read_parquet(path, glob=False)
    with path.open("rb") as file:
        levels = json.loads(pl.read_parquet_metadata(file)["levels"])
    return [
        Trait(
            Grouping(name, groups, codes[:, at].to_numpy()),
            tuple(date.fromisoformat(edge) if isinstance(edge, str) else edge for edge in edges),
        )
        for at, (name, groups, edges) in enumerate(levels)
    ]
