"""Convolution and max-pooling over sequences of embeddings."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from recaudit.ops.dense import linear
from recaudit.ops.jit import compiled, kernel
from recaudit.ops.lookup import distinct, rows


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
        winners = torch.empty(out.shape, dtype=torch.int32)
        _pool(responses, sequences, pool, out, winners)
        ctx.saved = responses.shape, sequences, pool, winners
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        shape, sequences, pool, winners = ctx.saved
        out = grad.new_zeros(shape)
        _unpool(grad.contiguous(), sequences, pool, winners, out)
        return out, None, None


@kernel
def _pool(
    responses: ndarray, sequences: ndarray, pool: int, out: ndarray, winners: ndarray
) -> None:
    _, n_taps, n_filters = responses.shape
    total = np.empty(n_filters, responses.dtype)
    for n in range(len(sequences)):
        for window in range(out.shape[1]):
            best, winner = out[n, window], winners[n, window]
            for position in range(window * pool, (window + 1) * pool):
                total[:] = 0
                for tap in range(n_taps):
                    response = responses[sequences[n, position + tap], tap]
                    for f in range(n_filters):
                        total[f] += response[f]
                first = position == window * pool
                for f in range(n_filters):
                    wins = first | (total[f] > best[f])
                    winner[f] = np.int32(position) if wins else winner[f]
                    best[f] = total[f] if wins else best[f]


@kernel
def _unpool(grad: ndarray, sequences: ndarray, pool: int, winners: ndarray, out: ndarray) -> None:
    _, n_taps, n_filters = out.shape
    share, zero = np.empty(n_filters, grad.dtype), grad.dtype.type(0)
    for n in range(len(sequences)):
        for window in range(grad.shape[1]):
            incoming, winner = grad[n, window], winners[n, window]
            for position in range(window * pool, (window + 1) * pool):
                for f in range(n_filters):
                    share[f] = incoming[f] if winner[f] == np.int32(position) else zero
                for tap in range(n_taps):
                    response = out[sequences[n, position + tap], tap]
                    for f in range(n_filters):
                        response[f] += share[f]
