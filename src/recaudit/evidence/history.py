"""The periods behind some observations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

import polars as pl

Revision = Literal["restated", "late"]


@dataclass(frozen=True)
class Period:
    start: date
    rows: int
    finished: bool = True
    revised: Revision | None = None
    is_news: bool = False  # is it new, or revised, since the last news?


@dataclass(frozen=True, eq=False)
class History:
    periods: list[Period]
    # Each period's groups and metrics, with sums over fixed random sets of users.
    sums: pl.DataFrame = field(default_factory=pl.DataFrame)
    told: Sequence[str] = ()  # the alerts of earlier news

    @property
    def share_of_alpha(self) -> float:
        return look_share(sum(period.finished for period in self.periods))


def look_share(look: int) -> float:
    """The share of the error rate that is spent on that look at the data, counting from 1.

    The shares of all looks add up to 1, and half of that goes on the first 26.
    """
    look = max(look, 1)
    return 26 / ((look + 25) * (look + 26))
