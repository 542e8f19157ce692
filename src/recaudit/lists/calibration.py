"""Choosing from each list the items whose mix is most like the user's history.

Greedy, after Steck (RecSys 2018), on the overlap Σ √(p q) of the two mixes. That is submodular, is
close to the Jensen-Shannon divergence, and needs no logarithm.
"""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray
from scipy import sparse

from recaudit.core.numba_cache import compiled_once
from recaudit.datasets.top_lists import TopLists

_OVERLAP_WEIGHT = 1.35  # against an item's worth; at 0.5, MovieLens 1M loses under 3% on validation
_HALF_WORTH_RANK = 8


def matched(
    lists: TopLists,
    history: sparse.csr_array,
    shares: sparse.csr_array,
    ks: Sequence[int],
    strength: float,
) -> TopLists:
    """`shares` holds each item's labels. The items chosen for a k keep the parent's order."""
    ranks = np.arange(lists.items.shape[1])
    worth = (1 - strength) * _HALF_WORTH_RANK / (ranks + _HALF_WORTH_RANK)
    items, stages = np.empty_like(lists.items), np.array(sorted(ks))
    labels = (shares.indptr, shares.indices, shares.data.astype(np.float64), shares.shape[1])
    _match(
        lists.items,
        history.indptr,
        history.indices,
        *labels,
        worth,
        strength * _OVERLAP_WEIGHT,
        stages,
        items,
    )
    return TopLists(items, lists.names)


@compiled_once
def _match(
    lists: ndarray, past_starts: ndarray, past: ndarray, starts: ndarray, labels: ndarray,
    shares: ndarray, n_labels: int, worth: ndarray, weight: float, stages: ndarray, out: ndarray,
) -> None:  # fmt: skip
    wanted, have = np.zeros(n_labels), np.zeros(n_labels)
    gains, stage_of = np.empty(lists.shape[1]), np.empty(lists.shape[1], np.int64)
    for user, candidates in enumerate(lists):
        own, total = past[past_starts[user] : past_starts[user + 1]], 1e-12
        for item in own:
            for entry in range(starts[item], starts[item + 1]):
                wanted[labels[entry]] += shares[entry]
                total += shares[entry]
        length = np.count_nonzero(candidates >= 0)
        gains[:], stage_of[:], taken = np.inf, len(stages), 0
        for stage, k in enumerate(stages):
            gains[:] = np.inf
            while taken < min(k, length):
                best, best_gain = -1, -1.0
                for at in range(length):
                    # A gain can only fall as the list grows, so its last value bounds it.
                    if stage_of[at] == len(stages) and gains[at] > best_gain:
                        overlap, item = 0.0, candidates[at]
                        for entry in range(starts[item], starts[item + 1]):
                            share, held = wanted[labels[entry]], have[labels[entry]]
                            overlap += np.sqrt(share * (held + shares[entry])) - np.sqrt(
                                share * held
                            )
                        gains[at] = worth[at] + weight * overlap * np.sqrt(k / total)
                        if gains[at] > best_gain:
                            best, best_gain = at, gains[at]
                stage_of[best], taken = stage, taken + 1
                for entry in range(starts[candidates[best]], starts[candidates[best] + 1]):
                    have[labels[entry]] += shares[entry]
        place = 0
        for stage in range(len(stages) + 1):
            for at, item in enumerate(candidates):
                if stage_of[at] == stage:
                    out[user, place], place = item, place + 1
        for item in own:
            wanted[labels[starts[item] : starts[item + 1]]] = 0
        for item in out[user, :taken]:
            have[labels[starts[item] : starts[item + 1]]] = 0
