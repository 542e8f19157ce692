"""Accuracy of top-k lists: equations 1-5 of Chizari, Tajfar and Moreno-García (WEBIST 2024).

Ranks that a list lacks are misses, so a user with no list scores 0.
"""

import numpy as np

from recaudit.metrics.base import Metric, Scores, Served, discounts
from recaudit.metrics.item_ndcg import CHECKS


def ndcg(served: Served, k: int) -> Scores:
    """Σ over hits of 1 / log₂(rank + 1), over the same for ranks 1 to min(k, held-out items)."""
    hits, weights = served.hits.within(k), discounts(k)
    ideal = weights.cumsum()[np.minimum(served.holdout.held_out, k) - 1]
    return served.total(hits.users, weights[hits.ranks]) / ideal


def found(served: Served, k: int) -> Scores:
    return served.total(served.hits.within(k).users)


def reciprocal_rank(served: Served, k: int) -> Scores:
    hits, scores = served.hits.within(k), np.zeros(len(served))
    np.maximum.at(scores, hits.users, 1 / (hits.ranks + 1))
    return scores


NDCG = Metric(
    "NDCG",
    "1 if the list opens with the items that the user went on to choose, and 0 if it holds none.",
    ndcg,
    checks=CHECKS,
)
RECALL = Metric(
    "Recall",
    "The share of the user's held-out items that are in the list.",
    lambda served, k: found(served, k) / served.holdout.held_out,
    checks=CHECKS,
)
PRECISION = Metric(
    "Precision",
    "The share of the list's k places that hold a held-out item.",
    lambda served, k: found(served, k) / k,
    checks=CHECKS,
)
MRR = Metric("MRR", "One over the rank of the first held-out item.", reciprocal_rank, checks=CHECKS)
HIT = Metric(
    "Hit",
    "Whether the list holds any held-out item.",
    lambda served, k: np.minimum(found(served, k), 1),
    checks=CHECKS,
)
