"""The normaliser of a contrastive loss, without its anchors x nodes matrix."""

from typing import Any

import torch
from torch import Tensor

from recaudit.ops.dense import product
from recaudit.ops.jit import compiled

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
        total, for_anchors, for_nodes = (
            anchors.new_zeros(()),
            [],
            nodes.new_zeros(nodes.shape[::-1]),
        )
        for block, weight in zip(anchors.split(step), weights[:, None].split(step), strict=True):
            logits = product(block, nodes)
            peak = logits.amax(1, keepdim=True)
            exps = logits.sub_(peak).exp_()
            sums = exps.sum(1, keepdim=True)
            total += (weight * (sums.log() + peak)).sum()
            for_anchors.append(product(exps, nodes.T) * (weight / sums))
            for_nodes += product((block * (weight / sums)).T, exps.T)
        ctx.save_for_backward(torch.cat(for_anchors), for_nodes.T.contiguous())
        return total

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, Tensor]:
        for_anchors, for_nodes = ctx.saved_tensors
        return grad * for_anchors, None, grad * for_nodes
