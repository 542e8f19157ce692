"""Intra-list diversity (Ziegler et al., WWW 2005).

One minus the mean cosine between the categories of two listed items. A list with fewer than two
items that have a category has no score.
"""

import numpy as np
from scipy import sparse

from recaudit.datasets.item_facts import Labelling
from recaudit.metrics.base import Metric, Scores, Served, ratio


def diversity(served: Served, k: int) -> Scores:
    assert served.categories
    return diversity_of(served.lists.matrix(k), served.categories)


def diversity_of(shown: sparse.csr_array, categories: Labelling) -> Scores:
    """`shown` counts each user's items."""
    units = categories.shares.sqrt()
    count = shown @ (np.diff(units.indptr) > 0).astype(float)
    # ‖Σ v‖² counts each pair's cosine twice, and each item with itself once.
    cosines = (shown @ units).power(2).sum(axis=1) - count
    return (1 - ratio(cosines, count * (count - 1))).clip(0, 1)


DIVERSITY = Metric(
    "Diversity",
    "How unlike the listed items' categories are: 0 is all the same, 1 is none in common.",
    diversity,
    needs=("categories",),
    follows_profile_size=True,
    reads_held_out=False,
)
