"""The exact top K of dot products, without computing most of them.

Items are scored longest first. As u·i ≤ ‖u‖ ‖i‖, a user is done once no shorter item could enter
their list. This is the length bound of Teflioudi et al., "LEMP", SIGMOD 2015.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import torch
from torch import Tensor

from recaudit.ops.dense import product
from recaudit.ops.lookup import padded
from recaudit.ops.threads import each
from recaudit.ops.topk import Best

_USERS_AT_ONCE, _ITEMS_AT_ONCE = 512, 2048  # their scores stay in the processor's cache
_FIRST_ITEMS = 512  # on long-tailed data, these alone settle many lists
_ROUNDING = 1.001  # more than float32 can add to a dot product of 4,096 terms


@dataclass(frozen=True)
class DotSearch:
    users: Tensor
    items: Tensor

    @cached_property
    def _longest_first(self) -> list[tuple[float, Tensor, Tensor]]:
        """Parts of the items: the greatest length, the ids and the vectors."""
        lengths, order = _lengths(self.items).sort(descending=True, stable=True)
        starts = list(range(_FIRST_ITEMS, len(order), _ITEMS_AT_ONCE))
        parts = (whole.tensor_split(starts) for whole in (order.int(), self.items[order]))
        return list(zip(lengths[[0, *starts]].tolist(), *parts, strict=True))

    def __call__(self, users: Tensor, best: Best) -> None:
        vectors = self.users[users]
        bounds = _lengths(vectors) * _ROUNDING
        rows = torch.arange(len(users))

        def take(ids: Tensor, items: Tensor, part: Tensor) -> None:
            best.take_part(part, ids, product(vectors.index_select(0, padded(part)), items))

        for length, ids, items in self._longest_first:
            rows = rows[~(bounds[rows] * length < best.floors(rows))]  # NaN goes on, to be reported
            if not len(rows):
                break
            each(partial(take, ids, items), rows.split(_USERS_AT_ONCE))


def _lengths(vectors: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vectors, dim=1, dtype=torch.float64)
