"""Two sets of scores for the same users, compared user by user."""

from collections.abc import Sequence

import numpy as np

from recaudit.auditing.arrays import Floats
from recaudit.auditing.gaps import Columns
from recaudit.auditing.groupings import Grouping
from recaudit.auditing.intervals import Scale, two_sided
from recaudit.auditing.samples import against_others, per_group, total


def mean_change(differences: Floats, groupings: Sequence[Grouping], min_users: int) -> Columns:
    """Each group's mean of per-user `differences`, its 95% interval and its uncorrected p-value.

    The results have the shape of `differences`, with the groupings' groups in place of users.
    """
    scale = Scale.of(differences, signed=True)
    powers = scale.powers(differences)
    parts = []
    for grouping in groupings:
        sample = against_others(grouping, total(grouping.members, powers)).group
        estimates = [scale.low + scale.width * x for x in (sample.mean, *sample.interval())]
        claimed = per_group(grouping.named & (grouping.sizes >= min_users), differences)
        parts.append(_columns(estimates, sample.z_score(0.5), claimed))
    return _concatenate(parts)


def gap_change(
    differences: Floats, groupings: Sequence[Grouping], min_users: int, *, signed: bool = True
) -> Columns:
    """As `mean_change`, for the change in each group's gap to the other users.

    With `signed` false, `differences` may be plain scores, and the result is their gap.
    """
    scale = Scale.of(differences, signed=signed)
    powers = scale.powers(differences)
    parts = []
    for grouping in groupings:
        gap = against_others(grouping, total(grouping.members, powers))
        exists = np.where(per_group(grouping.named, differences) * gap.others.users, 1, np.nan)
        estimates = [exists * scale.width * x for x in (gap.value, *gap.interval())]
        claimed = per_group(grouping.judged(min_users), differences)
        parts.append(_columns(estimates, gap.z_score(), claimed))
    return _concatenate(parts)


def _columns(estimates: Sequence[Floats], z: Floats, claimed: Floats) -> Columns:
    value, low, high = estimates
    claims = {"difference_low": low, "difference_high": high, "p_value": two_sided(z)}
    return {"difference": value} | {
        name: np.where(claimed, column, np.nan) for name, column in claims.items()
    }


def _concatenate(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
