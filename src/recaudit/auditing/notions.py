"""The notions of group fairness that the paper surveys, adapted to top-k lists.

Functions take `labels`, with one row of group codes per draw and one column per user with a known
value, so that the real labels and random ones go through the same code. Results have the axes
draw, group.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from recaudit.auditing.arrays import Floats, Ints, divide

_GRID = 256


class Outcomes(NamedTuple):
    """Per user, over their candidate items. Positive means listed; true means held out."""

    true_positives: Floats
    false_positives: Floats
    held_out: Floats
    not_held_out: Floats


def members(labels: Ints, groups: int) -> sparse.csr_array:
    """One row per draw and group, marking its users."""
    draws, users = labels.shape
    rows = (labels + groups * np.arange(draws)[:, None]).T.ravel()
    starts = np.arange(users + 1) * draws
    return sparse.csc_array((np.ones(rows.size), rows, starts), (draws * groups, users)).tocsr()


def item_distance(items: sparse.csr_array, labels: Ints, groups: int) -> Floats:
    """Total variation distance between each group's distribution of items and the others'."""
    counts = members(labels, groups) @ items
    everyone = np.bincount(items.indices, minlength=items.shape[1])
    own = counts.sum(axis=1)
    rest = everyone.sum() - own
    row = np.repeat(np.arange(len(own)), np.diff(counts.indptr))
    shared = np.minimum(
        counts.data / own[row], divide(everyone[counts.indices] - counts.data, rest[row], 0)
    )
    distance = np.maximum(1 - np.bincount(row, shared, minlength=len(own)), 0)
    return np.where(own * rest > 0, distance, np.nan).reshape(-1, groups)


def error_rate_gaps(outcomes: Outcomes, labels: Ints, groups: int) -> dict[str, Floats]:
    """Gaps between rates that pool all of a group's user-item pairs."""

    def rates(sums: Floats) -> Floats:
        right, wrong, held_out, not_held_out = sums.T
        return divide([right, wrong, held_out - right], [held_out, not_held_out, wrong])

    per_user = np.column_stack(outcomes)
    sums = members(labels, groups) @ per_user
    rest = np.round(per_user.sum(axis=0) - sums, 6)  # so that an empty remainder is exactly 0
    true_rate, false_rate, treatment = (rates(sums) - rates(rest)).reshape(3, -1, groups)
    return {
        "equal_opportunity": true_rate,
        "false_positive_rate": false_rate,
        "equalised_odds": np.fmax(np.abs(true_rate), np.abs(false_rate)),
        "treatment_equality": treatment,
    }


def wasserstein(scores: Floats, labels: Ints, groups: int) -> Floats:
    """The area between each group's distribution function of `scores` and the others'."""
    order = np.argsort(scores, kind="stable")
    steps = np.diff(scores[order])
    rises = np.flatnonzero(steps)
    ranked = labels[:, order]
    distances = np.empty((len(labels), groups))
    for group in range(groups):
        reached = np.cumsum(ranked == group, axis=1, dtype=np.int32)
        size, below = int(reached[0, -1]), reached[:, rises]
        # F_group - F_others = (F_group - F_all) * all / others
        area = np.abs(below / max(size, 1) - (rises + 1) / len(scores)) @ steps[rises]
        distances[:, group] = area * divide(len(scores), len(scores) - size)
    return distances


def generalised_parity(scores: Floats, numbers: Floats) -> Floats:
    """Mean distance of the smoothed score at each user's number from the overall mean.

    `numbers` has one row per draw. The kernel is Gaussian with Silverman's bandwidth, and is
    applied on a grid, as all pairs of users would be too many.
    """
    low, high = numbers[0].min(), numbers[0].max()
    if low == high:
        return np.zeros(len(numbers))
    grid = np.linspace(low, high, _GRID)
    cells = np.rint((numbers - low) / (grid[1] - grid[0])).astype(int)
    bandwidth = 1.06 * numbers[0].std() * len(scores) ** -0.2
    kernel = np.exp(-0.5 * ((grid[:, None] - grid) / bandwidth) ** 2)
    users = np.bincount(cells[0], minlength=_GRID)
    sums = np.stack([np.bincount(row, scores - scores.mean(), _GRID) for row in cells])
    return np.abs(divide(sums @ kernel, users @ kernel, 0)) @ users / len(scores)
