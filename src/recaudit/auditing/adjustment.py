"""The gap that remains between users with the same profile size and mainstreamness."""

from dataclasses import replace

import numpy as np

from recaudit.auditing.arrays import Floats, divide
from recaudit.auditing.gaps import Columns
from recaudit.auditing.groupings import Grouping
from recaudit.auditing.intervals import Scale
from recaudit.auditing.samples import against_others, total

_USERS_PER_PIECE = 100
_MOST_PIECES = 8


def spline_basis(covariates: Floats) -> Floats:
    """Piecewise-linear terms for each covariate, bending at its quantiles.

    Accuracy is far from linear in profile size, and whatever a straight line missed would be
    put down to the group.
    """
    pieces = int(np.clip(len(covariates) // _USERS_PER_PIECE, 1, _MOST_PIECES))
    terms = []
    for column in covariates.T:
        knots = np.unique(np.quantile(column, np.arange(pieces) / pieces, method="lower"))
        terms.append(np.maximum(column[:, None] - knots, 0))
    basis = np.hstack(terms)
    spread = basis.std(axis=0)
    return divide(basis, np.where(spread > 1e-9, spread, 0), 0)


def adjusted_gaps(
    values: Floats, covariates: Floats, grouping: Grouping, min_users: int
) -> Columns:
    """Analysis of covariance, with slopes fitted within groups and robust (HC3) errors.

    The results have the shape of `values`, with groups in place of users.
    """
    shape = (len(grouping.groups), *values.shape[1:])
    gap, low, high = (np.full(shape, np.nan) for _ in range(3))
    judged = grouping.judged(min_users)
    if judged.any():
        known = replace(grouping, codes=grouping.codes[grouping.known])
        scores = values[grouping.known].reshape(len(known.codes), -1)
        fitted = _fit(scores, spline_basis(covariates[grouping.known]), known)
        for column, estimate in zip((gap, low, high), fitted, strict=True):
            column[judged] = estimate.reshape(shape)[judged]
    return {"adjusted_gap": gap, "adjusted_gap_low": low, "adjusted_gap_high": high}


def _fit(scores: Floats, basis: Floats, grouping: Grouping) -> list[Floats]:
    sizes = grouping.sizes[:, None]
    sums = total(grouping.members, basis)
    centres = divide(sums, sizes, 0)
    within = basis - centres[grouping.codes]
    imbalance = centres - divide(grouping.others(sums), grouping.others(sizes), 0)
    gram = within.T @ within
    weights, vectors = np.linalg.eigh(gram)
    inverse = vectors * divide(1, np.where(weights > 1e-9 * len(basis), weights, 0), 0) @ vectors.T

    adjusted = scores - basis @ (inverse @ (within.T @ scores))
    residuals = adjusted - divide(total(grouping.members, adjusted), sizes, 0)[grouping.codes]
    leverage = (within @ inverse * within).sum(axis=1)
    residuals /= np.maximum(1 - leverage, 1e-3)[:, None]
    pull = imbalance @ inverse
    slope_error = np.empty((len(sizes), scores.shape[1]))
    for column, residual in enumerate(residuals.T):
        weighted = within * residual[:, None]
        slope_error[:, column] = (pull @ (weighted.T @ weighted) * pull).sum(axis=1)
    del residuals

    # The imagined user of the intervals moves the same distance as before the adjustment.
    low, width = Scale.of(scores)
    scale = Scale(low + adjusted.mean(axis=0) - scores.mean(axis=0), width)
    gap = against_others(grouping, total(grouping.members, scale.powers(adjusted)))
    gap = replace(gap, extra_variance=np.maximum(slope_error, 0) / width**2)
    # Groups that differ in a way that never varies within a group cannot be made alike.
    comparable = np.isclose(pull @ gram, imbalance, atol=1e-4).all(axis=1, keepdims=True)
    return [np.where(comparable, part * width, np.nan) for part in (gap.value, *gap.interval())]
