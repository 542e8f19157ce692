"""Row-by-row maps in one pass over memory, where torch would take several."""

import math
from typing import Any

import torch
from numpy import ndarray
from torch import Tensor
from torch.nn.functional import leaky_relu, normalize

from recaudit.ops.dropout import dropout, mask
from recaudit.ops.jit import in_registers, kernel
from recaudit.ops.vectors import Width, add_scaled, dot, full, load, store, times, where_less, width

_SMALLEST_NORM = 1e-12


def normalise(x: Tensor, slope: float = 1.0, rate: float = 0.0) -> Tensor:
    """Each row over max(its length, 1e-12), after LeakyReLU and dropout if they are given."""
    if in_registers(x):
        return _Normalise.apply(x.contiguous(), slope, rate)
    return normalize(dropout(leaky_relu(x, slope), rate), dim=1, eps=_SMALLEST_NORM)


def sum_and_product(left: Tensor, right: Tensor) -> Tensor:
    """[left + right, left ⊙ right], side by side."""
    if in_registers(left):
        return _SumAndProduct.apply(left.contiguous(), right.contiguous())
    return torch.cat([left + right, left * right], 1)


class _Normalise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, slope: float, rate: float) -> Tensor:
        out, scales = torch.empty_like(x), x.new_empty(len(x))
        _normalise(mask(x, rate, out) if rate else x, slope, out, scales, width(x.shape[1]))
        ctx.save_for_backward(out, scales)
        # The derivative before normalising, where the output is negative, zero and positive.
        ctx.gains = slope / (1 - rate), 0.0 if rate else slope, 1 / (1 - rate)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        out = grad.new_empty(grad.shape)
        _reject(grad.contiguous(), *ctx.saved_tensors, ctx.gains, out, width(grad.shape[1]))
        return out, None, None


class _SumAndProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        out = left.new_empty(len(left), 2 * left.shape[1])
        _mix(left, right, out, width(left.shape[1]))
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        left, right = ctx.saved_tensors
        outs = torch.empty_like(left), torch.empty_like(right)
        _unmix(grad.contiguous(), left, right, *outs, width(left.shape[1]))
        return outs


@kernel
def _normalise(x: ndarray, slope: float, out: ndarray, scales: ndarray, size: Width) -> None:
    zero = full(x, 0.0, size)
    for row in range(len(x)):
        values = load(x, row, size)
        values = where_less(values, zero, add_scaled(zero, slope, values), values)
        scales[row] = 1 / max(math.sqrt(dot(values, values)), _SMALLEST_NORM)
        store(out, row, add_scaled(zero, scales[row], values))


@kernel
def _reject(
    grad: ndarray, units: ndarray, scales: ndarray, gains: tuple[float, float, float],
    out: ndarray, size: Width,
) -> None:  # fmt: skip
    """Remove from each row of `grad` its part along the unit vector, then scale it."""
    zero = full(grad, 0.0, size)
    below, above = full(grad, gains[0], size), full(grad, gains[2], size)
    at = full(grad, gains[1], size)
    for row in range(len(grad)):
        incoming, unit = load(grad, row, size), load(units, row, size)
        across = add_scaled(zero, scales[row], add_scaled(incoming, -dot(incoming, unit), unit))
        gain = where_less(unit, zero, below, where_less(zero, unit, above, at))
        store(out, row, times(gain, across))


@kernel
def _mix(left: ndarray, right: ndarray, out: ndarray, size: Width) -> None:
    for row in range(len(left)):
        first, second = load(left, row, size), load(right, row, size)
        store(out, 2 * row, add_scaled(first, 1.0, second))
        store(out, 2 * row + 1, times(first, second))


@kernel
def _unmix(
    grad: ndarray, left: ndarray, right: ndarray, for_left: ndarray, for_right: ndarray, size: Width
) -> None:
    for row in range(len(left)):
        sums, products = load(grad, 2 * row, size), load(grad, 2 * row + 1, size)
        store(for_left, row, add_scaled(sums, 1.0, times(products, load(right, row, size))))
        store(for_right, row, add_scaled(sums, 1.0, times(products, load(left, row, size))))
