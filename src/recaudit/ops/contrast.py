"""The normaliser of a contrastive loss, without its anchors x nodes matrix."""

import math
from typing import Any

import torch
from torch import Tensor

from recaudit.ops.dense import product
from recaudit.ops.jit import compiled
from recaudit.ops.threads import each, thread_count

_LN_2 = math.log(2)
_BLOCK_ROWS = 256
_DEVICE_BLOCK_CELLS = 2**26


def weighted_logsumexp(anchors: Tensor, weights: Tensor, nodes: Tensor) -> Tensor:
    """Σ_a weights[a] log Σ_b exp(anchors[a] . nodes[b])"""
    return _WeightedLogSumExp.apply(anchors, weights, nodes.contiguous())


class _WeightedLogSumExp(torch.autograd.Function):
    """Takes each block's gradient at once, while its softmax is at hand."""

    @staticmethod
    def forward(ctx: Any, anchors: Tensor, weights: Tensor, nodes: Tensor) -> Tensor:
        step = _BLOCK_ROWS if compiled(nodes) else max(1, _DEVICE_BLOCK_CELLS // len(nodes))
        total, for_anchors = anchors.new_zeros(()), torch.empty_like(anchors)
        for_nodes = nodes.new_zeros(nodes.shape[::-1])
        parts = (whole.split(step) for whole in (anchors, weights[:, None], for_anchors))

        def work(part: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
            block, weight, for_block = part
            logits = product(block / _LN_2, nodes)  # torch's exp2 is 3 times as fast as its exp
            peak = logits.amax(1, keepdim=True)
            exps = logits.sub_(peak).exp2_()
            sums = exps.sum(1, keepdim=True)
            torch.mul(product(exps, nodes.T), weight / sums, out=for_block)
            value = (weight * (sums.log() + _LN_2 * peak)).sum()
            return value, product((block * (weight / sums)).T, exps.T)

        blocks, threads = list(zip(*parts, strict=True)), thread_count()
        for first in range(0, len(blocks), threads):
            for value, gradient in each(work, blocks[first : first + threads]):
                total += value
                for_nodes += gradient
        ctx.save_for_backward(for_anchors, for_nodes.T.contiguous())
        return total

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, Tensor]:
        for_anchors, for_nodes = ctx.saved_tensors
        return grad * for_anchors, None, grad * for_nodes
