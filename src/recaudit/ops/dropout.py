"""Inverted dropout. On the CPU its mask is a hash of the position, never drawn or stored."""

from typing import Any

import torch
from numpy import ndarray, uint32
from torch import Tensor

from recaudit.ops.jit import compiled, kernel


def dropout(x: Tensor, rate: float) -> Tensor:
    if rate == 0:
        return x
    if not compiled(x):
        return torch.nn.functional.dropout(x, rate)
    return _Dropout.apply(x, rate, torch.randint(2**32, (2,)))


class _Dropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float, keys: Tensor) -> Tensor:
        ctx.rate, ctx.keys = rate, keys
        return _masked(x, rate, keys)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return _masked(grad, ctx.rate, ctx.keys), None, None


def _masked(x: Tensor, rate: float, keys: Tensor) -> Tensor:
    out = x.new_empty(x.shape)
    _mask(x.contiguous().view(-1), rate, keys, out.view(-1))
    return out


@kernel
def _mask(x: ndarray, rate: float, keys: ndarray, out: ndarray) -> None:
    threshold, first_key, second_key = uint32(rate * 2**32), uint32(keys[0]), uint32(keys[1])
    scale, zero = x.dtype.type(1 / (1 - rate)), x.dtype.type(0)
    for n in range(len(x)):
        # MurmurHash3's finaliser over a keyed counter.
        h = uint32(uint32(n) * uint32(0x9E3779B9) + first_key)
        h = uint32(uint32(h ^ (h >> uint32(16)) ^ second_key) * uint32(0x85EBCA6B))
        h = uint32(uint32(h ^ (h >> uint32(13))) * uint32(0xC2B2AE35))
        out[n] = x[n] * (scale if h >= threshold else zero)
