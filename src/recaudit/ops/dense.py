"""Dense products and layers."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from recaudit.ops.dropout import dropout
from recaudit.ops.jit import compiled

_ONEDNN = torch.backends.mkldnn.is_available()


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
    """left.T @ right, outside autograd. The narrower one is transposed, as that costs a copy."""
    if left.shape[1] <= right.shape[1]:
        return product(left.T, right.T)
    return product(right.T, left.T).T


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, relu: bool = False) -> Tensor:
    """x @ weight.T + bias, then ReLU if asked."""
    return _Linear.apply(x, weight.contiguous(), bias, relu)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, relu: bool) -> Tensor:
        out = product(x, weight, bias, relu)
        ctx.save_for_backward(x, weight, out if relu else None)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, out = ctx.saved_tensors
        grad = grad.contiguous() if out is None else torch.ops.aten.threshold_backward(grad, out, 0)
        bias = grad.sum(0) if ctx.needs_input_grad[2] else None
        return product(grad, weight.T), outer_sum(grad, x), bias, None


class MLP(nn.Module):
    """Each layer is dropout, an affine map and ReLU, the last layer included."""

    def __init__(self, sizes: list[int], dropout: float = 0.0) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.dropout = dropout

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = dropout(x, self.dropout) if self.training else x
            x = linear(x, layer.weight, layer.bias, relu=True)
        return x
