"""Each group against all other users: gap, intervals, corrected p-value and verdict."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from recaudit.auditing.arrays import Bools, Floats, divide
from recaudit.auditing.groupings import Grouping
from recaudit.auditing.intervals import Gap, Sample, Scale, two_sided
from recaudit.auditing.multiplicity import limiting_z, permuted_z, step_down
from recaudit.auditing.samples import against_others, per_group, total
from recaudit.auditing.settings import AuditSettings

Columns = dict[str, NDArray[Any]]
_Z_POWER = float(ndtri(0.8))


def group_means(values: Floats, grouping: Grouping, min_users: int) -> Columns:
    """Each group's mean and its 95% interval."""
    scale = Scale.of(values)
    sample = against_others(grouping, total(grouping.members, scale.powers(values))).group
    return _means(total(grouping.members, values), sample, scale, min_users)


def group_gaps(values: Floats, groupings: Sequence[Grouping]) -> tuple[Floats, Floats]:
    """Each group's gap, and the mean of the other known users that it is measured from."""
    means, others_means = [], []
    for grouping in groupings:
        sums = total(grouping.members, values)
        others = per_group(grouping.others(grouping.sizes) * grouping.named, sums)
        means.append(sums / per_group(grouping.sizes, sums))
        others_means.append(divide(grouping.others(sums), others))
    others_mean = np.concatenate(others_means)
    return np.concatenate(means) - others_mean, others_mean


def judge(values: Floats, groupings: Sequence[Grouping], settings: AuditSettings) -> Columns:
    """Test every group under every model.

    `values` has the axes user, family, model, and each family (a metric) is corrected on its
    own. The results have the axes group, family, model, with the groupings end to end.
    """
    scale = Scale.of(values)
    powers = scale.powers(values)
    gap = _stack([against_others(each, total(each.members, powers)) for each in groupings])
    judged = np.concatenate([each.judged(settings.min_users) for each in groupings])
    named = np.concatenate([each.named for each in groupings])
    compared = named[:, None, None] & (gap.others.users > 0)

    z = gap.z_score()
    p_adjusted = np.full(z.shape, np.nan)
    critical = np.asarray(ndtri(1 - settings.alpha / 2))
    if judged.any():
        tested = [each for each in groupings if each.judged(settings.min_users).any()]
        # Shuffles are exact when groups differ in nothing, but too lenient when a small group is
        # more skewed than the rest. The normal limit is not, so a claim must pass both.
        nulls = [limiting_z(values, tested, settings)]
        if len(values) <= settings.permutation_limit:
            nulls.append(permuted_z(powers, tested, settings))
        corrections = [step_down(z[judged], null, settings.alpha) for null in nulls]
        p_adjusted[judged], critical = (np.max(x, axis=0) for x in zip(*corrections, strict=True))

    def where(shown: Bools, column: Floats) -> Floats:
        return np.where(shown, column, np.nan)

    claimed = judged[:, None, None]
    sums = np.concatenate([total(each.members, values) for each in groupings])
    means = _means(sums, gap.group, scale, settings.min_users)
    value, others_mean = group_gaps(values, groupings)
    low, high = (where(claimed, bound * scale.width) for bound in gap.interval())
    wide_low, wide_high = (where(claimed, bound * scale.width) for bound in gap.interval(critical))
    margin = settings.margin * others_mean
    found = p_adjusted <= settings.alpha
    verdicts = {
        "not compared": ~compared,
        "too few": ~claimed,
        "worse": found & (value < 0),
        "better": found,
        "equivalent": (low >= -margin) & (high <= margin),
    }
    return means | {
        "others": np.where(named[:, None, None], gap.others.users, 0).astype(int),
        "others_mean": others_mean,
        "gap": value,
        "gap_low": np.minimum(low, value),
        "gap_high": np.maximum(high, value),
        "gap_low_family": np.minimum(wide_low, value),
        "gap_high_family": np.maximum(wide_high, value),
        "relative_gap": divide(value, others_mean),
        "p_value": where(claimed, two_sided(z)),
        "p_adjusted": p_adjusted,
        "detectable_gap": where(compared, _detectable(gap, critical) * scale.width),
        "margin": margin,
        "verdict": np.select(list(verdicts.values()), list(verdicts), "inconclusive"),
    }


def _means(sums: Floats, sample: Sample, scale: Scale, min_users: int) -> Columns:
    mean = sums / sample.users
    low, high = (scale.low + scale.width * bound for bound in sample.interval())
    enough = sample.users >= min_users
    return {
        "mean": mean,
        "mean_low": np.where(enough, np.minimum(low, mean), np.nan),
        "mean_high": np.where(enough, np.maximum(high, mean), np.nan),
    }


def _stack(gaps: Sequence[Gap]) -> Gap:
    def stacked(samples: Sequence[Sample]) -> Sample:
        users = np.concatenate([sample.users for sample in samples])
        return Sample(users, np.concatenate([sample.sums for sample in samples], axis=1))

    return Gap(stacked([gap.group for gap in gaps]), stacked([gap.others for gap in gaps]))


def _detectable(gap: Gap, critical: Floats) -> Floats:
    """The shortfall that a group of this size would reveal 80% of the time.

    The group is imagined to be like all known users, except that a share of it gets nothing.
    Its own scores play no more part than anyone's, so this is not observed power.
    """
    size, rest = gap.group.users, gap.others.users
    moments = (gap.group.sums + gap.others.sums) / np.maximum(size + rest, 1)
    others = Sample(rest, moments * rest)

    def keeping(share: Floats) -> Gap:
        return Gap(Sample(size, moments * size * share), others)

    def unlucky(share: Floats) -> Floats:
        """The mean that the group stays under, relative to the others, 80% of the time."""
        group = keeping(share).group
        return group.mean + _Z_POWER * np.sqrt(group.error + others.error)

    mean = moments[0]
    just_found = _largest(lambda share: keeping(share).z_score() >= critical, mean.shape)
    share = _largest(lambda share: unlucky(share) < just_found * mean, mean.shape)
    # Where even scoring nothing would not do, extend the scale below zero.
    level = keeping(np.ones_like(mean))
    shift = level.interval(critical)[1] + unlucky(np.ones_like(mean)) - mean
    return np.where(share > 0, (1 - share) * mean, np.maximum(shift, mean))


def _largest(holds: Callable[[Floats], Bools], shape: tuple[int, ...]) -> Floats:
    """Bisect, cell by cell, for the largest share from 0 to 1 at which `holds`."""
    share = np.zeros(shape)
    for step in 0.5 ** np.arange(1, 21):
        share += step * holds(share + step)
    return share
