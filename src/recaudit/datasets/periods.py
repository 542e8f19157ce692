"""Days, weeks and months."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

Length = Literal["day", "week", "month"]
MOST_PERIODS = 2000
_EVERY = {"day": "1d", "week": "1w", "month": "1mo"}
_LEEWAY = 0.1  # of a period's length


class Extent(NamedTuple):
    """How many rows a period has, and the times of its first and last."""

    rows: int
    first: float
    last: float

    def joined(self, other: "Extent") -> "Extent":
        ends = min(self.first, other.first), max(self.last, other.last)
        return Extent(self.rows + other.rows, *ends)


@dataclass(frozen=True)
class Calendar:
    """A period goes by its first day. Weeks start on Monday."""

    length: Length
    zone: str = "UTC"

    def starts(self, seconds: NDArray) -> pl.Series:
        """Of each time's period; null for NaN."""
        quarters = pl.Series(np.floor(seconds / 900), nan_to_null=True).cast(pl.Int64)
        distinct = quarters.unique().drop_nulls()  # no zone's offset is finer than a quarter hour
        moments = pl.from_epoch(distinct * 900).dt.replace_time_zone("UTC")
        days = moments.dt.convert_time_zone(self.zone).dt.date().dt.truncate(_EVERY[self.length])
        return quarters.replace_strict(distinct, days, default=None, return_dtype=pl.Date)

    def bounds(self, start: date) -> tuple[float, float]:
        after = start + timedelta({"day": 1, "week": 7, "month": 31}[self.length])
        after = after.replace(day=1) if self.length == "month" else after
        first, end = (datetime.combine(day, time(), ZoneInfo(self.zone)) for day in (start, after))
        return first.timestamp(), end.timestamp()

    def is_finished(self, periods: Sequence[tuple[date, Extent]]) -> bool:
        """Is the last of these? Its rows must run as near to its end as the others' usually do."""

        def unfilled(start: date, span: Extent) -> float:
            first, end = self.bounds(start)
            whole_days = (span.last - first) % 86_400 == 0  # a date stands for all of its day
            return (end - span.last - 86_400 * whole_days) / (end - first)

        *earlier, (start, span) = periods
        usual = np.median([unfilled(*one) for one in earlier[-8:]]) if earlier else 0.0
        one_stamp = not earlier and span.first == span.last
        return bool(one_stamp or unfilled(start, span) <= usual + _LEEWAY)

    def starts_later(self, start: date, now: Extent, stored: Extent) -> bool:
        """As a period does once its oldest rows have expired."""
        first, end = self.bounds(start)
        return now.rows < stored.rows and now.first - stored.first > (end - first) / 100
