"""Taking out of scores what a user's number of held-out or training items does to them."""

import numpy as np

from recaudit.statistics.arrays import Floats, Ints, divide
from recaudit.statistics.cohorts import indicator, total

_USERS_IN_A_STRATUM = 30


def strata(counts: Floats) -> Ints:
    """Users with the same count, joined with their neighbours until there are enough."""
    halves = np.rint(2 * counts).astype(np.int64)  # counts are means over seeds
    users = np.bincount(halves)
    numbers, number, filled = np.zeros(len(users), np.int32), 0, 0
    for at in np.flatnonzero(users):
        if filled >= _USERS_IN_A_STRATUM:
            number, filled = number + 1, 0
        numbers[at], filled = number, filled + users[at]
    return np.minimum(numbers, max(0, number - (filled < _USERS_IN_A_STRATUM)))[halves]


def at_equal_size(values: Floats, stratum: Ints) -> Floats:
    """Each score less its stratum's mean, plus everyone's."""
    members, present = indicator(stratum, stratum.max() + 1), ~np.isnan(values)
    sums, users = (
        total(members, np.where(present, values, 0)),
        total(members, present.astype(float)),
    )
    return values - (divide(sums, users, 0) - divide(sums.sum(0), users.sum(0), 0))[stratum]


def held_out_effect(values: Floats, count_free: Floats, stratum: Ints) -> tuple[Floats, Floats]:
    """The part of each score that is due to the user's number of held-out items, and a noisier form
    of it whose variance covers the fit.

    A metric is about some multiple of item NDCG, and the multiple depends on that number. The
    effect is what a user gains from their stratum's multiple over everyone's.
    """
    members = indicator(stratum, stratum.max() + 1)
    own, free = (total(members, np.nan_to_num(one)) for one in (values, count_free))
    usual = divide(own.sum(0), free.sum(0), 0)
    effect = count_free * np.where(free > 0, divide(own, free, 0) - usual, 0)[stratum]
    return effect, (values - usual * count_free) * bool(stratum.any())
