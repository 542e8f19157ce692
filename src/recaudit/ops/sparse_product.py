"""The product of two sparse matrices with positive entries, a few rows at a time."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy import ndarray, uint32
from torch import Tensor

from recaudit.ops.jit import compiled, kernel
from recaudit.ops.sparse import Sparse

_CACHED_ENTRIES = 2**19
_DEVICE_ENTRIES = 2**25


def dense_product(left: Sparse, right: Sparse) -> Tensor:
    """left @ right"""
    if not compiled(left.values):
        return torch.sparse.mm(left.to_torch(), right.to_torch()).to_dense()
    widths = torch.full((left.n_rows,), right.n_columns)
    return _product(left, right, widths, widths).values.view(left.n_rows, -1)


def product_parts(
    left: Sparse, right: Sparse, leading: Tensor | int = 0
) -> Iterator[tuple[Tensor, Sparse]]:
    """Rows, and those rows of left @ right, whose columns come in no order.

    A row stores all that is not zero, and at least its `leading` first columns.
    """
    n_columns, on_cpu = right.n_columns, compiled(left.values)
    terms = left.with_values(right.starts.diff().double()[left.columns]).row_sums().long()
    # Noting which columns a row touches pays only if it touches few.
    leads = torch.where((4 * terms < n_columns) & on_cpu, leading, n_columns).clamp(max=n_columns)
    room = (leads + terms).clamp(max=n_columns)
    budget = _CACHED_ENTRIES if on_cpu else _DEVICE_ENTRIES
    _, sizes = (room.cumsum(0) // budget).unique_consecutive(return_counts=True)
    for rows in left.all_rows().split(sizes.tolist()):
        if on_cpu:
            yield rows, _product(left.select(rows), right, leads[rows], room[rows])
        else:
            yield rows, Sparse.from_dense(dense_product(left.select(rows), right))


def _product(left: Sparse, right: Sparse, leads: Tensor, room: Tensor) -> Sparse:
    size = int(room.sum()) + 1
    out = torch.zeros_like(left.starts), left.columns.new_empty(size), left.values.new_empty(size)
    count = _multiply(*left.arrays(), *right.arrays(), right.n_columns, leads, *out)
    return Sparse(out[0], out[1][:count], out[2][:count], right.n_columns)


@kernel
def _multiply(
    starts: ndarray, columns: ndarray, values: ndarray,
    right_starts: ndarray, right_columns: ndarray, right_values: ndarray, n_columns: int,
    leads: ndarray, out_starts: ndarray, out_columns: ndarray, out_values: ndarray,
) -> int:  # fmt: skip
    totals = np.zeros(n_columns, values.dtype)
    for row, lead in enumerate(leads):
        # Unsigned indices spare Numba the check for negative ones.
        touched, count = out_columns[out_starts[row] :].view(uint32), np.uint64(lead)
        for n in range(lead):
            touched[n] = n
        for entry in range(starts[row], starts[row + 1]):
            first, last = right_starts[columns[entry]], right_starts[columns[entry] + 1]
            targets, weights = right_columns[first:last].view(uint32), right_values[first:last]
            weight = values[entry]
            for n in range(len(targets)):
                target = targets[n]
                if lead < n_columns:
                    touched[count] = target
                    count += np.uint64((totals[target] == 0) & (target >= lead))
                totals[target] += weight * weights[n]
        sums = out_values[out_starts[row] :]
        for n in range(int(count)):
            sums[n], totals[touched[n]] = totals[touched[n]], 0
        out_starts[row + 1] = out_starts[row] + int(count)
    return int(out_starts[-1])
