"""Correcting for having looked at many models and groups.

Arrays of z-scores have the axes group, family, model. Each family is corrected on its own.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.special import ndtri

from recaudit.auditing.arrays import Floats, divide
from recaudit.auditing.groupings import Grouping
from recaudit.auditing.intervals import Gap, Sample, two_sided
from recaudit.auditing.samples import against_others
from recaudit.auditing.settings import AuditSettings
from recaudit.auditing.shuffles import shuffled_totals

_TIE = 1e-7  # equal scores summed in another order must still count as equal


def permuted_z(
    powers: Floats, groupings: Sequence[Grouping], settings: AuditSettings
) -> Iterator[Floats]:
    """Blocks of the judged groups' z-scores under random labels, with a first axis of draws."""
    for totals in shuffled_totals(powers, groupings, settings.draws, settings.seed):
        scores = []
        for grouping, sums in zip(groupings, totals, strict=True):
            gap = against_others(grouping, sums.swapaxes(1, 2))
            judged = grouping.judged(settings.min_users)
            sides = (Sample(s.users[judged], s.sums[:, judged]) for s in (gap.group, gap.others))
            scores.append(Gap(next(sides), next(sides)).z_score())
        yield np.concatenate(scores).swapaxes(0, 1)


def limiting_z(
    values: Floats, groupings: Sequence[Grouping], settings: AuditSettings
) -> Iterator[Floats]:
    """The normal limit of `permuted_z`.

    Two gaps correlate as their groups' contrasts do, times the correlation of their models.
    """
    contrasts = []  # per grouping, the weight that each judged gap gives to each group's users
    for grouping in groupings:
        others = -divide(grouping.named, grouping.others(grouping.sizes)[:, None], 0)
        np.fill_diagonal(others, divide(1, grouping.sizes, 0))
        contrasts.append(others[grouping.judged(settings.min_users)])
    pairs = list(zip(contrasts, (grouping.members for grouping in groupings), strict=True))
    by_group = _root(np.block([[a @ (m @ n.T) @ b.T for b, n in pairs] for a, m in pairs]))
    families = values.swapaxes(0, 1)
    by_model = np.stack([_root(np.atleast_2d(np.cov(scores.T))) for scores in families])
    random = np.random.default_rng(settings.seed)
    for start in range(0, settings.draws, 100):
        shape = (min(100, settings.draws - start), 1, len(by_group), values.shape[2])
        noise = by_group @ random.standard_normal(shape)
        yield np.abs(noise @ by_model).swapaxes(1, 2)


def _root(covariance: Floats) -> Floats:
    """The symmetric square root of the correlation matrix, which may be singular."""
    spread = np.sqrt(np.diag(covariance))
    weights, vectors = np.linalg.eigh(divide(covariance, np.outer(spread, spread), 0))
    return np.asarray(vectors * np.sqrt(np.maximum(weights, 0)) @ vectors.T)


def step_down(z: Floats, null: Iterable[Floats], alpha: float) -> tuple[Floats, Floats]:
    """Westfall and Young's adjusted p-values, and each family's critical z.

    The largest z is the smallest p, so this is their min-p procedure. As each p comes from a
    formula rather than from counting draws, a large family does not exhaust the resolution.
    """
    groups, families, models = z.shape
    observed = z.swapaxes(0, 1).reshape(families, -1)
    order = np.argsort(observed, axis=1, kind="stable")
    ascending = np.take_along_axis(observed, order, axis=1)
    reached, peaks = np.ones(observed.shape), []
    for block in null:
        ranked = block[:, order // models, np.arange(families)[:, None], order % models]
        running = np.maximum.accumulate(ranked, axis=2)
        reached += (running >= ascending - _TIE).sum(axis=0)
        peaks.append(running[:, :, -1].copy())
    largest = np.sort(np.concatenate(peaks), axis=0)
    # Neither chance in the draws nor a cautious z may leave a p-value below its uncorrected one.
    p = np.maximum(reached / (len(largest) + 1), two_sided(ascending))
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, np.maximum.accumulate(p[:, ::-1], axis=1)[:, ::-1], axis=1)
    critical = largest[-int(alpha * (len(largest) + 1))] + _TIE
    critical = np.maximum(critical, ndtri(1 - alpha / 2))
    return adjusted.reshape(families, groups, models).swapaxes(0, 1), critical[:, None]


def holm(p: Floats) -> Floats:
    """Holm's adjusted p-values, with all of `p` as one family. NaN marks a test not made."""
    order = np.argsort(p, axis=None)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(p.size, np.nan)
    scaled = p.ravel()[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted.reshape(p.shape)
