"""Item NDCG: the NDCG that each held-out item would get if it were the user's only one.

An item that follows m misses scores 1 / log₂(m + 2) if m < k, and a user scores their items' mean.
The other accuracy metrics move with the number of held-out items, and this one does not.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from recaudit.metrics.base import Metric, Scores, Served, discounts, ratio


class _Worth(NamedTuple):
    """What an item scores after so many misses. Each kind of user has a row."""

    table: Scores
    kinds: NDArray[np.integer]
    total: Scores  # per user: the sum of their row, had it no end
    rivals: NDArray[np.integer]  # per user: the items that a lone held-out item would compete with


def _of_hits(served: Served, k: int) -> Scores:
    hits, worth = served.hits, _worth(served, k)
    counts = np.bincount(hits.users, minlength=len(served))
    misses = hits.ranks - (np.arange(len(hits.users)) - (counts.cumsum() - counts)[hits.users])
    return np.asarray(worth.table[worth.kinds[hits.users], misses])


def item_scores(served: Served, k: int) -> Scores:
    """Of each test row."""
    scores = np.zeros(served.holdout.test.nnz)
    scores[served.hits.entries] = _of_hits(served, k)
    return scores


def item_ndcg(served: Served, k: int, gains: Scores | None = None) -> Scores:
    """`gains` weigh the test rows."""
    hits, scores = served.hits, _of_hits(served, k)
    if gains is None:
        return served.total(hits.users, scores) / served.holdout.held_out
    wanted = np.add.reduceat(gains, served.holdout.test.indptr[:-1])
    return ratio(served.total(hits.users, scores * gains[hits.entries]), wanted)


def item_ndcg_bound(
    served: Served, k: int, gains: Scores | None = None, *, cut_short: bool = False
) -> Scores:
    """Item NDCG with its two remaining biases turned the other way.

    A list that ends before k misses hides more of a busy user's hits, so hits are taken to go on at
    the list's own rate. A busy user also has fewer items left to rank, so chance is taken off.
    A list that was `cut_short` of k items is taken to go on to k.
    """
    worth, held_out = _worth(served, k), served.holdout.held_out
    hits = np.bincount(served.hits.users, minlength=len(served))
    misses = served.lists.lengths - hits
    passed = (worth.table.cumsum(axis=1) - worth.table)[worth.kinds, misses]
    total = discounts(k).sum() if cut_short else worth.total
    unseen = hits / (misses + 1) * np.maximum(total - passed, 0)
    unseen = np.minimum(unseen, (held_out - hits) * worth.table[worth.kinds, misses])

    def chance(rivals: NDArray[np.integer] | int) -> Scores:
        return np.asarray(discounts(k).cumsum()[np.minimum(rivals, k - 1)] / (rivals + 1))

    usual = chance(served.negatives or len(served.lists.names))
    return item_ndcg(served, k, gains) + unseen / held_out - chance(worth.rivals) + usual


def _worth(served: Served, k: int) -> _Worth:
    holdout, depth, weights = served.holdout, served.lists.items.shape[1], discounts(k)
    others = len(served.lists.names) - np.diff(holdout.seen.indptr) - holdout.held_out
    if not served.negatives:
        total = np.append(0, weights.cumsum())[np.minimum(served.lists.lengths, k)]
        table = np.append(weights, np.zeros(depth + 1))[None]
        return _Worth(table, np.zeros(len(served), np.int8), total, others)
    # All of a user's negatives are ranked together, so each item is set against a sample of them.
    pool, own = (_distinct(others, served.negatives * n) for n in (holdout.held_out, 1))
    sizes, kinds = np.unique(np.column_stack([pool, own]), axis=0, return_inverse=True)
    n, drawn = sizes.T[:, :, None]
    misses = np.minimum(np.arange(depth + 1), n)
    chances = sum(
        weight
        * np.exp(
            _log_choose(misses, j) + _log_choose(n - misses, drawn - j) - _log_choose(n, drawn)
        )
        for j, weight in enumerate(weights)
    )
    total = weights.cumsum()[np.minimum(own, k - 1)] * (pool + 1) / (own + 1)
    return _Worth(np.asarray(chances), kinds, total, own)


def _distinct(among: NDArray[np.integer], draws: NDArray[np.integer] | int) -> NDArray[np.integer]:
    """How many different items that many draws with replacement are expected to give."""
    return np.rint(among * (1 - (1 - 1 / np.maximum(among, 1)) ** draws)).astype(int)


def _log_choose(n: NDArray, r: NDArray | int) -> Scores:
    """-inf where there is no way to choose, as log Γ is infinite at 0 and below."""
    return np.asarray(gammaln(n + 1) - gammaln(r + 1) - gammaln(n - r + 1))


CHECKS = {"item_ndcg": item_ndcg, "item_ndcg_bound": item_ndcg_bound}
ITEM_NDCG = Metric(
    "Item NDCG",
    "NDCG with each held-out item judged alone, so that a user's number of them cannot move it.",
    item_ndcg,
    checks=CHECKS,
)
