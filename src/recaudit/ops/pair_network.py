"""Scoring user-item pairs with an MLP whose first layer has been applied to each side apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch.nn.functional import pad

from recaudit.ops import vectors
from recaudit.ops.dense import product
from recaudit.ops.jit import compiled, kernel
from recaudit.ops.mlp import MLP
from recaudit.ops.vectors import (
    Width,
    add_scaled,
    any_nonzero,
    four_sums,
    full,
    load,
    store,
    where_less,
)

_CACHED_PAIRS = 1024  # their activations stay in the processor's cache
_DEVICE_PAIRS = 2**19
PAIR_COST = 4  # a pair alone takes about as long as this many cells of a block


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
        n_items = len(self.item_half)
        if not compiled(users):
            items = torch.arange(n_items, device=users.device)
            scores = self.pairs(users.repeat_interleave(n_items), items.repeat(len(users)))
            return scores.view(len(users), -1)
        factors = self.crossed[0] if self.crossed else self.user_half[:, :0]
        half = _padded(self.user_half[users], 1, 4)
        out, size = half.new_empty(len(users), n_items), vectors.width(vectors.LANES)
        _score(half, factors[users], *self._tiles, *self._layers, self.weight, out, size)
        return out.add_(self.bias)

    def pairs(self, users: Tensor, items: Tensor) -> Tensor:
        step = _CACHED_PAIRS if compiled(users) else _DEVICE_PAIRS
        layers = [(layer.weight, layer.bias) for layer in self.mlp.layers][1:]
        scores = self.weight.new_empty(len(users))
        for u, i, out in zip(users.split(step), items.split(step), scores.split(step), strict=True):
            hidden = self.user_half.index_select(0, u).add_(self.item_half.index_select(0, i))
            if self.crossed:
                p, q, weight = self.crossed
                hidden += product(p.index_select(0, u).mul_(q.index_select(0, i)), weight)
            hidden.relu_()
            for weight, bias in layers:
                hidden = product(hidden, weight, bias, relu=True)
            torch.mv(hidden, self.weight, out=out)
        return scores.add_(self.bias)

    @cached_property
    def _tiles(self) -> tuple[Tensor, ...]:
        """The items in order of likeness, and their halves and factors as tiles x units x lanes.

        Like items switch off the same units, and a unit that is off for a whole tile is skipped.
        """
        centred = self.item_half - self.item_half.mean(0)
        place = centred[:, 0]
        for _ in range(3):  # towards the first principal component
            place = centred @ (place.sign() @ centred)
        order = place.argsort(stable=True)
        factors = self.crossed[1] if self.crossed else self.item_half[:, :0]
        tables = _padded(self.item_half, 1, 4), factors
        whole = (_padded(table[order], 0, vectors.LANES) for table in tables)
        return order, *(rows.unflatten(0, (-1, vectors.LANES)).mT.contiguous() for rows in whole)

    @cached_property
    def _layers(self) -> tuple[Tensor, ...]:
        """Weights as layers x groups x inputs x 4 outputs, biases, and each layer's groups."""
        first = self.crossed[2] if self.crossed else self.mlp.layers[0].weight[:, :0]
        matrices = [first, *(layer.weight for layer in self.mlp.layers[1:])]
        groups = torch.tensor([-(-len(matrix) // 4) for matrix in matrices])
        units = max(4 * int(groups.max()), first.shape[1])
        weights = first.new_zeros(len(matrices), 4 * int(groups.max()), units)
        biases = first.new_zeros(weights.shape[:2])
        for n, (matrix, layer) in enumerate(zip(matrices, self.mlp.layers, strict=True)):
            weights[n, : len(matrix), : matrix.shape[1]] = matrix
            biases[n, : len(matrix)] = layer.bias
        return weights.unflatten(1, (-1, 4)).mT.contiguous(), biases, groups


def _padded(table: Tensor, axis: int, step: int) -> Tensor:
    """With zeros added until that axis is a multiple of `step`."""
    return pad(table, (0, 0) * (1 - axis) + (0, -table.shape[axis] % step))


@kernel
def _score(
    user_half: ndarray, user_factors: ndarray, order: ndarray, item_half: ndarray,
    item_factors: ndarray, weights: ndarray, biases: ndarray, groups: ndarray, last: ndarray,
    out: ndarray, size: Width,
) -> None:  # fmt: skip
    """Pass one user and a tile of items through all layers, with an item in each lane."""
    lanes, units, zero = len(size), weights.shape[2], full(out, 0.0, size)
    hidden = np.empty((2, units, lanes), out.dtype)  # one layer's inputs and its outputs, in turn
    active = np.empty((2, units), np.int64)
    for tile in range(len(item_half)):
        items, half, factors = order[tile * lanes :][:lanes], item_half[tile], item_factors[tile]
        for user in range(len(out)):
            count = len(factors)
            for unit in range(count):
                crossed = add_scaled(zero, user_factors[user, unit], load(factors, unit, size))
                store(hidden[0], unit, crossed)
                active[0, unit] = unit
            for layer in range(len(groups)):
                inputs, live = hidden[layer % 2], active[layer % 2, :count]
                outputs, alive, count = hidden[1 - layer % 2], active[1 - layer % 2], 0
                bias = biases[layer] if layer else user_half[user]
                for group in range(groups[layer]):
                    unit = 4 * group
                    for total in four_sums(weights[layer, group], 0, inputs, 0, live, size):
                        total = add_scaled(total, 1.0, full(out, bias[unit], size))
                        if not layer:
                            total = add_scaled(total, 1.0, load(half, unit, size))
                        total = where_less(total, zero, zero, total)
                        store(outputs, unit, total)
                        alive[count] = unit
                        count += any_nonzero(total)
                        unit += 1
            score = zero
            for unit in alive[:count]:
                score = add_scaled(score, last[unit], load(outputs, unit, size))
            store(outputs, 0, score)
            for lane, item in enumerate(items):
                out[user, item] = outputs[0, lane]
