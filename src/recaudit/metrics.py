"""Accuracy of top-k lists, per user: equations 1-5 of Chizari, Tajfar and Moreno-García (2024)."""

import numpy as np
from numpy.typing import NDArray

METRICS = ("ndcg", "recall", "precision", "mrr", "hit")


def per_user(
    hits: NDArray[np.bool_], held_out: NDArray[np.integer], k: int
) -> dict[str, NDArray[np.float64]]:
    """Score each user's first `k` ranks.

    `hits[u, r]` says whether rank r + 1 of user u's list is one of their `held_out[u]` items.
    Ranks that a list lacks are misses, so precision always divides by `k`. A user with no
    held-out item scores 0.
    """
    users, ranks = np.nonzero(hits[:, :k])  # hits are rare, so sum over them alone
    discount = 1 / np.log2(np.arange(k) + 2)
    relevant = np.maximum(held_out, 1)
    found = np.bincount(users, minlength=len(hits))
    gain = np.bincount(users, discount[ranks], minlength=len(hits))
    reciprocal = np.zeros(len(hits))
    np.maximum.at(reciprocal, users, 1 / (ranks + 1))
    return {
        "ndcg": gain / discount.cumsum()[np.minimum(relevant, k) - 1],
        "recall": found / relevant,
        "precision": found / k,
        "mrr": reciprocal,
        "hit": (found > 0).astype(np.float64),
    }
