"""The accidents that can make a verdict on lists, and the second looks that rule them out.

A verdict that fails one of them is withheld: it becomes `inconclusive`, with the reason beside it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from recaudit.analyses.accidents import WORTH_A_TEST, Item, ItemShifts, is_the_test, item_of
from recaudit.core.cause_names import MORE_TO_LIKE, ONE_ITEM, STALE_LISTS, USERS_WHO_LEFT
from recaudit.evidence.choices import Choices
from recaudit.evidence.observations import Observations
from recaudit.groups.group import Group
from recaudit.metrics.registry import COUNT_FREE, DEEP
from recaudit.statistics.arrays import Bools, Columns, Floats, divide, mean_where_known
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.intervals import Z95

GUARD_COLUMNS = ("withheld", "item", "own_choices")
CLAIMS = ("worse", "better", "equivalent")


class GapView(NamedTuple):
    """Each group's gap in one view of the evidence."""

    gap: Floats
    low: Floats
    high: Floats
    mean: Floats
    others_mean: Floats
    z: Floats  # with the gap's sign; 0 where there are too few users

    @classmethod
    def at(cls, values: Floats, cohorts: Cohorts, min_users: int) -> "GapView":
        gap, scale = cohorts.contrast(values[:, None])
        enough = np.minimum(gap.group.users, gap.others.users) >= min_users
        spans = (scale.width * one for one in (gap.value, *gap.interval()))
        means = (scale.low + scale.width * side.mean for side in (gap.group, gap.others))
        z = np.where(enough, np.sign(gap.value) * gap.z_score(), 0)
        return cls(*(one[:, 0] for one in (*spans, *means, z)))


def return_ratios(
    returns: Observations | None, cohorts: Cohorts | None = None
) -> dict[Group, float]:
    """Each group's return rate over the other users', where the two clearly differ."""
    if returns is None:
        return {}
    cohorts = cohorts or returns.cohorts
    view = GapView.at(returns.values[:, 0, 0], cohorts, returns.setup.audit.min_users)
    ratios = divide(view.mean, view.others_mean, np.inf)
    pairs = zip(cohorts.definitions, ratios, view.z, strict=True)
    return {group: float(ratio) for group, ratio, z in pairs if abs(z) >= Z95}


@dataclass(frozen=True, eq=False)
class Guards:
    """For the verdicts on one metric, under some systems together."""

    observed: Observations
    cohorts: Cohorts
    systems: Sequence[int]
    metric: str
    return_ratios: dict[Group, float]

    def columns(self, verdicts: np.ndarray) -> Columns:
        """For each group: why its verdict is `withheld`, any `item` that made it, and whether the
        users' `own_choices` bear it out."""
        found = {name: np.full(len(verdicts), None) for name in GUARD_COLUMNS}
        if not np.isin(verdicts, CLAIMS).any():
            return found
        found["withheld"][self._overturned_by_leavers(verdicts)] = USERS_WHO_LEFT
        if self.metric not in (COUNT_FREE, DEEP):
            return found
        if self.observed.measures[self.metric].basis == "randomised":
            found["withheld"][self._only_as_a_share(verdicts)] = MORE_TO_LIKE
        if self._has_one_list and not (fresh := self._choices.fresh(self._scores)).all():
            found["withheld"][~self._holds(fresh, verdicts)] = STALE_LISTS
        for group in np.flatnonzero(np.isin(verdicts, CLAIMS)).tolist():
            if accident := self._accident(group, verdicts):
                found["withheld"][group], found["item"][group] = ONE_ITEM, accident.name
        if self._choices.own is not None:
            agrees = np.where(self._holds(self._choices.own, verdicts), "agree", "do not agree")
            found["own_choices"] = np.where(np.isin(verdicts, CLAIMS), agrees, found["own_choices"])
        return found

    @property
    def _choices(self) -> Choices:
        return self.observed.choices

    @property
    def _has_one_list(self) -> bool:
        """Was a live system's list taken once, where its users would have had newer ones?"""
        names = self.observed.systems["model"].gather(list(self.systems))
        return not set(self.observed.supplied_once).isdisjoint(names)

    @cached_property
    def _scores(self) -> Floats:
        return self.observed.item_scores(self.metric, self.systems)

    def _view(self, values: Floats) -> GapView:
        return GapView.at(values, self.cohorts, self.observed.setup.audit.min_users)

    @cached_property
    def _values(self) -> Floats:
        values = self.observed.values[:, self.observed.columns.index(self.metric), self.systems]
        return mean_where_known(values, 1)

    @cached_property
    def _whole(self) -> GapView:
        return self._view(self._values)

    @cached_property
    def _margin(self) -> Floats:
        return self.observed.setup.audit.margin * np.abs(self._whole.others_mean)

    def _holds(self, kept: Bools, verdicts: np.ndarray) -> Bools:
        """A gap must be significant in those rows alone. They are fewer, so for `equivalent` their
        interval may be twice as wide."""
        settings, view = (
            self.observed.setup.audit,
            self._view(self._choices.means(self._scores, kept)),
        )
        margin = settings.margin * np.abs(view.others_mean)
        small = (np.abs(view.gap) <= margin) & (np.maximum(-view.low, view.high) <= 2 * margin)
        holds = np.where(verdicts == "equivalent", small, self._shows_it(view))
        return holds | ~np.isin(verdicts, CLAIMS)

    def _shows_it(self, view: GapView) -> Bools:
        least = ndtri(1 - self.observed.setup.audit.alpha / 2)
        return np.asarray(view.z * np.sign(self._whole.gap) >= least)

    def _only_as_a_share(self, verdicts: np.ndarray) -> Bools:
        """In random slots, users choose as much as they like. Those who like more than a list can
        hold have a smaller share of it listed, however good the list."""
        assert self.observed.lists
        in_all = self._view(self._values * self.observed.lists.runs.held_out)
        return np.isin(verdicts, ("worse", "better")) & ~self._shows_it(in_all)

    def _overturned_by_leavers(self, verdicts: np.ndarray) -> Bools:
        """Give a score of 0 to the users whom the side with the lower return rate lacks."""
        if not self.return_ratios:
            return np.zeros(len(verdicts), bool)
        whole = self._whole
        ratio = np.array([self.return_ratios.get(one, 1.0) for one in self.cohorts.definitions])
        low = whole.low - (1 - np.minimum(ratio, 1)) * whole.mean
        high = whole.high + (1 - 1 / np.maximum(ratio, 1)) * whole.others_mean
        overturned = {
            "better": low <= 0,
            "worse": high >= 0,
            "equivalent": np.maximum(-low, high) > self._margin,
        }
        chosen = [verdicts == verdict for verdict in overturned]
        return (ratio != 1) & np.select(chosen, list(overturned.values()), False)

    def _accident(self, group: int, verdicts: np.ndarray) -> Item | None:
        gap, shifts = self._whole.gap[group], self._item_shifts.of_gap(group)
        if verdicts[group] == "equivalent":
            item = int(np.abs(gap + shifts).argmax())
            suspect = abs(gap + shifts[item]) > self._margin[group]
        else:
            item = int((shifts * np.sign(gap)).argmin())
            suspect = -shifts[item] / gap >= WORTH_A_TEST
        if not suspect or is_the_test(self._choices, item, self.cohorts, group):
            return None
        if self._holds(self._choices.items != item, verdicts)[group]:
            return None
        return item_of(self.observed, item)

    @cached_property
    def _item_shifts(self) -> ItemShifts:
        return ItemShifts(self._choices, self._choices.removal_effects(self._scores), self.cohorts)
