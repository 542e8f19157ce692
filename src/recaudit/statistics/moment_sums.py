"""Sums of products of per-user terms, by group, in one pass."""

from itertools import combinations_with_replacement, permutations

import numpy as np
from numpy import ndarray

from recaudit.core.numba_cache import compiled_once


def moment_sums(terms: ndarray, codes: ndarray, groups: int) -> ndarray:
    """For each group, Σ uᵢ uⱼ uₖ over its users, where u is 1 and then the user's `terms`.

    `terms` has a row for each term. `codes` has a row for each grouping, in which a user has the
    number of their group among all `groups`, or a negative one in every row if they do not count.
    """
    size = len(terms) + 1
    triples = np.array(list(combinations_with_replacement(range(size), 3)), np.intp)
    packed = np.zeros((groups, len(triples)))
    _accumulate(np.ascontiguousarray(terms, float), np.ascontiguousarray(codes, np.int32), packed)
    sums = np.empty((groups, size, size, size))
    for i, j, k in permutations(triples.T):
        sums[:, i, j, k] = packed
    return sums


@compiled_once
def _accumulate(terms: ndarray, codes: ndarray, sums: ndarray) -> None:
    size = len(terms) + 1
    own, products = np.ones(size), np.empty(sums.shape[1])
    for user in range(terms.shape[1]):
        if codes[0, user] < 0:
            continue
        for term in range(1, size):
            own[term] = terms[term - 1, user]
        at = 0
        for i in range(size):
            for j in range(i, size):
                pair = own[i] * own[j]
                for k in range(j, size):
                    products[at] = pair * own[k]
                    at += 1
        for grouping in range(len(codes)):
            group = codes[grouping, user]
            for at in range(len(products)):
                sums[group, at] += products[at]
