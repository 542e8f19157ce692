"""One number for how unequal a whole grouping is, beside what random labels would give."""

from collections.abc import Sequence

import numpy as np

from recaudit.auditing.arrays import Bools, Floats, divide
from recaudit.auditing.gaps import Columns
from recaudit.auditing.groupings import Grouping
from recaudit.auditing.samples import per_group, total
from recaudit.auditing.settings import AuditSettings
from recaudit.auditing.shuffles import shuffled_totals

MEASURES = ("worst", "difference", "ratio", "variance", "variance_corrected", "recgap")
_DRAWS, _DRAWS_WHEN_LARGE = 999, 99


def measures(means: Floats, errors: Floats) -> Floats:
    """`MEASURES`, on a new last axis, of the group `means` (first axis) with squared `errors`."""
    groups = len(means)
    if not groups:
        return np.full((*means.shape[1:], len(MEASURES)), np.nan)
    ranked = np.sort(means, axis=0)
    variance = means.var(axis=0)
    corrected = np.maximum(variance * groups / max(groups - 1, 1) - errors.mean(axis=0), 0)
    # In sorted order, the i-th mean is the larger of i pairs and the smaller of the rest.
    pair_gaps = np.tensordot(2 * np.arange(groups) - groups + 1, ranked, axes=1)
    recgap = np.maximum(pair_gaps, 0) / max(groups * (groups - 1) / 2, 1)
    worst, best = ranked[0], ranked[-1]
    return np.stack([worst, best - worst, divide(worst, best, 1), variance, corrected, recgap], -1)


def disparity(values: Floats, groupings: Sequence[Grouping], settings: AuditSettings) -> Columns:
    """Results with the axes grouping, those of `values` after the users, and measure."""
    powers = np.stack([values, values**2], axis=-1)
    used = [each.named & (each.sizes >= settings.min_users) for each in groupings]
    sums = [total(each.members, powers) for each in groupings]
    value = np.stack(list(map(_of_totals, groupings, used, sums)))

    random = np.full((3, *value.shape), np.nan)
    measured = [index for index, groups in enumerate(used) if groups.any()]
    if measured:
        draws = _DRAWS if len(values) <= settings.permutation_limit else _DRAWS_WHEN_LARGE
        blocks = [
            [_of_totals(groupings[i], used[i], s) for i, s in zip(measured, block, strict=True)]
            for block in shuffled_totals(
                powers, [groupings[i] for i in measured], draws, settings.seed
            )
        ]
        null = np.concatenate(blocks, axis=1)
        random[0, measured] = null.mean(axis=1)
        random[1:, measured] = np.quantile(null, [0.025, 0.975], axis=1)

    counts = np.array([groups.sum() for groups in used])
    named = [each.named for each in groupings]
    return {
        "value": value,
        "random": random[0],
        "random_low": random[1],
        "random_high": random[2],
        "groups": per_group(counts, value).astype(int),
        "groups_left_out": per_group(np.array(list(map(sum, named))) - counts, value).astype(int),
        "value_all_groups": np.stack(list(map(_of_totals, groupings, named, sums))),
    }


def _of_totals(grouping: Grouping, used: Bools, sums: Floats) -> Floats:
    users = per_group(grouping.sizes[used], sums[..., 0])
    means = sums[used, ..., 0] / users
    spread = np.maximum(sums[used, ..., 1] / users - means**2, 0)
    return measures(means, spread / np.maximum(users - 1, 1))
