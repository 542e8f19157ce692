"""Two sets of scores for the same users, compared user by user."""

from collections.abc import Sequence

import numpy as np

from recaudit.statistics.arrays import Bools, Columns, Floats
from recaudit.statistics.cohorts import Cohorts, per_group
from recaudit.statistics.intervals import two_sided
from recaudit.statistics.multiplicity import holm


def changes(
    differences: Floats, cohorts: Cohorts, min_users: int, *, signed: bool = True
) -> tuple[Columns, Columns]:
    """Each group's mean of per-user `differences`, and the change in its gap to the other users.

    Both come with a 95% interval and an uncorrected p-value, and have the shape of `differences`
    with groups in place of users. With `signed` false these may be plain scores.
    """
    gap, scale = cohorts.contrast(differences, signed=signed)
    own, fewer = gap.group, np.minimum(gap.group.users, gap.others.users)
    means = [scale.low + scale.width * x for x in (own.mean, *own.interval())]
    gaps = [scale.width * x for x in (gap.value, *gap.interval())]
    enough = (per_group(cohorts.named, own.users) > 0) & (own.users >= min_users)
    return (
        _columns(means, own.z_score(0.5), own.users > 0, enough),
        _columns(gaps, gap.z_score(), fewer > 0, fewer >= min_users),
    )


def _columns(estimates: Sequence[Floats], z: Floats, exists: Bools, claimed: Bools) -> Columns:
    value, low, high = estimates
    claims = {"difference_low": low, "difference_high": high, "p_value": two_sided(z)}
    return {"difference": np.where(exists, np.where(np.abs(value) > 1e-14, value, 0), np.nan)} | {
        name: np.where(claimed, column, np.nan) for name, column in claims.items()
    }


def decided(
    p_adjusted: Floats, gain: Floats, alpha: float, words: tuple[str, str] = ("better", "worse")
) -> np.ndarray:
    found = p_adjusted <= alpha
    return np.select(
        [np.isnan(p_adjusted), found & (gain > 0), found], ["too few", *words], "inconclusive"
    )


def decided_within_metrics(
    p: Floats, gain: Floats, alpha: float, words: tuple[str, str] = ("better", "worse")
) -> Columns:
    """Metrics are the second axis, and each is corrected on its own."""
    adjusted = np.stack([holm(p[:, metric]) for metric in range(p.shape[1])], axis=1)
    return {"p_adjusted": adjusted, "verdict": decided(adjusted, gain, alpha, words)}
