"""The notions of group fairness that the paper surveys, adapted to top-k lists.

Each sets a group against the other known users, and comes with what random labels would give.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from recaudit.groups.groupings import Grouping
from recaudit.statistics.arrays import Floats, Ints, divide
from recaudit.statistics.cohorts import Cohorts, indicator
from recaudit.statistics.intervals import Z95

_GRID = 256
_BRIDGES, _BRIDGE_POINTS = 400, 64
_HALF_NORMAL = np.array([0.7979, 0.0313, 2.2414])  # mean and middle 95% of |z|


class Parity(NamedTuple):
    """Per group: the value, and its mean and middle 95% under random labels."""

    value: Floats
    random: Floats
    random_low: Floats
    random_high: Floats


class Outcomes(NamedTuple):
    """Per user, over their candidate items. Positive means listed; true means held out."""

    true_positives: Floats
    false_positives: Floats
    held_out: Floats
    not_held_out: Floats


def item_counts(items: sparse.csr_array, codes: Ints, groups: int) -> sparse.csr_array:
    """How often each group has each item."""
    return sparse.csr_array(
        indicator(codes, groups).astype(np.float32).tocsr() @ items, dtype=float
    )


def item_distance(counts: sparse.csr_array, named: np.ndarray) -> Floats:
    """Total variation distance between each group's distribution of items and the others'."""
    everyone, own = named @ counts, counts.sum(axis=1)
    rest = everyone.sum() - own
    row = np.repeat(np.arange(len(own)), np.diff(counts.indptr))
    shared = np.minimum(
        counts.data / own[row], divide(everyone[counts.indices] - counts.data, rest[row], 0)
    )
    distance = np.maximum(1 - np.bincount(row, shared, minlength=len(own)), 0)
    return np.where(named & (own * rest > 0), distance, np.nan)


def error_rate_gaps(outcomes: Outcomes, cohorts: Cohorts) -> dict[str, Parity]:
    """Gaps between rates that pool all of a group's user-item pairs.

    Under random labels such a gap is nearly normal, with the delta method's variance.
    """
    right, wrong, held_out, not_held_out = outcomes

    def terms(rows: Ints) -> Floats:
        top = np.column_stack([right[rows], wrong[rows], held_out[rows] - right[rows]])
        bottom = np.column_stack([held_out[rows], not_held_out[rows], wrong[rows]])
        return np.stack([top, bottom, top * top, top * bottom, bottom * bottom], axis=1)

    own = cohorts.totals(np.arange(len(right)), terms)  # type: ignore[arg-type]
    rest = np.round(cohorts.others(own), 6)  # so that an empty remainder is exactly 0
    gaps = divide(own[:, 0], own[:, 1]) - divide(rest[:, 0], rest[:, 1])
    top, bottom, squares, products, bottom_squares = (own + rest).swapaxes(0, 1)
    rate, users = divide(top, bottom), cohorts.labels["users"].to_numpy()[:, None]
    others = cohorts.others(users)
    spread = np.maximum(squares - 2 * rate * products + rate**2 * bottom_squares, 0)
    errors = divide(np.sqrt(spread * divide((users + others) ** 2, users * others)), bottom)
    true_rate, false_rate, treatment = (
        Parity(gap, 0 * error, -Z95 * error, Z95 * error)
        for gap, error in zip(gaps.T, errors.T, strict=True)
    )
    larger = np.fmax(np.abs(true_rate.value), np.abs(false_rate.value))
    return {
        "equal_opportunity": true_rate,
        "false_positive_rate": false_rate,
        "equalised_odds": Parity(larger, *np.outer(_HALF_NORMAL, np.fmax(*errors.T[:2]))),
        "treatment_equality": treatment,
    }


def wasserstein(steps: Floats, ranks: Ints, grouping: Grouping, seed: int) -> Parity:
    """The area between each group's distribution function of the scores and the others'.

    `steps` lie between the distinct scores, and `ranks` gives each user's among those. Under random
    labels the difference of the two functions is nearly a Brownian bridge.
    """
    shape = (len(grouping.groups), len(steps) + 1)
    counts = sparse.coo_array((np.ones(len(ranks)), (grouping.codes, ranks)), shape).tocsr()
    known, sizes = grouping.sizes[grouping.named].sum(), grouping.sizes
    everyone = ((grouping.named @ counts).cumsum() / max(known, 1))[:-1]
    # F_group - F_others = (F_group - F_all) * all / others
    areas = [
        np.abs(counts[[at]].toarray()[0].cumsum()[:-1] / size - everyone) @ steps
        for at, size in enumerate(sizes)
    ]
    points = np.minimum(everyone * _BRIDGE_POINTS, _BRIDGE_POINTS - 1).astype(int)
    widths = np.bincount(points, steps * np.sqrt(everyone * (1 - everyone).clip(0)), _BRIDGE_POINTS)
    times = (np.arange(_BRIDGE_POINTS) + 0.5) / _BRIDGE_POINTS
    covariance = np.minimum.outer(times, times) - np.outer(times, times)
    bridges = (
        np.random.default_rng(seed).standard_normal((_BRIDGES, _BRIDGE_POINTS))
        @ np.linalg.cholesky(covariance).T
    )
    null = np.abs(bridges / np.sqrt(times * (1 - times))) @ widths
    scale = np.sqrt(divide(known, np.maximum(sizes * (known - sizes), 0)))
    levels = [null.mean(), *np.quantile(null, [0.025, 0.975])]
    return Parity(areas * divide(known, known - sizes), *np.outer(levels, scale))


def generalised_parity(scores: Floats, numbers: Floats, shuffles: int, seed: int) -> Parity:
    """Mean distance of the smoothed score at each user's number from the overall mean.

    The kernel is Gaussian with Silverman's bandwidth, and is applied on a grid, as all pairs of
    users would be too many. Under random labels each cell's sum is nearly normal.
    """
    low, high = numbers.min(), numbers.max()
    if low == high:
        return Parity(*np.zeros((4, 1)))
    grid = np.linspace(low, high, _GRID)
    cells = np.rint((numbers - low) / (grid[1] - grid[0])).astype(int)
    bandwidth = 1.06 * numbers.std() * len(scores) ** -0.2
    kernel = np.exp(-0.5 * ((grid[:, None] - grid) / bandwidth) ** 2)
    users = np.bincount(cells, minlength=_GRID)
    noise = (
        np.random.default_rng(seed).standard_normal((shuffles, _GRID))
        * np.sqrt(users)
        * scores.std()
    )
    noise -= np.outer(noise.sum(axis=1), users / len(scores))
    sums = np.vstack([np.bincount(cells, scores - scores.mean(), _GRID), noise])
    value, *null = np.abs(divide(sums @ kernel, users @ kernel, 0)) @ users / len(scores)
    return Parity(*np.array([value, np.mean(null), *np.quantile(null, [0.025, 0.975])])[:, None])
