"""One metric's gaps in every period, from the stored sums."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from recaudit.core.cause_names import ONE_PERIOD, SEASONS
from recaudit.evidence.history import History
from recaudit.evidence.observations import Observations
from recaudit.groups.group import Group
from recaudit.groups.groupings import IDENTITY, group_of
from recaudit.statistics.arrays import Floats, divide
from recaudit.statistics.trends import SETS, Series, Spread, gaps_of


@dataclass(frozen=True, eq=False)
class GapSeries:
    """Arrays have the axes period, group. An unfinished period comes last."""

    history: History
    metric: str
    min_users: int

    @cached_property
    def _rows(self) -> pl.DataFrame:
        places = {one.start: at for at, one in enumerate(self.history.periods)}
        rows = self.history.sums.filter(metric=self.metric).with_row_index("row")
        return rows.with_columns(
            at=pl.col("period").replace_strict(places),
            place=pl.col("row").min().over("_kind", "grouping", "group").rank("dense") - 1,
        )

    @cached_property
    def labels(self) -> pl.DataFrame:
        return self._rows.unique("place", maintain_order=True).select(IDENTITY.names())

    @cached_property
    def groups(self) -> list[Group]:
        return list(map(group_of, self.labels.iter_rows(named=True)))

    def column(self, name: str) -> np.ndarray:
        """Zero where a period lacks the group."""
        values = self._rows[name].to_numpy()
        shape = (2, SETS) if values.ndim > 1 else ()
        table = np.zeros((len(self.history.periods), len(self.labels), *shape), values.dtype)
        table[self._rows["at"].to_numpy(), self._rows["place"].to_numpy()] = values
        return table

    @cached_property
    def _sums(self) -> list[Floats]:
        return [np.moveaxis(self.column(name), 2, 0) for name in ("_own", "_others")]

    @cached_property
    def means(self) -> list[Floats]:
        """The group's, and the other users'."""
        return [divide(tops.sum(-1), bottoms.sum(-1)) for tops, bottoms in self._sums]

    @cached_property
    def gaps(self) -> tuple[Spread, Spread]:
        """As they are, and as shares of the other users' mean."""
        users = np.minimum(self.column("users"), self.column("others"))
        enough = np.where(users >= self.min_users, users, 0).astype(float)
        return gaps_of(self._sums[0], self._sums[1], self.column("_reach"), enough)

    @property
    def finished(self) -> int:
        return sum(period.finished for period in self.history.periods)

    def of_finished(self, sign: float = 1.0) -> list[Series]:
        return [
            Series(Spread(value * sign, influence * sign, reach, users))
            for value, influence, reach, users in (
                (part[: self.finished] for part in one) for one in self.gaps
            )
        ]

    def doubt(self, group: Group, gap: float, alpha: float) -> tuple[str, str | None] | None:
        """Why a gap in all periods together is not a lasting one, and the period that made it.

        It must keep half its size, or stay significant, within the periods less its worst.
        """
        matches = (at for at, one in enumerate(self.groups) if one.conditions == group.conditions)
        at = next(matches, None)
        if at is None or np.count_nonzero(self.gaps[0].users[: self.finished, at]) < 2:
            return None
        own = Spread(*(part[: self.finished, [at]] for part in self.gaps[0]))
        sign = -np.sign(gap)
        series = Series(own._replace(value=own.value * sign, influence=own.influence * sign))
        worst = np.nan_to_num(series.periods.value * series.periods.users).argmin(axis=0)

        def holds(mean: Spread) -> bool:
            return bool(-mean.value[0] >= abs(gap) / 2 or mean.p_below()[0] <= alpha / 2)

        first = np.zeros(1, int)
        if holds(series.over(first, self.finished, without=worst)):
            return None
        if not holds(series.over(first, self.finished)):
            return SEASONS, None
        return ONE_PERIOD, str(self.history.periods[worst[0]].start)


def series_of(observed: Observations) -> dict[str, GapSeries]:
    """By metric. There are none without a history of gaps."""
    history = observed.history
    if history is None or history.sums.is_empty():
        return {}
    return {
        name: GapSeries(history, name, observed.setup.audit.min_users)
        for name in observed.measures
        if name in history.sums["metric"]
    }
