"""CPU kernels that gather and scatter the rows of an embedding table."""

import numpy as np
from numpy import ndarray

from recaudit.ops.jit import kernel
from recaudit.ops.threads import Share, owns
from recaudit.ops.vectors import Width, add_scaled, dot, load, store, times


@kernel
def multiply_transposed(
    starts: ndarray, columns: ndarray, values: ndarray, rows: ndarray, x: ndarray, out: ndarray,
    size: Width, share: Share,
) -> None:  # fmt: skip
    """out += M[rows].T @ x"""
    for place, row in enumerate(rows):
        targets, weights = columns[starts[row] : starts[row + 1]], values[starts[row] :]
        source = load(x, place, size)
        for entry in range(len(targets)):
            target = targets[entry]
            if owns(share, target):
                store(out, target, add_scaled(load(out, target, size), weights[entry], source))


@kernel
def entry_dots(
    starts: ndarray, columns: ndarray, left: ndarray, right: ndarray, out: ndarray, size: Width,
    share: Share,
) -> None:  # fmt: skip
    """out[e] = left[row of e] . right[column of e]"""
    for row in range(len(starts) - 1):
        if not owns(share, row):
            continue
        targets, dots = columns[starts[row] : starts[row + 1]], out[starts[row] :]
        source = load(left, row, size)
        for entry in range(len(targets)):
            dots[entry] = dot(source, load(right, targets[entry], size))


@kernel
def pair_dots(
    table: ndarray, left: ndarray, right: ndarray, out: ndarray, size: Width, share: Share
) -> None:
    """out[n] = table[left[n]] . table[right[n]]"""
    for pair in range(len(out)):
        if owns(share, pair):
            out[pair] = dot(load(table, left[pair], size), load(table, right[pair], size))


@kernel
def dot_differences(
    table: ndarray, anchors: ndarray, firsts: ndarray, seconds: ndarray, out: ndarray, size: Width
) -> None:
    """out[n] = table[anchors[n]] . (table[firsts[n]] − table[seconds[n]])"""
    for n, anchor in enumerate(anchors):
        difference = add_scaled(load(table, firsts[n], size), -1.0, load(table, seconds[n], size))
        out[n] = dot(load(table, anchor, size), difference)


@kernel
def add_differences(
    table: ndarray, anchors: ndarray, firsts: ndarray, seconds: ndarray, weights: ndarray,
    out: ndarray, size: Width,
) -> None:  # fmt: skip
    """Add the gradient of Σ_n weights[n] `dot_differences`[n] to `out`."""
    for n, anchor in enumerate(anchors):
        first, second, vector = firsts[n], seconds[n], load(table, anchor, size)
        difference = add_scaled(load(table, first, size), -1.0, load(table, second, size))
        store(out, anchor, add_scaled(load(out, anchor, size), weights[n], difference))
        store(out, first, add_scaled(load(out, first, size), weights[n], vector))
        store(out, second, add_scaled(load(out, second, size), -weights[n], vector))


@kernel
def add_rows(
    out: ndarray, targets: ndarray, weights: ndarray, table: ndarray, sources: ndarray, size: Width,
    share: Share,
) -> None:  # fmt: skip
    """out[targets[n]] += weights[n] * table[sources[n]]"""
    own, count = np.empty(len(targets) + 1, np.int32), 0
    for pair, target in enumerate(targets):  # a branch here would keep loads from overlapping
        own[count] = pair
        count += owns(share, target)
    for pair in own[:count]:
        target, source = targets[pair], load(table, sources[pair], size)
        store(out, target, add_scaled(load(out, target, size), weights[pair], source))


@kernel
def row_products(
    left: ndarray, left_ids: ndarray, right: ndarray, right_ids: ndarray, out: ndarray, size: Width
) -> None:
    """out[n] = left[left_ids[n]] ⊙ right[right_ids[n]]"""
    for pair in range(len(out)):
        factors = load(left, left_ids[pair], size), load(right, right_ids[pair], size)
        store(out, pair, times(*factors))


@kernel
def add_products(
    out: ndarray, targets: ndarray, weights: ndarray, table: ndarray, sources: ndarray, size: Width
) -> None:
    """out[targets[n]] += weights[n] ⊙ table[sources[n]], where each weight is a row."""
    for pair, target in enumerate(targets):
        term = times(load(weights, pair, size), load(table, sources[pair], size))
        store(out, target, add_scaled(load(out, target, size), 1.0, term))
