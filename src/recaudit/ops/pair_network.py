"""Scoring user-item pairs with an MLP whose first layer has been applied to each side apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch.nn.functional import pad

from recaudit.ops import vectors
from recaudit.ops.dense import linear, product, rectified_linear
from recaudit.ops.jit import compiled, kernel
from recaudit.ops.lookup import row_products, rows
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

_CACHED_PAIRS = 2048  # their activations stay in the processor's cache
_DEVICE_PAIRS = 2**19
PAIR_COST = 4  # a pair alone takes about as long as this many cells of a block

Affine = tuple[Tensor, Tensor]  # a weight and a bias


@dataclass(frozen=True)
class PairNetwork:
    """output(layers(ReLU(user_half[u] + item_half[i] + W (p[u] ⊙ q[i])))) + p'[u] . q'[i]

    `block` and `pairs` rank, in little memory. `scores` and `grid` have gradients.
    """

    user_half: Tensor
    item_half: Tensor
    layers: list[Affine]
    output: Affine
    crossed: tuple[Tensor, Tensor, Tensor] | None = None  # p, q and W
    direct: tuple[Tensor, Tensor] | None = None  # p' and q'

    def scores(self, users: Tensor, items: Tensor) -> Tensor:
        """The score of each pair (users[n], items[n])."""
        hidden = rows(self.user_half, users) + rows(self.item_half, items)
        if self.crossed:
            p, q, weight = self.crossed
            hidden = hidden + linear(row_products(p, users, q, items), weight)
        scores = self._from_first_layer(hidden)
        if self.direct:
            scores = scores + row_products(self.direct[0], users, self.direct[1], items).sum(1)
        return scores

    def grid(self, users: Tensor, items: Tensor) -> Tensor:
        """For blocks x users and blocks x items, the scores as blocks x users x items."""
        hidden = rows(self.user_half, users)[:, None] + rows(self.item_half, items)[:, :, None]
        if self.crossed:
            p, q, weight = self.crossed
            weighted = (rows(p, users)[:, :, None] * weight).flatten(1, 2)
            hidden = hidden.flatten(2).baddbmm(rows(q, items), weighted.mT).view_as(hidden)
        scores = self._from_first_layer(hidden.flatten(0, 2)).view(hidden.shape[:3]).mT
        if self.direct:
            scores = scores.baddbmm(rows(self.direct[0], users), rows(self.direct[1], items).mT)
        return scores

    def _from_first_layer(self, hidden: Tensor) -> Tensor:
        hidden = hidden.relu()
        for weight, bias in self.layers:
            hidden = rectified_linear(hidden, weight, bias, 0.0)
        return hidden @ self.output[0] + self.output[1]

    def block(self, users: Tensor) -> Tensor:
        n_items = len(self.item_half)
        if not compiled(users):
            items = torch.arange(n_items, device=users.device)
            scores = self.pairs(users.repeat_interleave(n_items), items.repeat(len(users)))
            return scores.view(len(users), -1)
        factors = self.crossed[0] if self.crossed else self.user_half[:, :0]
        half = _padded(self.user_half[users], 1, 4)
        out, size = half.new_empty(len(users), n_items), vectors.width(vectors.LANES)
        _score(half, factors[users], *self._tiles, *self._layers, self.output[0], out, size)
        if self.direct:
            out += product(self.direct[0][users], self.direct[1])
        return out.add_(self.output[1])

    def pairs(self, users: Tensor, items: Tensor) -> Tensor:
        step = _CACHED_PAIRS if compiled(users) else _DEVICE_PAIRS
        scores = self.user_half.new_empty(len(users))
        for start in range(0, len(users), step):
            part = slice(start, start + step)
            scores[part] = self.scores(users[part], items[part])
        return scores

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
        return order, *(one.unflatten(0, (-1, vectors.LANES)).mT.contiguous() for one in whole)

    @cached_property
    def _layers(self) -> tuple[Tensor, ...]:
        """Weights as layers x groups x inputs x 4 outputs, biases, and each layer's groups."""
        first = self.crossed[2] if self.crossed else self.user_half.T[:, :0]
        matrices = [first, *(weight for weight, _ in self.layers)]
        groups = torch.tensor([-(-len(matrix) // 4) for matrix in matrices])
        units = max(4 * int(groups.max()), first.shape[1])
        weights = first.new_zeros(len(matrices), 4 * int(groups.max()), units)
        biases = first.new_zeros(weights.shape[:2])
        for n, matrix in enumerate(matrices):
            weights[n, : len(matrix), : matrix.shape[1]] = matrix
        for n, (_, bias) in enumerate(self.layers, 1):
            biases[n, : len(bias)] = bias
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
