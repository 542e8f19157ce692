"""Balance the groups' shares of the training data (Ekstrand et al., FAT* 2018)."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from recaudit.models.interactions import Interactions
from recaudit.ops.sparse import Sparse
from recaudit.training.mitigations.base import Groups, Mitigated


def user_weights(train: Interactions, groups: Groups, strength: float) -> Tensor:
    """Weights that make a group's share proportional to rows^(1 − strength), at the same total."""
    rows = groups.rows(train)[:-1]
    weights = rows.clamp(min=1) ** -strength
    weights *= rows.sum() / (rows * weights).sum().clamp(min=1e-12)
    return torch.cat([weights, weights.new_ones(1)])[groups.of_user]


class Resample(Mitigated):
    def prepare(self) -> None:
        self.weights = user_weights(self.usable, self.groups, self.strength)[self.usable.users]

    def epoch_pairs(self) -> tuple[Tensor, Tensor]:
        """Each row appears its weight's number of times, on average."""
        # Systematic sampling: one random offset, and an epoch keeps its length.
        ends = self.weights.cumsum(0, dtype=torch.float64)
        ends = (ends * (len(ends) / ends[-1]) + torch.rand((), device=ends.device)).long()
        rows = torch.repeat_interleave(ends.diff(prepend=ends.new_zeros(1)))
        return self.usable.users.index_select(0, rows), self.usable.items.index_select(0, rows)

    @classmethod
    def closed_form_data(cls, train: Interactions, groups: Groups, strength: float) -> Interactions:
        weights = user_weights(train, groups, strength)
        return _Weighted(train.users, train.items, train.n_users, train.n_items, weights)


@dataclass(frozen=True)
class _Weighted(Interactions):
    """Counts over users become RᵀWR, their expected value under resampling, while each user is
    still scored from their own history."""

    weights: Tensor

    @cached_property
    def audience(self) -> Sparse:
        return self.history.with_values(self.weights[self.users]).transposed()
