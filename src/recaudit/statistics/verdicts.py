"""Each group against all other users: gap, intervals, corrected p-value and verdict."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from recaudit.statistics.arrays import Bools, Columns, Floats, divide
from recaudit.statistics.cohorts import NO_DENOMINATORS, Cohorts, Denominators
from recaudit.statistics.intervals import Gap, Sample, Scale, two_sided
from recaudit.statistics.multiplicity import corrected
from recaudit.statistics.settings import AuditSettings

_Z_POWER = float(ndtri(0.8))


class Claim(NamedTuple):
    """A metric's column of scores, and the columns that must bear out any verdict on it."""

    column: int
    checks: tuple[int, ...] = ()
    higher_is_better: bool = True
    share: float = 1.0  # of `alpha`


def means_of(sample: Sample, scale: Scale, min_users: int) -> Columns:
    """Each group's mean and its 95% interval."""
    mean, low, high = (scale.low + scale.width * x for x in (sample.mean, *sample.interval()))
    enough = sample.users >= min_users
    return {
        "mean": np.where(sample.users > 0, mean, np.nan),
        "mean_low": np.where(enough, low, np.nan),
        "mean_high": np.where(enough, high, np.nan),
    }


def judge(
    values: Floats,
    claims: Sequence[Claim],
    cohorts: Cohorts,
    settings: AuditSettings,
    *,
    signed: bool = False,
    denominators: Denominators = NO_DENOMINATORS,
) -> Columns:
    """Test every group under every model.

    `values` has the axes user, column, model, and the results group, claim, model. Each column is
    corrected on its own. `signed` values are differences.
    """
    shares, permuted = np.ones(values.shape[1]), np.zeros(values.shape[1], bool)
    for claim in claims:
        shares[[claim.column, *claim.checks]] = claim.share
        permuted[[*claim.checks, claim.column][0]] = True  # no claim can outrun its first check
    permuted &= not denominators and cohorts.clusters is None  # such users are not exchangeable
    gap, scale = cohorts.contrast(values, signed=signed, denominators=denominators)
    tests = _test(gap, scale, values, cohorts, settings, shares, permuted)
    by_claim = [_confirmed(tests, claim, cohorts, settings) for claim in claims]
    return {name: np.stack([one[name] for one in by_claim], axis=1) for name in by_claim[0]}


def _test(
    gap: Gap,
    scale: Scale,
    values: Floats,
    cohorts: Cohorts,
    settings: AuditSettings,
    shares: Floats,
    permuted: Bools,
) -> Columns:
    users, others = gap.group.users, gap.others.users
    claimed, judged = (
        np.minimum(users, others) >= settings.min_users,
        cohorts.judged(settings.min_users),
    )
    z = np.where(claimed, gap.z_score(), 0)
    p_adjusted, critical = np.full(z.shape, np.nan), ndtri(1 - settings.alpha * shares[:, None] / 2)
    if claimed.any():
        levels = settings.alpha * shares
        p_adjusted[judged], critical = corrected(
            z[judged], values, cohorts, settings, levels, permuted
        )

    def where(shown: Bools, column: Floats) -> Floats:
        return np.where(shown, column, np.nan)

    compared = np.minimum(users, others) > 0
    value = where(compared, np.where(np.abs(gap.value) > 1e-14, gap.value, 0) * scale.width)
    others_mean = where(others > 0, scale.low + scale.width * gap.others.mean)
    low, high = (where(claimed, bound * scale.width) for bound in gap.interval())
    wide_low, wide_high = (where(claimed, bound * scale.width) for bound in gap.interval(critical))
    return (
        {"users": users.astype(int)}
        | means_of(gap.group, scale, settings.min_users)
        | {
            "others": others.astype(int),
            "others_mean": others_mean,
            "gap": value,
            "gap_low": np.minimum(low, value),
            "gap_high": np.maximum(high, value),
            "gap_low_family": np.minimum(wide_low, value),
            "gap_high_family": np.maximum(wide_high, value),
            "relative_gap": divide(value, np.abs(others_mean)),
            "relative_gap_low": divide(np.minimum(low, value), np.abs(others_mean)),
            "relative_gap_high": divide(np.maximum(high, value), np.abs(others_mean)),
            "p_value": where(claimed, two_sided(z)),
            "p_adjusted": where(claimed, np.minimum(p_adjusted / shares[:, None], 1)),
            "detectable_gap": where(compared, _detectable(gap, critical) * scale.width),
            "margin": settings.margin * np.abs(others_mean),
        }
    )


def _confirmed(tests: Columns, claim: Claim, cohorts: Cohorts, settings: AuditSettings) -> Columns:
    """To need several tests is to take the largest of their p-values."""
    own = {name: column[:, claim.column] for name, column in tests.items()}
    every = {name: column[:, [claim.column, *claim.checks]] for name, column in tests.items()}
    agree = (np.sign(every["gap"]) == np.sign(own["gap"])[:, None]).all(axis=1)
    claimed = ~np.isnan(own["p_value"])
    p = np.where(
        claimed, np.where(agree, np.nan_to_num(every["p_adjusted"], nan=1).max(axis=1), 1), np.nan
    )
    within = (every["gap_low"] >= -every["margin"]) & (every["gap_high"] <= every["margin"])
    found = p <= settings.alpha
    verdicts = {
        "not compared": ~cohorts.named[:, None] | (own["others"] == 0),
        "too few": ~claimed,
        "worse": found & ((own["gap"] < 0) == claim.higher_is_better),
        "better": found,
        "equivalent": within.all(axis=1),
    }
    detectable = own["detectable_gap"]
    if claim.checks:  # as a share of the mean, the first check may need the larger gap
        needed = divide(every["detectable_gap"][:, 1], np.abs(every["others_mean"][:, 1]), 0)
        detectable = np.maximum(detectable, np.nan_to_num(needed) * np.abs(own["others_mean"]))
    return own | {
        "p_adjusted": p,
        "p_unchecked": own["p_adjusted"],
        "detectable_gap": detectable,
        "verdict": np.select(list(verdicts.values()), list(verdicts), "inconclusive"),
    }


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
