"""CPU kernels that gather and scatter the rows of an embedding table."""

import numpy as np
from numpy import ndarray

from recaudit.ops.jit import kernel
from recaudit.ops.threads import Share, owns
from recaudit.ops.vectors import Width, add_scaled, dot, full, load, store, times


@kernel
def multiply(
    starts: ndarray, columns: ndarray, values: ndarray, rows: ndarray, x: ndarray, plus: ndarray,
    scale: float, out: ndarray, size: Width, share: Share,
) -> None:  # fmt: skip
    """out = scale * (M[rows] @ x + plus), where an empty `plus` is left out."""
    zero = full(x, 0.0, size)
    for place, row in enumerate(rows):
        if not owns(share, place):
            continue
        targets, weights = columns[starts[row] : starts[row + 1]], values[starts[row] :]
        total = load(plus, place, size) if len(plus) else zero
        for entry in range(len(targets)):
            total = add_scaled(total, weights[entry], load(x, targets[entry], size))
        store(out, place, add_scaled(zero, scale, total))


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
