"""One number for how unequal a whole grouping is, beside what random labels would give."""

import numpy as np
import polars as pl

from recaudit.analyses.base import Analysis
from recaudit.evidence.observations import Observations
from recaudit.findings.publishing import PLAIN, UNSHARED, Summary
from recaudit.statistics.arrays import Floats, divide
from recaudit.statistics.cohorts import per_group

MEASURES = ("worst", "difference", "ratio", "variance", "variance_corrected", "recgap")
_RANDOM = ("random", "random_low", "random_high")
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
    ratio = np.where(low < 0, np.nan, divide(low, high, 1))
    return np.stack([worst, high - low, ratio, variance, corrected, recgap], -1)


def disparity(observed: Observations, _: float) -> pl.DataFrame:
    cohorts, settings = observed.cohorts, observed.setup.audit
    gap, scale = cohorts.contrast(observed.measured, denominators=observed.denominators)
    users, others = gap.group.users, gap.others.users
    means = np.where(users > 0, scale.low + scale.width * gap.group.mean, np.nan)
    errors = gap.group.error * scale.width**2
    first, second, _third = divide(gap.group.sums + gap.others.sums, users + others, 0)
    centres = scale.low + scale.width * first
    variances = np.maximum(second - first**2, 0) * scale.width**2
    random, parts = np.random.default_rng(settings.seed), []
    for grouping, start in zip(cohorts.groupings, cohorts.starts, strict=False):
        real = np.flatnonzero([group.kind == "named" for group in grouping.definitions])
        large = real[grouping.sizes[real] >= settings.min_users]
        draws = _DRAWS if means[large].size * _DRAWS <= _MOST_MEANS else _DRAWS_WHEN_LARGE
        known = max(1, grouping.sizes[grouping.named].sum())
        noise = _shuffled_means(grouping.sizes[large], known, draws, random) if len(large) else None
        for system, metric in np.ndindex(means.shape[:0:-1]):
            sign, counted = observed.signs[metric], users[start:, metric, system]
            # A group is as large as its users who have a value.
            enough = counted[large] >= settings.min_users
            used = (start + large[enough], metric, system)
            levels = np.full((3, len(MEASURES)), np.nan)
            if noise is not None and enough.any():
                spread = np.sqrt(variances[used] / users[used])[:, None]
                low, width = (one[metric, system] for one in scale)
                drawn = np.clip(centres[used][:, None] + spread * noise[enough], low, low + width)
                null = measures(drawn, spread**2, sign)
                levels = np.stack([null.mean(axis=0), *np.quantile(null, [0.025, 0.975], axis=0)])
            every = (start + real[counted[real] > 0], metric, system)
            hidden = grouping.pooled or (settings.withheld_under and len(every[0]) > enough.sum())
            whole = measures(means[every], errors[every], sign)
            parts.append(
                {
                    "system": system,
                    "place": metric,
                    "grouping": grouping.name,
                    "measure": MEASURES,
                    "value": measures(means[used], errors[used], sign).tolist(),
                    **dict(zip(_RANDOM, levels.tolist(), strict=True)),
                    "groups": enough.sum(),
                    "groups_left_out": len(real) - enough.sum() + grouping.pooled,
                    "value_all_groups": (whole * np.nan if hidden else whole).tolist(),
                    "_fewest": int(users[used].min()) if enough.any() else 0,
                }
            )
    table = pl.DataFrame(parts).sort("system", "place", maintain_order=True)
    table = table.explode(pl.selectors.list(), empty_as_null=True).fill_nan(None)
    keys = observed.systems[table["system"]].with_columns(observed.metrics[table["place"]])
    return keys.hstack(table.drop("system", "place"))


def _shuffled_means(
    sizes: np.ndarray, known: int, draws: int, random: np.random.Generator
) -> Floats:
    """The normal limit of the groups' means under random labels, in their own standard errors."""
    noise = random.standard_normal((len(sizes) + 1, draws))
    weights = np.sqrt(np.append(sizes, known - sizes.sum()) / known)
    return np.asarray((noise - per_group(weights, noise) * (weights @ noise))[:-1])


ANALYSIS = Analysis(
    disparity,
    dict.fromkeys(["value", "random"], Summary(("_fewest",)))
    | {"groups": PLAIN, "groups_left_out": UNSHARED, "value_all_groups": UNSHARED},
)
