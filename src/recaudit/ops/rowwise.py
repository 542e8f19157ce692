"""Row-by-row maps in one pass over memory, where torch would take several."""

from typing import Any

import torch
from numpy import ndarray
from torch import Tensor

from recaudit.ops.jit import compiled, kernel

_SMALLEST_NORM = 1e-12


def normalise(x: Tensor) -> Tensor:
    """Each row over max(its length, 1e-12)."""
    if compiled(x):
        return _Normalise.apply(x.contiguous())
    return torch.nn.functional.normalize(x, dim=1, eps=_SMALLEST_NORM)


def sum_and_product(left: Tensor, right: Tensor) -> Tensor:
    """[left + right, left ⊙ right], side by side."""
    if compiled(left):
        return _SumAndProduct.apply(left.contiguous(), right.contiguous())
    return torch.cat([left + right, left * right], 1)


class _Normalise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        norms = torch.linalg.vector_norm(x, dim=1, keepdim=True)
        scales = norms.clamp(min=_SMALLEST_NORM).reciprocal_()
        out = x * scales
        ctx.save_for_backward(out, scales.view(-1))
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        out = grad.new_empty(grad.shape)
        _reject(grad.contiguous(), *ctx.saved_tensors, out)
        return out


class _SumAndProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        out = left.new_empty(len(left), 2 * left.shape[1])
        sums, products = out.chunk(2, 1)
        torch.add(left, right, out=sums)
        torch.mul(left, right, out=products)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        left, right = ctx.saved_tensors
        sums, products = grad.chunk(2, 1)
        return sums.addcmul(products, right), sums.addcmul(products, left)


@kernel
def _reject(grad: ndarray, unit: ndarray, scales: ndarray, out: ndarray) -> None:
    """Remove from each row of `grad` its part along `unit`, then scale it."""
    for row in range(len(grad)):
        along = grad.dtype.type(0)
        for n in range(grad.shape[1]):
            along += grad[row, n] * unit[row, n]
        scale = scales[row]
        for n in range(grad.shape[1]):
            out[row, n] = (grad[row, n] - along * unit[row, n]) * scale
