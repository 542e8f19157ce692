"""The product of two sparse matrices with positive entries, a few rows at a time."""

from collections.abc import Callable

import numpy as np
import torch
from numpy import ndarray, uint32
from torch import Tensor

from recaudit.ops.jit import compiled, kernel
from recaudit.ops.sparse import Sparse, multiply
from recaudit.ops.threads import each
from recaudit.ops.vectors import prefetch

_CACHED_ENTRIES = 2**19
_DEVICE_ENTRIES = 2**25
_LINE, _FETCHED = 16, 128  # entries in a cache line, and of a row that are fetched ahead


def dense_product(left: Sparse, right: Sparse) -> Tensor:
    """left @ right"""
    if not compiled(left.values):
        return multiply(left, right.to_torch().to_dense())
    out = left.values.new_empty(left.n_rows, right.n_columns)

    def store(rows: Tensor, part: Sparse) -> None:
        out[rows] = part.values.view(len(rows), -1)

    for_product_parts(store, left, right, whole_rows=True)
    return out


def for_product_parts(
    use: Callable[[Tensor, Sparse], None], left: Sparse, right: Sparse, whole_rows: bool = False
) -> None:
    """Call `use` with rows, and those rows of left @ right. Their columns come in no order."""
    n_columns, on_cpu = right.n_columns, compiled(left.values)
    terms = right.starts.diff().double().index_select(0, left.columns)
    terms = left.with_values(terms).row_sums().long()
    # Noting which columns a row touches pays only if it touches few.
    whole = (terms >= n_columns) | whole_rows | (not on_cpu)
    room = terms.where(~whole, n_columns)
    budget = _CACHED_ENTRIES if on_cpu else _DEVICE_ENTRIES
    _, sizes = (room.cumsum(0) // budget).unique_consecutive(return_counts=True)

    def work(rows: Tensor) -> None:
        part = left.select(rows)
        if not on_cpu:
            return use(rows, Sparse.from_dense(dense_product(part, right)))
        size = int(room[rows].sum()) + 1
        starts, columns = torch.zeros_like(part.starts), part.columns.new_empty(size)
        out = starts, columns, part.values.new_empty(size)
        count = _multiply(*part.arrays(), *right.arrays(), n_columns, whole[rows], *out)
        return use(rows, Sparse(starts, columns[:count], out[2][:count], n_columns))

    each(work, left.all_rows().split(sizes.tolist()))


@kernel
def _multiply(
    starts: ndarray, columns: ndarray, values: ndarray,
    right_starts: ndarray, right_columns: ndarray, right_values: ndarray, n_columns: int,
    whole: ndarray, out_starts: ndarray, out_columns: ndarray, out_values: ndarray,
) -> int:  # fmt: skip
    totals = np.zeros(n_columns, values.dtype)
    for row in range(len(whole)):
        # Unsigned indices spare Numba the check for negative ones.
        touched, count = out_columns[out_starts[row] :].view(uint32), np.uint64(0)
        sums = out_values[out_starts[row] :]
        for entry in range(starts[row], starts[row + 1]):
            # The rows of `right` are short and scattered, so the processor cannot foresee them.
            ahead = columns[min(entry + 2, len(columns) - 1)]
            first, last = right_starts[ahead], right_starts[ahead + 1]
            for place in range(first, min(last, first + _FETCHED), _LINE):
                prefetch(right_columns, place)
                prefetch(right_values, place)
            first, last = right_starts[columns[entry]], right_starts[columns[entry] + 1]
            targets, weights = right_columns[first:last].view(uint32), right_values[first:last]
            weight = values[entry]
            if whole[row]:
                for n in range(len(targets)):
                    totals[targets[n]] += weight * weights[n]
                continue
            for n in range(len(targets)):
                target = touched[count] = targets[n]
                count += np.uint64(totals[target] == 0)
                totals[target] += weight * weights[n]
        if whole[row]:
            count = np.uint64(n_columns)
            for n in range(n_columns):
                touched[n], sums[n], totals[n] = n, totals[n], 0
        else:
            for n in range(int(count)):
                sums[n], totals[touched[n]] = totals[touched[n]], 0
        out_starts[row + 1] = out_starts[row] + int(count)
    return int(out_starts[-1])
