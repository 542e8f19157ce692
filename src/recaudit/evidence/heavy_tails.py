"""A capped twin for a measure in which a few users outweigh all others."""

from typing import NamedTuple

import numpy as np

from recaudit.statistics.arrays import Floats, divide

_CAP, _FEWEST, _MOST_LOOKED_AT = 0.99, 200, 200_000
_HEAVY = 0.5  # the share of the variance that capping must remove


class Capped(NamedTuple):
    cap: float
    values: Floats


def capped(values: Floats, denominators: Floats | None) -> Capped | None:
    """At the 99th percentile of the users' values other than 0, if that steadies the measure."""
    step = 1 + len(values) // _MOST_LOOKED_AT
    sample, sizes = values[::step], 1 if denominators is None else denominators[::step]
    rates = divide(sample, sizes)
    if len(positive := rates[rates > 0]) < _FEWEST:
        return None
    cap = float(f"{np.quantile(positive, _CAP):.2g}")  # so that it is nobody's own value
    mean = np.nansum(sample) / np.sum(sizes * ~np.isnan(sample))
    before, after = (
        np.nanvar(one - mean * sizes) for one in (sample, np.minimum(sample, cap * sizes))
    )
    if after > (1 - _HEAVY) * before:
        return None
    return Capped(cap, np.minimum(values, cap if denominators is None else cap * denominators))
