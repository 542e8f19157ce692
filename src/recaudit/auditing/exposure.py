"""What each group has in its profiles, and what it is shown."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from recaudit.auditing.arrays import Floats, divide
from recaudit.auditing.catalogue import Split
from recaudit.auditing.groupings import Grouping


def popularity(
    shown: sparse.csr_array, split: Split, groupings: Sequence[Grouping]
) -> dict[str, Floats]:
    members = sparse.vstack([grouping.members for grouping in groupings], format="csr")
    counts = members @ shown
    catalogue = shown.shape[1]
    listed = members @ np.diff(shown.indptr) * bool(split.train.nnz)
    own = members @ (split.mainstreamness * split.profile_size)
    return {
        "coverage": np.diff(counts.indptr) / catalogue,
        "mean_popularity": divide(counts @ split.popularity, listed),
        "history_popularity": divide(own, members @ split.profile_size),
        "gini": np.array([gini(counts.data[a:b], catalogue) for a, b in pairwise(counts.indptr)]),
    }


def gini(counts: Floats, catalogue: int) -> float:
    """Of `catalogue` items, of which those not in `counts` were never shown."""
    ranks = np.arange(catalogue - len(counts), catalogue) + 1
    return float(divide((2 * ranks - catalogue - 1) @ np.sort(counts), catalogue * counts.sum()))


def profiles(splits: Sequence[Split], groupings: Sequence[Grouping]) -> dict[str, Floats]:
    size = np.mean([split.profile_size for split in splits], axis=0)
    mainstreamness = np.mean([split.mainstreamness for split in splits], axis=0)
    rows = [
        [
            size[users].mean(),
            *np.quantile(size[users], [0.25, 0.5, 0.75]),
            mainstreamness[users].mean(),
        ]
        for grouping in groupings
        for users in np.split(grouping.members.indices, grouping.members.indptr[1:-1])
    ]
    names = ("profile_mean", "profile_q1", "profile_median", "profile_q3", "mainstreamness")
    return dict(zip(names, np.where(size.any(), np.transpose(rows), np.nan), strict=True))
