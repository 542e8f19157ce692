"""A compressed-row sparse matrix with differentiable products."""

import warnings
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

import torch
from numpy import ndarray
from torch import Tensor
from torch.nn.functional import embedding_bag

from recaudit.ops import row_kernels
from recaudit.ops.jit import compiled, in_registers, kernel
from recaudit.ops.threads import each, shared, threads_for
from recaudit.ops.vectors import width


@dataclass(frozen=True)
class Sparse:
    starts: Tensor  # row r holds the entries starts[r] to starts[r + 1]
    columns: Tensor
    values: Tensor
    n_columns: int
    symmetric: bool = False
    # What follows from the places of the entries. `with_values` hands it on.
    _known: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def from_sorted(
        cls, rows: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]
    ) -> Self:
        """Build from entries that are already in row order."""
        starts = torch.searchsorted(rows, torch.arange(shape[0] + 1, device=rows.device))
        return cls(starts, columns.int(), values, shape[1])

    @classmethod
    def from_dense(cls, table: Tensor) -> Self:
        """Store every cell, zeros included."""
        rows, columns = (torch.arange(n + 1, device=table.device) for n in table.shape)
        width = table.shape[1]
        return cls(rows * width, columns[:-1].int().repeat(len(table)), table.flatten(), width)

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    def all_rows(self) -> Tensor:
        return torch.arange(self.n_rows, device=self.starts.device)

    def entry_rows(self) -> Tensor:
        if (rows := self._known.get("rows")) is None:
            rows = torch.repeat_interleave(self.starts.diff(), output_size=len(self.columns))
            if not compiled(rows):  # a GPU asks at every step
                self._known["rows"] = rows
        return rows

    def with_values(self, values: Tensor) -> Self:
        other = replace(self, values=values.contiguous(), symmetric=False)
        object.__setattr__(other, "_known", self._known)
        return other

    def of_rows(self, numbers: Tensor) -> Tensor:
        """For each entry, its row's number. Outside autograd."""
        if not compiled(numbers):
            return numbers.index_select(0, self.entry_rows())
        out = numbers.new_empty(len(self.columns))
        _fill_rows(self.starts, numbers.contiguous(), out)
        return out

    def transposed(self) -> "Sparse":
        if compiled(self.values):
            starts = self.starts.new_zeros(self.n_columns + 1)
            arrays = starts, torch.empty_like(self.columns), torch.empty_like(self.values)
            _transpose(*self.arrays(), *arrays)
            return Sparse(*arrays, self.n_rows)
        if "transposed" not in self._known:  # a GPU asks at every step
            columns, order = self.columns.sort(stable=True)
            rows = torch.repeat_interleave(self.starts.diff().int(), output_size=len(order))
            shape = (self.n_columns, self.n_rows)
            places = Sparse.from_sorted(columns, rows[order], self.values[:0], shape)
            self._known["transposed"] = places, order.int()
        places, order = self._known["transposed"]
        return places.with_values(self.values.index_select(0, order))

    def select(self, rows: Tensor) -> "Sparse":
        """The matrix of the given rows."""
        firsts = self.starts.index_select(0, rows)
        lengths = self.starts.index_select(0, rows + 1) - firsts
        starts = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
        entries = torch.repeat_interleave(firsts - starts[:-1], lengths)
        entries += torch.arange(len(entries), device=rows.device)
        columns, values = (part.index_select(0, entries) for part in (self.columns, self.values))
        return Sparse(starts, columns, values, self.n_columns)

    def __matmul__(self, x: Tensor) -> Tensor:
        return _Product.apply(self, self.values, x, None)

    def row_sums(self) -> Tensor:
        return _RowSums.apply(self, self.values)

    def rows_times(self, rows: Tensor, x: Tensor) -> Tensor:
        """self[rows] @ x, with a gradient for `x` alone."""
        if not compiled(x):  # picking rows out would make the host wait for their sizes
            return (self @ x).index_select(0, rows)
        return _Product.apply(self, self.values.detach(), x, rows)

    def entry_dots(self, left: Tensor, right: Tensor) -> Tensor:
        """left[r] . right[c] for each stored entry (r, c)."""
        return _EntryDots.apply(self, left, right)

    def arrays(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.starts, self.columns, self.values

    def to_torch(self) -> Tensor:
        parts = self.starts.int(), self.columns, self.values.detach()
        with warnings.catch_warnings(action="ignore"):  # that this layout is in beta
            shape = (self.n_rows, self.n_columns)
            return torch.sparse_csr_tensor(*parts, shape, check_invariants=False)


def multiply(matrix: Sparse, x: Tensor) -> Tensor:
    """matrix @ x, outside autograd. Each thread takes a run of rows."""
    if not compiled(x):
        return matrix.to_torch() @ x.contiguous()
    x, values, starts = x.detach().contiguous(), matrix.values.detach(), matrix.starts.int()
    count = threads_for(len(values) * x.shape[1])
    if count == 1:
        return embedding_bag(matrix.columns, x, starts[:-1], mode="sum", per_sample_weights=values)

    def of_rows(bounds: tuple[int, int]) -> Tensor:
        first, last = starts[list(bounds)].tolist()
        offsets = starts[slice(*bounds)] - first
        columns, weights = matrix.columns[first:last], values[first:last]
        return embedding_bag(columns, x, offsets, mode="sum", per_sample_weights=weights)

    cuts = torch.searchsorted(starts, torch.arange(1, count) * len(values) // count).tolist()
    return torch.cat(each(of_rows, pairwise([0, *cuts, matrix.n_rows])))


def _multiply_rows(matrix: Sparse, x: Tensor, rows: Tensor) -> Tensor:
    """matrix[rows] @ x. Picking an entry out takes several times as long as multiplying it."""
    if 4 * matrix.starts.diff().index_select(0, rows).sum() < len(matrix.columns):
        return multiply(matrix.select(rows), x)
    return multiply(matrix, x).index_select(0, rows)


def multiply_transposed(matrix: Sparse, x: Tensor, rows: Tensor | None = None) -> Tensor:
    """matrix[rows].T @ x, outside autograd."""
    if matrix.symmetric and rows is None:
        return multiply(matrix, x)
    if not in_registers(x):
        return multiply((matrix if rows is None else matrix.select(rows)).transposed(), x)
    out = x.new_zeros(matrix.n_columns, x.shape[1])
    rows = matrix.all_rows() if rows is None else rows
    work = len(matrix.columns) * x.shape[1] * len(rows) // max(1, matrix.n_rows)
    arguments = *matrix.arrays(), rows, x.contiguous(), out, width(x.shape[1])
    shared(row_kernels.multiply_transposed, work, *arguments)
    return out


def _entry_dots(matrix: Sparse, left: Tensor, right: Tensor) -> Tensor:
    if not in_registers(left):
        return torch.sparse.sampled_addmm(matrix.to_torch(), left, right.T, beta=0).values()
    out = left.new_empty(len(matrix.columns))
    tables = left.contiguous(), right.contiguous()
    arguments = matrix.starts, matrix.columns, *tables, out, width(left.shape[1])
    shared(row_kernels.entry_dots, len(out) * left.shape[1], *arguments)
    return out


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Sparse, values: Tensor, x: Tensor, rows: Tensor | None) -> Tensor:
        ctx.matrix, ctx.rows = matrix, rows
        ctx.save_for_backward(x if values.requires_grad else None)
        return multiply(matrix, x) if rows is None else _multiply_rows(matrix, x, rows)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        _, for_values, for_x, _ = ctx.needs_input_grad
        return (
            None,
            _entry_dots(ctx.matrix, grad, *ctx.saved_tensors) if for_values else None,
            multiply_transposed(ctx.matrix, grad, ctx.rows) if for_x else None,
            None,
        )


class _RowSums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Sparse, values: Tensor) -> Tensor:
        ctx.matrix = matrix
        if not compiled(values):
            return matrix.to_torch() @ values.new_ones(matrix.n_columns)
        out = values.new_zeros(matrix.n_rows)
        _sum_rows(matrix.starts, values, out)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, ctx.matrix.of_rows(grad)


class _EntryDots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Sparse, left: Tensor, right: Tensor) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(left, right)
        return _entry_dots(matrix, left, right)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        left, right = ctx.saved_tensors
        weighted = ctx.matrix.with_values(grad)
        return None, multiply(weighted, right), multiply_transposed(weighted, left)


@kernel
def _transpose(
    starts: ndarray, columns: ndarray, values: ndarray, out_starts: ndarray, out_columns: ndarray,
    out_values: ndarray,
) -> None:  # fmt: skip
    """A counting sort of the entries by column."""
    for column in columns:
        out_starts[column + 1] += 1
    out_starts[:] = out_starts.cumsum()
    free = out_starts.copy()
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            place = free[columns[entry]]
            out_columns[place], out_values[place] = row, values[entry]
            free[columns[entry]] += 1


@kernel
def _sum_rows(starts: ndarray, values: ndarray, out: ndarray) -> None:
    for row in range(len(out)):
        entries, total = values[starts[row] : starts[row + 1]], out[row]
        for n in range(len(entries)):
            total += entries[n]
        out[row] = total


@kernel
def _fill_rows(starts: ndarray, values: ndarray, out: ndarray) -> None:
    for row, value in enumerate(values):
        out[starts[row] : starts[row + 1]] = value
