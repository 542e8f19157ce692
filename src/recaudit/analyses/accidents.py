"""Finding the one item that does most to make a gap or a loss."""

from typing import Any, NamedTuple

import numpy as np

from recaudit.evidence.choices import Choices
from recaudit.evidence.observations import Observations
from recaudit.groups.groupings import Grouping
from recaudit.statistics.arrays import Bools, Floats
from recaudit.statistics.cohorts import Cohorts

WORTH_A_TEST = 0.1  # of a gap; a verdict survives losing less
_MOST_OF_THE_TEST = 1 / 3


def is_the_test(choices: Choices, item: int, cohorts: Cohorts, group: int) -> bool:
    """An item that is so much of everyone's choices is what the lists are for, and no accident."""
    own, others = cohorts.means(choices.means(choices.items == item))
    return bool(np.fmin(own, others)[group] >= _MOST_OF_THE_TEST)


class Item(NamedTuple):
    place: int
    name: str | None  # None if so few users chose it that its name would tell of them


def item_of(observed: Observations, place: int) -> Item:
    assert observed.lists
    runs = observed.lists.runs
    choosers = len(np.unique(runs.choices.users[runs.choices.items == place]))
    named = choosers >= (observed.setup.audit.withheld_under or 0)
    return Item(place, runs.holdouts[0].items.names[place] if named else None)


class ItemShifts:
    """About how far dropping each item would move a group's mean, or its gap."""

    def __init__(self, choices: Choices, effects: Floats, cohorts: Cohorts) -> None:
        self._choices, self._effects, self._cohorts = choices, effects, cohorts
        self._at = -1  # groups are asked for in order, so one grouping's sums are kept

    def of_mean(self, group: int) -> Floats:
        grouping, code = self._turn_to(group)
        return self._sums(self._codes == code) / grouping.sizes[code]

    def of_gap(self, group: int) -> Floats:
        own, (grouping, code) = self.of_mean(group), self._turn_to(group)
        size = grouping.sizes[code]
        return own - (self._known - own * size) / (grouping.sizes[grouping.named].sum() - size)

    def _turn_to(self, group: int) -> tuple[Grouping, int]:
        at = int(np.searchsorted(self._cohorts.starts, group, "right")) - 1
        grouping = self._cohorts.groupings[at]
        if at != self._at:
            self._at, self._codes = at, grouping.codes[self._choices.users]
            self._known = self._sums(grouping.named[self._codes])
        return grouping, group - int(self._cohorts.starts[at])

    def _sums(self, rows: Bools) -> Floats:
        items = len(self._choices.holdouts[0].items)
        sums: Any = np.bincount(self._choices.items[rows], self._effects[rows], items)
        return np.asarray(sums)
