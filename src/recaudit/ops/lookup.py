"""Differentiable look-ups in an embedding table."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from recaudit.ops import row_kernels
from recaudit.ops.jit import compiled, in_registers
from recaudit.ops.threads import shared
from recaudit.ops.vectors import width

# oneDNN compiles a routine for each shape that it meets, so varying counts are rounded up.
_COUNT_STEP = 64
_GATHERED_CELLS = 2**25  # at once, in plain torch


def rows(table: Tensor, ids: Tensor) -> Tensor:
    """table[ids]"""
    if ids.dim() > 1:
        return rows(table, ids.flatten()).unflatten(0, ids.shape)
    return _Rows.apply(table, ids) if in_registers(table) else table.index_select(0, ids)


def pair_dots(table: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """table[left[n]] . table[right[n]] for each n."""
    return _PairDots.apply(table.contiguous(), left, right)


def dot_differences(table: Tensor, anchors: Tensor, firsts: Tensor, seconds: Tensor) -> Tensor:
    """table[anchors[n]] . (table[firsts[n]] − table[seconds[n]]) for each n."""
    if in_registers(table):
        return _DotDifferences.apply(table.contiguous(), anchors, firsts, seconds)
    first, second = pair_dots(table, anchors.repeat(2), torch.cat([firsts, seconds])).view(2, -1)
    return first - second


def _gathered_dots(table: Tensor, left: Tensor, right: Tensor) -> Tensor:
    out = table.new_empty(len(left))
    for first, second, part in _in_parts(table, left, right, out):
        torch.sum(table.index_select(0, first).mul_(table.index_select(0, second)), 1, out=part)
    return out


def _in_parts(table: Tensor, *columns: Tensor) -> Iterator[tuple[Tensor, ...]]:
    size = _GATHERED_CELLS // table.shape[1]
    return zip(*(column.split(size) for column in columns), strict=True)


def _add_rows(out: Tensor, targets: Tensor, weights: Tensor, table: Tensor, ids: Tensor) -> None:
    """out[targets[n]] += weights[n] * table[ids[n]]"""
    if in_registers(out):
        arguments = out, targets, weights, table, ids, width(out.shape[1])
        return shared(row_kernels.add_rows, len(ids) * out.shape[1], *arguments)
    for places, weight, sources in _in_parts(table, targets, weights, ids):
        out.index_add_(0, places, table.index_select(0, sources).mul_(weight[:, None]))
    return None


def squared_lengths(table: Tensor, ids: Tensor) -> Tensor:
    """‖table[ids[n]]‖² for each n."""
    if len(ids) < len(table):
        return pair_dots(table, ids, ids)
    every = torch.arange(len(table), device=ids.device)
    return pair_dots(table, every, every).index_select(0, ids)


def row_products(left: Tensor, left_ids: Tensor, right: Tensor, right_ids: Tensor) -> Tensor:
    """left[left_ids] ⊙ right[right_ids]"""
    if in_registers(left):
        return _RowProducts.apply(left, left_ids, right, right_ids)
    return rows(left, left_ids) * rows(right, right_ids)


def distinct(ids: Tensor, n_ids: int) -> tuple[Tensor, Tensor]:
    """The distinct ids, padded with repeats, and the place of each of `ids` among them.

    Counting them would make a GPU wait. It gets all ids or, if they are fewer, those given.
    """
    if not compiled(ids):
        places = torch.arange(min(n_ids, len(ids)), device=ids.device)
        return (places, ids) if n_ids <= len(ids) else (ids, places)
    present = torch.zeros(n_ids, dtype=torch.bool, device=ids.device).index_fill_(0, ids, True)
    found = present.nonzero().squeeze(1)
    places = (present.cumsum(0) - 1).index_select(0, ids)
    return padded(found), places


def padded(ids: Tensor, step: int = _COUNT_STEP) -> Tensor:
    """With the last id repeated up to a round count."""
    return torch.cat([ids, ids[-1:].expand(-len(ids) % step)])


class _Rows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, ids: Tensor) -> Tensor:
        ctx.ids, ctx.shape = ids, table.shape
        return table.index_select(0, ids)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        out, count = grad.new_zeros(ctx.shape), len(grad)
        _add_rows(out, ctx.ids, grad.new_ones(count), grad.contiguous(), torch.arange(count))
        return out, None


class _RowProducts(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *factors: Tensor) -> Tensor:
        ctx.save_for_backward(*factors)
        left, ids, *_ = factors
        out = left.new_empty(len(ids), left.shape[1])
        row_kernels.row_products(*factors, out, width(left.shape[1]))
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        left, left_ids, right, right_ids = ctx.saved_tensors
        for_left, for_right = torch.zeros_like(left), torch.zeros_like(right)
        grad, size = grad.contiguous(), width(left.shape[1])
        row_kernels.add_products(for_left, left_ids, grad, right, right_ids, size)
        row_kernels.add_products(for_right, right_ids, grad, left, left_ids, size)
        return for_left, None, for_right, None


class _DotDifferences(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, *ids: Tensor) -> Tensor:
        ctx.save_for_backward(table, *ids)
        out = table.new_empty(len(ids[0]))
        row_kernels.dot_differences(table, *ids, out, width(table.shape[1]))
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        table, *ids = ctx.saved_tensors
        out = torch.zeros_like(table)
        row_kernels.add_differences(table, *ids, grad.contiguous(), out, width(table.shape[1]))
        return out, None, None, None


class _PairDots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(table, left, right)
        if not in_registers(table):
            return _gathered_dots(table, left, right)
        out, size = table.new_empty(len(left)), table.shape[1]
        shared(row_kernels.pair_dots, len(out) * size, table, left, right, out, width(size))
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        table, left, right = ctx.saved_tensors
        out, grad = torch.zeros_like(table), grad.contiguous()
        if left is right:
            _add_rows(out, left, 2 * grad, table, left)
        else:
            _add_rows(out, left, grad, table, right)
            _add_rows(out, right, grad, table, left)
        return out, None, None
