"""Convolution, max-pooling and ReLU over sequences of embeddings."""

from typing import Any

import torch
from numpy import ndarray
from torch import Tensor, nn

from recaudit.ops.dense import linear
from recaudit.ops.jit import in_registers, kernel
from recaudit.ops.lookup import distinct, rows
from recaudit.ops.vectors import Width, add_scaled, full, load, store, where_less, width


def pooled_convolution(table: Tensor, sequences: Tensor, filters: nn.Conv1d, pool: int) -> Tensor:
    """ReLU(max_pool1d(filters(table[sequences]), pool)), as sequences x windows x filters."""
    if not in_registers(filters.weight[:, 0, 0]):
        (taps,), vectors = filters.kernel_size, rows(table, sequences)
        spans = vectors.unfold(1, taps, 1).flatten(2)
        spans = spans[:, : spans.shape[1] // pool * pool]
        convolved = nn.functional.linear(spans, filters.weight.flatten(1), filters.bias)
        return convolved.unflatten(1, (-1, pool)).max(2).values.relu()
    # Convolution is linear, so each distinct embedding meets each tap of the filters only once.
    ids, places = distinct(sequences.flatten(), len(table))
    n_filters, _, n_taps = filters.weight.shape
    responses = linear(rows(table, ids), filters.weight.permute(2, 0, 1).flatten(0, 1))
    return _PooledTaps.apply(
        responses.view(-1, n_taps, n_filters), filters.bias, places.view_as(sequences), pool
    )


class _PooledTaps(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, responses: Tensor, bias: Tensor, sequences: Tensor, pool: int) -> Tensor:
        _, n_taps, n_filters = responses.shape
        n_windows = (sequences.shape[1] - n_taps + 1) // pool
        out = responses.new_empty(len(sequences), n_windows, n_filters)
        winners = torch.empty_like(out)
        _pool(responses, bias, sequences, pool, out, winners, width(n_filters))
        ctx.saved = responses.shape, sequences, pool, winners
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None, None]:
        shape, sequences, pool, winners = ctx.saved
        out, for_bias = grad.new_zeros(shape), grad.new_zeros(shape[2])
        _unpool(grad.contiguous(), sequences, pool, winners, out, for_bias, width(shape[2]))
        return out, for_bias, None, None


@kernel
def _pool(
    responses: ndarray, bias: ndarray, sequences: ndarray, pool: int, out: ndarray,
    winners: ndarray, size: Width,
) -> None:  # fmt: skip
    """out[n, w] = max(0, bias + Σ_t responses[sequences[n, p + t], t]) over window w's places p"""
    n_taps, n_windows = responses.shape[1], out.shape[1]
    for n, sequence in enumerate(sequences):
        for window in range(n_windows):
            best, winner = full(out, 0.0, size), full(out, -1.0, size)
            for position in range(window * pool, (window + 1) * pool):
                total = load(bias, 0, size)
                for tap in range(n_taps):
                    response = load(responses, sequence[position + tap] * n_taps + tap, size)
                    total = add_scaled(total, 1.0, response)
                winner = where_less(best, total, full(out, position, size), winner)
                best = where_less(total, best, best, total)
            store(out, n * n_windows + window, best)
            store(winners, n * n_windows + window, winner)


@kernel
def _unpool(
    grad: ndarray, sequences: ndarray, pool: int, winners: ndarray, out: ndarray,
    for_bias: ndarray, size: Width,
) -> None:  # fmt: skip
    """Add the gradients of `_pool` to `out`, which is shaped as the responses, and `for_bias`."""
    n_taps, n_windows, zero = out.shape[1], grad.shape[1], full(out, 0.0, size)
    for n, sequence in enumerate(sequences):
        for window in range(n_windows):
            winner = load(winners, n * n_windows + window, size)
            incoming = where_less(winner, zero, zero, load(grad, n * n_windows + window, size))
            store(for_bias, 0, add_scaled(load(for_bias, 0, size), 1.0, incoming))
            for position in range(window * pool, (window + 1) * pool):
                here = full(out, position, size)
                share = where_less(winner, here, zero, where_less(here, winner, zero, incoming))
                for tap in range(n_taps):
                    row = sequence[position + tap] * n_taps + tap
                    store(out, row, add_scaled(load(out, row, size), 1.0, share))
