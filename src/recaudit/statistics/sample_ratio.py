"""Do two arms hold the shares of the users that they should? If not, something lost some of
them."""

import numpy as np
from scipy.special import ndtr

from recaudit.statistics.arrays import Floats, Ints, divide

MISMATCH = 0.001  # the p-value under which the arms cannot be trusted
_FEWEST_EXPECTED = 10
_USUAL = np.array(
    [1 / 2, 2 / 5, 1 / 3, 3 / 10, 1 / 4, 1 / 5, 1 / 6, 0.15, 1 / 9, 0.1, 0.05, 0.02, 0.01]
)


def usual_share(share: float) -> float:
    """The nearest one that a test is likely to have been planned with."""
    options = np.append(_USUAL, 1 - _USUAL)
    return float(options[np.abs(options - share).argmin()])


def design_effect(clusters: Ints | None) -> float:
    """The most by which assigning whole clusters could inflate the variance of a count."""
    if clusters is None:
        return 1.0
    sizes = np.bincount(clusters).astype(float)
    return float(sizes @ sizes / sizes.sum())


def p_values(users: Floats, treated: Floats, share: float, inflation: Floats | float) -> Floats:
    """Two-sided, that `treated` of `users` is that share. NaN where there are too few to tell."""
    spread = np.sqrt(users * share * (1 - share) * inflation)
    z = divide(np.maximum(np.abs(treated - users * share) - 0.5, 0), spread)
    return np.where(users * min(share, 1 - share) >= _FEWEST_EXPECTED, 2 * ndtr(-z), np.nan)
