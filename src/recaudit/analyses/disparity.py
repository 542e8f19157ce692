"""One number for how unequal a whole grouping is, beside what random labels would give."""

import numpy as np
import polars as pl

from recaudit.auditing.scoreboard import Scoreboard
from recaudit.core.group_names import POOLED
from recaudit.statistics.arrays import Bools, Floats, divide, tabulate
from recaudit.statistics.cohorts import per_group

MEASURES = ("worst", "difference", "ratio", "variance", "variance_corrected", "recgap")
_DRAWS, _DRAWS_WHEN_LARGE = 999, 199
_MOST_MEANS = 2_000_000  # drawn for one grouping at the larger number


def measures(means: Floats, errors: Floats, signs: Floats | float = 1.0) -> Floats:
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
    low, high = ranked[0], ranked[-1]
    worst = np.where(np.asarray(signs) > 0, low, high)
    return np.stack([worst, high - low, divide(low, high, 1), variance, corrected, recgap], -1)


def disparity(board: Scoreboard, models: pl.DataFrame) -> pl.DataFrame:
    evidence, signs = board.evidence, board.signs[:, None]
    cohorts, settings = evidence.cohorts, evidence.settings
    gap, scale = cohorts.contrast(board.shown)
    users, others = gap.group.users, gap.others.users
    means = np.where(users > 0, scale.low + scale.width * gap.group.mean, np.nan)
    errors = gap.group.error * scale.width**2
    first, second, _ = divide(gap.group.sums + gap.others.sums, users + others, 0)
    centres, variances = (
        scale.low + scale.width * first,
        np.maximum(second - first**2, 0) * scale.width**2,
    )
    random, parts = np.random.default_rng(settings.seed), []
    for grouping, start in zip(cohorts.groupings, cohorts.starts, strict=False):
        real: Bools = grouping.named & (np.array(grouping.groups) != POOLED)
        named, used = (
            start + np.flatnonzero(one)
            for one in (real, real & (grouping.sizes >= settings.min_users))
        )
        levels = np.full((3, *means.shape[1:], len(MEASURES)), np.nan)
        if len(used):
            draws = _DRAWS if means[used].size * _DRAWS <= _MOST_MEANS else _DRAWS_WHEN_LARGE
            at = used[0]
            noise = _shuffled_means(
                grouping.sizes[used - start], grouping.sizes[grouping.named].sum(), draws, random
            )
            spread = np.sqrt(divide(variances[at], users[used]))[:, None]
            drawn = np.clip(
                centres[at] + spread * noise[:, :, None, None], scale.low, scale.low + scale.width
            )
            null = measures(drawn, spread**2, signs)
            levels = np.stack([null.mean(axis=0), *np.quantile(null, [0.025, 0.975], axis=0)])
        whole = measures(means[named], errors[named], signs)
        columns = {
            "value": measures(means[used], errors[used], signs),
            **dict(zip(("random", "random_low", "random_high"), levels, strict=True)),
            "groups": np.array(len(used)),
            "groups_left_out": np.array(len(named) - len(used) + grouping.pooled),
            "value_all_groups": whole * np.nan if grouping.pooled else whole,
        }
        turned = {
            name: one.transpose(2, 0, 1) if one.ndim else one for name, one in columns.items()
        }
        axes = [
            models.with_row_index("order"),
            board.metrics.to_frame().with_row_index("place"),
            pl.Series("measure", MEASURES),
        ]
        parts.append(tabulate(axes, turned).with_columns(grouping=pl.lit(grouping.name)))  # type: ignore[arg-type]
    return pl.concat(parts).sort("order", "place", maintain_order=True).drop("order", "place")


def _shuffled_means(
    sizes: np.ndarray, known: int, draws: int, random: np.random.Generator
) -> Floats:
    """The normal limit of the groups' means under random labels, in their own standard errors."""
    noise = random.standard_normal((len(sizes) + 1, draws))
    weights = np.sqrt(np.append(sizes, known - sizes.sum()) / known)
    return np.asarray((noise - per_group(weights, noise) * (weights @ noise))[:-1])
