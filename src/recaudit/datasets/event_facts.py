"""What reading all interactions has shown, which preparing some users' rows needs."""

from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

import polars as pl

from recaudit.reading.lines import Lines


class RatingScale(NamedTuple):
    low: float | None = None  # of the ratings over 0, if there are any
    high: float | None = None
    binary: bool = True  # are all ratings 0 or 1?

    def widened(self, ratings: pl.Series) -> "RatingScale":
        known = pl.concat([ratings.filter(ratings > 0), pl.Series(self[:2], dtype=pl.Float64)])
        ends: Any = known.min(), known.max()
        return RatingScale(ends[0], ends[1], self.binary and ratings.is_in([0.0, 1.0]).all())


@dataclass(frozen=True)
class EventFacts:
    lines: list[Lines]  # of each `source`
    ratings: RatingScale = RatingScale()  # noqa: RUF009
    period: tuple[date, date] | None = None

    def place(self, *rows: dict[str, Any]) -> str:
        if len({row["source"] for row in rows}) == 1:
            return self.lines[rows[0]["source"]].place(*(row["line"] for row in rows))
        return " and ".join(self.place(row) for row in rows)
