"""Convolution and max-pooling over sequences of embeddings."""

from typing import Any

import torch
from torch import Tensor, nn

from recaudit.ops.dense import linear
from recaudit.ops.jit import compiled
from recaudit.ops.lookup import distinct, rows
from recaudit.ops.row_kernels import pool_taps, unpool_taps, width


def pooled_convolution(table: Tensor, sequences: Tensor, filters: nn.Conv1d, pool: int) -> Tensor:
    """max_pool1d(filters(table[sequences]), pool), as sequences x windows x filters."""
    if not compiled(table):
        convolved = filters(table[sequences].transpose(1, 2))
        return nn.functional.max_pool1d(convolved, pool).transpose(1, 2)
    # Convolution is linear, so each distinct embedding meets each tap of the filters only once.
    ids, places = distinct(sequences.flatten(), len(table))
    n_filters, _, n_taps = filters.weight.shape
    responses = linear(rows(table, ids), filters.weight.permute(2, 0, 1).flatten(0, 1))
    pooled = _PooledTaps.apply(
        responses.view(-1, n_taps, n_filters), places.view_as(sequences), pool
    )
    return pooled + filters.bias


class _PooledTaps(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, responses: Tensor, sequences: Tensor, pool: int) -> Tensor:
        _, n_taps, n_filters = responses.shape
        n_windows = (sequences.shape[1] - n_taps + 1) // pool
        out = responses.new_empty(len(sequences), n_windows, n_filters)
        winners = torch.empty_like(out)
        pool_taps(responses, sequences, pool, out, winners, width(n_filters))
        ctx.saved = responses.shape, sequences, pool, winners
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        shape, sequences, pool, winners = ctx.saved
        out = grad.new_zeros(shape)
        unpool_taps(grad.contiguous(), sequences, pool, winners, out, width(shape[2]))
        return out, None, None
