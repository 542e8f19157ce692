"""A multi-layer perceptron over embeddings that are set side by side."""

from itertools import pairwise
from typing import Any, NamedTuple

import torch
from numpy import ndarray
from torch import Tensor, nn

from recaudit.ops.dense import linear, rectified_linear
from recaudit.ops.dropout import Keys, draw_keys, dropout, factor
from recaudit.ops.jit import compiled, kernel
from recaudit.ops.lookup import rows


class Picked(NamedTuple):
    """table[ids], left for the MLP to look up."""

    table: Tensor
    ids: Tensor


class MLP(nn.Module):
    """Each layer is dropout, an affine map and ReLU. With `signed`, the last has no ReLU."""

    def __init__(self, sizes: list[int], dropout: float = 0.0, signed: bool = False) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.dropout = dropout
        self.signed = signed

    def forward(self, *parts: Tensor | Picked) -> Tensor:
        """MLP([part₁ ; part₂ ; ...])"""
        rate = self.dropout if self.training else 0.0
        x = _joined(parts, rate)
        *hidden, last = self.layers
        for layer in hidden:
            x = rectified_linear(x, layer.weight, layer.bias, rate)
        if self.signed:
            return linear(x, last.weight, last.bias)
        return rectified_linear(x, last.weight, last.bias, 0.0)


def _joined(parts: tuple[Tensor | Picked, ...], rate: float) -> Tensor:
    if len(parts) == 1 and isinstance(parts[0], Tensor):
        return dropout(parts[0], rate)
    tables, ids = zip(
        *(
            p if isinstance(p, Picked) else (p, torch.arange(len(p), device=p.device))
            for p in parts
        ),
        strict=True,
    )
    if compiled(tables[0]):
        return _Joined.apply(rate, ids, *tables)
    return dropout(torch.cat([rows(*p) if isinstance(p, Picked) else p for p in parts], 1), rate)


class _Joined(torch.autograd.Function):
    """Look-up, concatenation and dropout in one pass over memory."""

    @staticmethod
    def forward(ctx: Any, rate: float, ids: tuple[Tensor, ...], *tables: Tensor) -> Tensor:
        ctx.mask, ctx.parts, column = (rate, draw_keys()), [], 0
        out = tables[0].new_empty(len(ids[0]), sum(table.shape[1] for table in tables))
        for table, picks in zip(tables, ids, strict=True):
            _gather(table.contiguous(), picks, out, column, *ctx.mask)
            ctx.parts.append((table.shape, picks, column))
            column += table.shape[1]
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        for_tables, grad = [], grad.contiguous()
        for shape, picks, column in ctx.parts:
            for_tables.append(grad.new_zeros(shape))
            _scatter(for_tables[-1], picks, grad, column, *ctx.mask)
        return None, None, *for_tables


@kernel
def _gather(
    table: ndarray, ids: ndarray, joined: ndarray, column: int, rate: float, keys: Keys
) -> None:
    share = table.dtype.type(rate)
    for row, picked in enumerate(ids):
        source, target, start = table[picked], joined[row, column:], row * joined.shape[1] + column
        for n in range(len(source)):
            target[n] = source[n] * factor(start + n, share, keys)


@kernel
def _scatter(
    table: ndarray, ids: ndarray, joined: ndarray, column: int, rate: float, keys: Keys
) -> None:
    share = table.dtype.type(rate)
    for row, picked in enumerate(ids):
        source, target, start = joined[row, column:], table[picked], row * joined.shape[1] + column
        for n in range(len(target)):
            target[n] += source[n] * factor(start + n, share, keys)
