"""Scoring user-item pairs with an MLP whose first layer has been applied to each side apart."""

from dataclasses import dataclass

import torch
from numpy import ndarray
from torch import Tensor

from recaudit.ops.dense import MLP, product
from recaudit.ops.jit import compiled, kernel

_CACHED_PAIRS = 1024  # their activations stay in the processor's cache
_DEVICE_PAIRS = 2**19


@dataclass(frozen=True)
class PairNetwork:
    """weight . MLP₂..(ReLU(user_half[u] + item_half[i] + W (p[u] ⊙ q[i]))) + bias"""

    user_half: Tensor
    item_half: Tensor
    mlp: MLP
    weight: Tensor
    bias: Tensor
    crossed: tuple[Tensor, Tensor, Tensor] | None = None  # p, q and W

    def block(self, users: Tensor) -> Tensor:
        items = torch.arange(len(self.item_half), device=users.device)
        scores = self.pairs(users.repeat_interleave(len(items)), items.repeat(len(users)))
        return scores.view(len(users), -1)

    def pairs(self, users: Tensor, items: Tensor) -> Tensor:
        step = _CACHED_PAIRS if compiled(users) else _DEVICE_PAIRS
        layers = [(layer.weight, layer.bias) for layer in self.mlp.layers][1:]
        scores = self.weight.new_empty(len(users))
        for u, i, out in zip(users.split(step), items.split(step), scores.split(step), strict=True):
            hidden = self._first_layer(u, i)
            for weight, bias in layers:
                hidden = product(hidden, weight, bias, relu=True)
            torch.mv(hidden, self.weight, out=out)
        return scores.add_(self.bias)

    def _first_layer(self, users: Tensor, items: Tensor) -> Tensor:
        hidden = None
        if self.crossed:
            p, q, weight = self.crossed
            hidden = product(p.index_select(0, users).mul_(q.index_select(0, items)), weight)
        if not compiled(users):
            halves = self.user_half[users] + self.item_half[items]
            return (halves if hidden is None else halves + hidden).relu_()
        if hidden is None:
            hidden = self.weight.new_empty(len(users), self.user_half.shape[1])
        _rectify(self.user_half, users, self.item_half, items, hidden, bool(self.crossed))
        return hidden


@kernel
def _rectify(
    user_half: ndarray, users: ndarray, item_half: ndarray, items: ndarray, out: ndarray, add: bool
) -> None:
    zero = out.dtype.type(0)
    for pair in range(len(out)):
        user, item = users[pair], items[pair]
        for n in range(out.shape[1]):
            value = user_half[user, n] + item_half[item, n] + (out[pair, n] if add else zero)
            out[pair, n] = zero if value < zero else value
