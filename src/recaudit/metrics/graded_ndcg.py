"""NDCG with ratings as gains (Järvelin and Kekäläinen 2002).

A missing or negative rating gains 0, and a user whose held-out items all gain 0 has no score.
"""

import numpy as np

from recaudit.datasets.holdout import owners_of
from recaudit.metrics.base import Metric, Scores, Served, discounts, ratio
from recaudit.metrics.item_ndcg import item_ndcg, item_ndcg_bound


def _gains(served: Served) -> Scores:
    assert served.holdout.ratings is not None
    return np.fmax(served.holdout.ratings, 0)


def graded_ndcg(served: Served, k: int) -> Scores:
    gains, hits, test = _gains(served), served.hits.within(k), served.holdout.test
    owners, weights = owners_of(test), np.append(discounts(k), 0)
    ranks = np.minimum(np.arange(test.nnz) - test.indptr[owners], k)
    ideal = served.total(owners, gains[np.lexsort((-gains, owners))] * weights[ranks])
    return ratio(served.total(hits.users, gains[hits.entries] * weights[hits.ranks]), ideal)


GRADED_NDCG = Metric(
    "Graded NDCG",
    "NDCG in which an item counts for as much as the user rated it.",
    graded_ndcg,
    needs=("ratings",),
    checks={
        "graded_item_ndcg": lambda served, k: item_ndcg(served, k, _gains(served)),
        "graded_item_ndcg_bound": lambda served, k: item_ndcg_bound(served, k, _gains(served)),
    },
)
