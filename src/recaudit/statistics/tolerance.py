"""Has a group lost more than a tolerated share of its baseline, and can that be ruled out?"""

import numpy as np
from scipy.special import ndtr, ndtri

from recaudit.statistics.arrays import Columns, Floats, divide
from recaudit.statistics.changes import Sides
from recaudit.statistics.estimates import Estimate

GROSS_LOSS = 0.3  # of the baseline; a pass rules it out for every sizeable group
_Z_POWER = float(ndtri(0.8))


def _room(sides: Sides, sign: float, tolerance: float) -> Estimate:
    """Below 0 just where the loss is larger than that share, with the baseline's own noise."""
    return sides.change * sign + abs(sides.before) * tolerance


def _p_below(room: Estimate) -> Floats:
    """One-sided, that the room is below 0. One less this is the opposite test."""
    tail = ndtr(-room.z_score())
    return np.where(room.value < 0, tail, 1 - tail)


def loss_tests(sides: Sides, sign: float, tolerance: float, alpha: float) -> Columns:
    """Uncorrected, one-sided p-values for each group, and the users that would settle it.

    The two `looks` tests use the plain standard error: they can only withhold a pass, so the
    caution that protects a claim would here favour the release.
    """
    room, change = _room(sides, sign, tolerance), sides.change
    unchanged = np.maximum(np.abs(change.value), change.error) <= 1e-6 * np.abs(sides.before.value)
    beyond = _p_below(room)
    gross = _p_below(_room(sides, sign, max(GROSS_LOSS, tolerance)))
    low, high = room.interval()
    growth = divide((ndtri(1 - alpha) + _Z_POWER) * (high - low) / 3.92, room.value) ** 2
    tiny = 1e-300  # a loss that every user shares has no spread
    return {
        "beyond": beyond,
        "within": np.where(unchanged, 0, 1 - beyond),
        "not gross": np.where(unchanged, 0, 1 - gross),
        "looks beyond": ndtr(room.value / (room.error + tiny)),
        "looks lower": np.where(unchanged, 1, ndtr(change.value * sign / (change.error + tiny))),
        "growth": growth,
    }
