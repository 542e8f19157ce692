"""How far a list's categories are from those of the user's history (after Steck, RecSys 2018).

The Jensen-Shannon divergence in bits, from 0 to 1. An item's weight is shared equally among its
categories. A user whose history or list has no item with a category has no score.
"""

import numpy as np
from scipy import sparse
from scipy.special import entr

from recaudit.datasets.item_facts import Labelling
from recaudit.metrics.base import Metric, Scores, Served


def mix(items: sparse.csr_array, categories: Labelling) -> sparse.csr_array:
    """Each user's shares of the categories, from a users x items matrix."""
    totals = sparse.csr_array(items @ categories.shares[: items.shape[1]])
    totals.data /= np.repeat(totals.sum(axis=1), np.diff(totals.indptr))
    return totals


def _entropy(shares: sparse.csr_array) -> Scores:
    terms = sparse.csr_array((entr(shares.data), shares.indices, shares.indptr), shares.shape)
    return np.asarray(terms.sum(axis=1) / np.log(2))


def miscalibration(served: Served, k: int) -> Scores:
    assert served.categories
    past, shown = (
        mix(m, served.categories) for m in (served.holdout.train, served.lists.matrix(k))
    )
    divergence = _entropy((past + shown) / 2) - (_entropy(past) + _entropy(shown)) / 2
    defined = (np.diff(past.indptr) > 0) & (np.diff(shown.indptr) > 0)
    return np.where(defined, divergence.clip(0, 1), np.nan)


MISCALIBRATION = Metric(
    "Miscalibration",
    "How far the list's mix of categories is from the user's own: 0 is the same, 1 shares none.",
    miscalibration,
    higher_is_better=False,
    needs=("training rows", "categories"),
    follows_profile_size=True,
    reads_held_out=False,
)
