"""Correcting for having looked at many models and groups.

Arrays of z-scores have the axes group, family, model. Each family is corrected on its own.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import ndtri

from recaudit.statistics.arrays import Bools, Floats, divide
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.intervals import Gap, Sample, Scale, two_sided
from recaudit.statistics.settings import MOST_PERMUTED, AuditSettings
from recaudit.statistics.shuffles import shuffled_totals

_TIE = 1e-6  # equal scores summed in another order must still count as equal
_FEWEST_DRAWS = 999
_NUMBERS_DRAWN = 4_000_000  # for a family; a larger one gets fewer draws
_USERS_CORRELATED = 50_000


def corrected(
    z: Floats,
    values: Floats,
    cohorts: Cohorts,
    settings: AuditSettings,
    levels: Floats,
    permuted: Bools,
) -> tuple[Floats, Floats]:
    """Adjusted p-values of the judged groups' `z`, and each family's critical z at its level.

    Shuffles are exact when groups differ in nothing, but too lenient when a small group is more
    skewed than the rest. The normal limit is not, so a claim must pass both. Shuffles are slow, and
    are made only for those families in `permuted` in which the limit has found something.
    """
    p, critical = np.empty(z.shape), np.empty((z.shape[1], 1))
    draws = min(settings.draws, max(_FEWEST_DRAWS, _NUMBERS_DRAWN // z[:, 0].size))
    for family, null in enumerate(limiting_z(values, cohorts, settings, draws)):
        own, level = z[:, family], levels[family]
        estimate, peaks = step_down(own.ravel(), [null])
        # Holm's bound takes over where the draws are too few to resolve a p-value.
        bound = holm(two_sided(own))
        p[:, family] = np.minimum(((estimate * draws + 1) / (draws + 1)).reshape(own.shape), bound)
        exceeding = int(level * (draws + 1) + 1e-9)
        found = np.sort(peaks)[-exceeding] + _TIE if exceeding else np.inf
        critical[family] = np.clip(found, ndtri(1 - level / 2), ndtri(1 - level / 2 / own.size))
    families = np.flatnonzero(permuted & (p.min(axis=(0, 2)) <= levels))
    if len(families) and len(values) <= MOST_PERMUTED:
        draws = min(settings.draws, max(_FEWEST_DRAWS, settings.draws // 10))
        nulls = np.concatenate(list(permuted_z(values[:, families], cohorts, settings, draws)))
        for at, family in enumerate(families.tolist()):
            estimate, peaks = step_down(z[:, family].ravel(), [nulls[:, :, at].reshape(draws, -1)])
            p[:, family] = np.maximum(p[:, family], estimate.reshape(p[:, family].shape))
            found = np.sort(peaks)[-1 - int(levels[family] * draws)] + _TIE
            critical[family] = max(critical[family], found)
    return p, critical


def permuted_z(
    values: Floats, cohorts: Cohorts, settings: AuditSettings, draws: int
) -> Iterator[Floats]:
    """Blocks of the judged groups' z-scores under random labels, with a first axis of draws."""
    powers, judged = Scale.of(values).powers(values), cohorts.judged(settings.min_users)
    for block in shuffled_totals(powers, cohorts.groupings, draws, settings.seed):
        totals = np.concatenate(block).swapaxes(1, 2)
        gap = Gap(Sample.of(totals[judged]), Sample.of(cohorts.others(totals)[judged]))
        yield gap.z_score().swapaxes(0, 1).astype(np.float32)


def limiting_z(
    values: Floats, cohorts: Cohorts, settings: AuditSettings, draws: int
) -> Iterator[Floats]:
    """The normal limit of `permuted_z` for each family in turn, as draws x tests.

    Two gaps correlate as their groups' contrasts do, times the correlation of their models.
    """
    sizes, each = cohorts.labels["users"].to_numpy()[:, None], np.eye(len(cohorts))
    contrasts = divide(each, sizes, 0) - divide(cohorts.others(each), cohorts.others(sizes), 0)
    contrasts = contrasts[cohorts.judged(settings.min_users)]
    by_group, models = _root(contrasts @ cohorts.overlaps @ contrasts.T), values.shape[2]
    random = np.random.default_rng(settings.seed)
    noise = random.standard_normal((draws * models, len(by_group)), np.float32) @ by_group
    noise = noise.reshape(draws, models, -1).swapaxes(1, 2).reshape(-1, models)
    for scores in values[:: 1 + len(values) // _USERS_CORRELATED].swapaxes(0, 1):
        present = ~np.isnan(scores)
        centred = np.where(present, scores - divide(np.nansum(scores, 0), present.sum(0), 0), 0)
        yield np.abs(noise @ _root(centred.T @ centred)).reshape(draws, -1)


def _root(covariance: Floats) -> Floats:
    """The symmetric square root of the correlation matrix, which may be singular."""
    spread = np.sqrt(np.diag(covariance))
    weights, vectors = np.linalg.eigh(divide(covariance, np.outer(spread, spread), 0))
    return np.asarray(vectors * np.sqrt(np.maximum(weights, 0)) @ vectors.T, np.float32)


def step_down(z: Floats, null: Iterable[Floats]) -> tuple[Floats, Floats]:
    """Westfall and Young's adjusted p-values for one family, and each draw's largest z.

    The largest z is the smallest p, so this is their min-p procedure. As each p comes from a
    formula rather than from counting draws, a large family does not exhaust the resolution.
    """
    order = np.argsort(z, kind="stable")
    reached, peaks = np.zeros(len(z)), []
    for block in null:
        running = np.maximum.accumulate(block[:, order], axis=1)
        reached += np.count_nonzero(running >= (z[order] - _TIE).astype(block.dtype), axis=0)
        peaks.append(running[:, -1].copy())
    # Neither chance in the draws nor a cautious z may leave a p-value below its uncorrected one.
    p = np.maximum(reached / sum(map(len, peaks)), two_sided(z[order]))
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[::-1])[::-1]
    return adjusted, np.concatenate(peaks)


def holm(p: Floats) -> Floats:
    """Holm's adjusted p-values, with all of `p` as one family. NaN marks a test not made."""
    order = np.argsort(p, axis=None)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(p.size, np.nan)
    scaled = p.ravel()[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted.reshape(p.shape)


def holm_by_column(p: Floats) -> Floats:
    """Each column is a family of its own."""
    return np.column_stack([holm(one) for one in p.T])
