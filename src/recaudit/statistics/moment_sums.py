"""Sums of products of per-user terms, by group, in one pass."""

from collections.abc import Sequence
from itertools import combinations_with_replacement, permutations

import numpy as np
from numpy import ndarray

from recaudit.core.numba_cache import compiled_once

_USERS_AT_ONCE = 1 << 14  # their terms then stay in the processor's cache


def moment_sums(
    terms: Sequence[ndarray] | ndarray, codes: ndarray, groups: int, where: ndarray | None = None
) -> ndarray:
    """For each group, Σ uᵢ uⱼ uₖ over its users, where u is 1 and then the user's `terms`.

    `codes` has a row for each grouping, in which a user has the number of their group among all
    `groups`. Only the users `where` is true count.
    """
    size = len(terms) + 1
    triples = np.array(list(combinations_with_replacement(range(size), 3)), np.uint8)
    packed = np.zeros((groups, len(triples)))
    for start in range(0, codes.shape[1], _USERS_AT_ONCE):
        part = slice(start, start + _USERS_AT_ONCE)
        table = np.stack([term[part] for term in terms], dtype=float)
        rows = np.arange(table.shape[1]) if where is None else np.flatnonzero(where[part])
        _accumulate(table, np.ascontiguousarray(codes[:, part], np.int32), rows, triples, packed)
    sums = np.empty((groups, size, size, size))
    for i, j, k in permutations(triples.T):
        sums[:, i, j, k] = packed
    return sums


@compiled_once
def _accumulate(
    terms: ndarray, codes: ndarray, rows: ndarray, triples: ndarray, sums: ndarray
) -> None:
    own = np.ones(len(terms) + 1)
    for user in rows:
        for term in range(len(terms)):
            own[term + 1] = terms[term, user]
        for grouping in range(len(codes)):
            row = sums[codes[grouping, user]]
            for at in range(len(row)):
                row[at] += own[triples[at, 0]] * own[triples[at, 1]] * own[triples[at, 2]]
