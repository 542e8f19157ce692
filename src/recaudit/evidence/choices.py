"""The held-out rows one by one, so that a gap can be looked at again in some of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recaudit.datasets.overview import Overview
from recaudit.reading.times import are_real
from recaudit.statistics.arrays import Bools, Floats, Ints, divide

DAY = 86_400
_FIRST_DAYS, _FIRST_SHARE = 3, 0.1  # whichever is the longer
_FINDS_NEW_ITEMS = 0.1  # of its score on the others
_ROWS_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Choices:
    """Those of all replicates end to end."""

    holdouts: Sequence[Overview]

    @cached_property
    def users(self) -> Ints:
        places = np.arange(len(self.holdouts[0]), dtype=np.int32)
        return _joined([places.repeat(one.held_out) for one in self.holdouts])

    @cached_property
    def items(self) -> Ints:
        return _joined([one.chosen for one in self.holdouts])

    @cached_property
    def weights(self) -> Floats:
        """In their user's score, so each user's add up to 1."""
        tested = sum(one.held_out > 0 for one in self.holdouts)
        shares = (divide(1, one.held_out * tested, 0).repeat(one.held_out) for one in self.holdouts)
        return _joined(list(shares))

    @cached_property
    def own(self) -> Bools | None:
        """Did the user find the item without the lists?"""
        if self.holdouts[0].own is None:
            return None
        return _joined([one.own for one in self.holdouts])

    @cached_property
    def on_new_items(self) -> Bools:
        """On items that nobody had chosen before. Without earlier rows, none is known to be."""
        return _joined(
            [(~one.chosen_before & one.has_history)[one.chosen] for one in self.holdouts]
        )

    @cached_property
    def times(self) -> Floats | None:
        if self.holdouts[0].times is None:
            return None
        return _joined([one.times for one in self.holdouts])

    @cached_property
    def has_real_times(self) -> bool:
        return self.times is not None and are_real(self.times)

    @cached_property
    def ages(self) -> Floats | None:
        """How long after the first of them each came, if all came after the lists were made."""
        if self.times is None or not self.holdouts[0].in_order:
            return None
        return np.asarray(self.times - self.times.min())

    @cached_property
    def has_real_ages(self) -> bool:
        return self.ages is not None and self.has_real_times

    @cached_property
    def first_span(self) -> float:
        """The age up to which a list counts as fresh."""
        assert self.ages is not None
        least = _FIRST_DAYS * DAY if self.has_real_ages else 0
        return max(least, float(np.quantile(self.ages, _FIRST_SHARE)))

    def too_new(self, scores: Floats) -> Bools:
        """Those on items that did not exist for a system with these scores. If it often finds items
        with no earlier row, the lack of one shows nothing."""
        new = self.on_new_items
        found = scores[new].mean() if new.any() else 0
        return new & (not new.all() and found < _FINDS_NEW_ITEMS * scores[~new].mean())

    def fresh(self, scores: Floats) -> Bools:
        """Those that a list made at the start could be expected to hold."""
        early = True if self.ages is None else self.ages <= self.first_span
        return np.asarray(~self.too_new(scores) & early)

    def means(self, scores: Floats | Bools, kept: Bools | None = None) -> Floats:
        """Each user's, over the rows `kept`. NaN for a user who has none of them."""
        weights = self.weights if kept is None else self.weights * kept
        count = len(self.holdouts[0])
        sums = np.bincount(self.users, weights * scores, count)
        return divide(sums, np.bincount(self.users, weights, count))

    def removal_effects(self, scores: Floats) -> Floats:
        """What dropping each row does to its user's score. To lose a user is to make them usual."""
        means, effects = self.means(scores), np.empty(len(scores))
        usual = float(np.nanmean(means))
        for start in range(0, len(scores), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            own, weights = means[self.users[rows]], self.weights[rows]
            without = divide(own - weights * scores[rows], (1 - weights).round(9), usual)
            effects[rows] = without - own
        return effects


def _joined(parts: list) -> np.ndarray:
    return np.asarray(parts[0]) if len(parts) == 1 else np.concatenate(parts)
