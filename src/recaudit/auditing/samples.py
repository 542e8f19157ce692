"""Summing per-user scores by group. Scores have users first and any axes after."""

import numpy as np
from scipy import sparse

from recaudit.auditing.arrays import Bools, Floats, Ints
from recaudit.auditing.groupings import Grouping
from recaudit.auditing.intervals import Gap, Sample


def total(members: sparse.csr_array | sparse.csc_array, values: Floats) -> Floats:
    """Sum `values` over the users in each row of `members`."""
    sums = members @ values.reshape(len(values), -1)
    return np.asarray(sums).reshape(members.shape[0], *values.shape[1:])


def per_group(counts: Floats | Ints | Bools, like: Floats) -> Floats:
    """Shape one number per group so that it broadcasts against `like`."""
    return counts.astype(float).reshape(-1, *[1] * (like.ndim - 1))


def against_others(grouping: Grouping, sums: Floats) -> Gap:
    """Each group's gap, from `sums` of powers with the axes group, power, and any more."""

    def sample(users: Floats | Ints, totals: Floats) -> Sample:
        return Sample(per_group(np.maximum(users, 0), totals[:, 0]), totals.swapaxes(0, 1))

    others = sample(grouping.others(grouping.sizes), grouping.others(sums))
    return Gap(sample(grouping.sizes, sums), others)
