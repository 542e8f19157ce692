"""Inverted dropout. On the CPU its mask is a hash of the position, never drawn or stored."""

from typing import Any

import numba
import torch
from numpy import ndarray, uint32
from torch import Tensor

from recaudit.ops.jit import compiled, kernel

Keys = tuple[int, int]


def dropout(x: Tensor, rate: float) -> Tensor:
    if rate == 0:
        return x
    if not compiled(x):
        return torch.nn.functional.dropout(x, rate)
    return _Dropout.apply(x, rate)


def draw_keys() -> Keys:
    """They stand for one mask."""
    first, second = torch.randint(2**32, (2,)).tolist()
    return first, second


def mask(x: Tensor, rate: float, out: Tensor, keys: Keys | None = None) -> Tensor:
    """Dropout into `out`, which may be `x`, outside autograd."""
    _mask(out.copy_(x).view(-1), rate, keys or draw_keys())
    return out


class _Dropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float) -> Tensor:
        ctx.rate, ctx.keys = rate, draw_keys()
        return mask(x, rate, x.new_empty(x.shape), ctx.keys)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return mask(grad, ctx.rate, grad.new_empty(grad.shape), ctx.keys), None


@numba.njit(inline="always")
def factor(position: int, rate: Any, keys: Keys) -> Any:
    """What dropout multiplies that position by, in the type of `rate`."""
    # MurmurHash3's finaliser over a keyed counter.
    h = uint32(uint32(position) * uint32(0x9E3779B9) + uint32(keys[0]))
    h = uint32(uint32(h ^ (h >> uint32(16)) ^ uint32(keys[1])) * uint32(0x85EBCA6B))
    h = uint32(uint32(h ^ (h >> uint32(13))) * uint32(0xC2B2AE35))
    return type(rate)(1 / (1 - rate)) if h >= uint32(rate * 2.0**32) else type(rate)(0)


@kernel
def _mask(x: ndarray, rate: float, keys: Keys) -> None:
    share = x.dtype.type(rate)
    for n in range(len(x)):
        x[n] *= factor(n, share, keys)
