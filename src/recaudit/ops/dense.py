"""Dense products."""

from typing import Any

import torch
from numpy import ndarray
from torch import Tensor, nn

from recaudit.ops import vectors
from recaudit.ops.dropout import dropout, mask
from recaudit.ops.jit import compiled, in_registers, kernel
from recaudit.ops.vectors import Width, add_scaled, four_sums, full, load, store, where_less, width

_ONEDNN = torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")
_CACHED_ROWS = 64


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None, relu: bool = False) -> Tensor:
    """x @ weight.T + bias, outside autograd.

    torch's default BLAS leaves AVX-512 unused on AMD processors. Its oneDNN route does not.
    """
    if _ONEDNN and compiled(x) and x.dtype == torch.float32:
        return torch.ops.mkldnn._linear_pointwise(
            x, weight, bias, "relu" if relu else "none", [], ""
        )
    out = nn.functional.linear(x, weight, bias)
    return out.relu_() if relu else out


def outer_sum(left: Tensor, right: Tensor) -> Tensor:
    """left.T @ right, outside autograd. oneDNN would need one of them copied and transposed."""
    if right.shape[1] % vectors.LANES and not left.shape[1] % vectors.LANES:
        return outer_sum(right, left).T
    if not compiled(left) or left.shape[1] % 4 or right.shape[1] % vectors.LANES:
        return left.T @ right
    out = left.new_zeros(left.shape[1], right.shape[1])
    _add_outer(left.contiguous(), right.contiguous(), out, width(vectors.LANES))
    return out


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x @ weight.T + bias"""
    return _Linear.apply(x, weight.contiguous(), bias, False, 0.0)


def rectified_linear(x: Tensor, weight: Tensor, bias: Tensor, rate: float) -> Tensor:
    """dropout(ReLU(x @ weight.T + bias), rate)"""
    if in_registers(bias):
        return _Linear.apply(x, weight, bias, True, rate)
    return dropout(linear(x, weight, bias).relu(), rate)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, relu: bool, rate: float
    ) -> Tensor:
        out = product(x, weight, bias, relu)
        if rate:
            mask(out, rate, out)
        ctx.save_for_backward(x, weight, out if relu else None)
        ctx.rate = rate
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight, out), grad = ctx.saved_tensors, grad.contiguous()
        if out is None:
            for_bias = grad.sum(0) if ctx.needs_input_grad[2] else None
        else:
            incoming, grad, for_bias = grad, torch.empty_like(grad), grad.new_zeros(len(weight))
            _gate(incoming, out, 1 / (1 - ctx.rate), grad, for_bias, width(len(weight)))
        return product(grad, weight.T), outer_sum(grad, x), for_bias, None, None


@kernel
def _gate(
    grad: ndarray, passed: ndarray, scale: float, out: ndarray, sums: ndarray, size: Width
) -> None:
    """An output is positive just where both ReLU and dropout let it pass."""
    total = zero = full(grad, 0.0, size)
    for row in range(len(grad)):
        scaled = add_scaled(zero, scale, load(grad, row, size))
        gated = where_less(zero, load(passed, row, size), scaled, zero)
        store(out, row, gated)
        total = add_scaled(total, 1.0, gated)
    store(sums, 0, total)


@kernel
def _add_outer(left: ndarray, right: ndarray, out: ndarray, size: Width) -> None:
    panels = right.shape[1] // len(size)
    for start in range(0, len(left), _CACHED_ROWS):
        rows = range(start, min(start + _CACHED_ROWS, len(left)))
        for panel in range(panels):
            for column in range(0, len(out), 4):
                at = column * panels + panel
                for total in four_sums(left, column, right, panel, rows, size):
                    store(out, at, add_scaled(load(out, at, size), 1.0, total))
                    at += panels
