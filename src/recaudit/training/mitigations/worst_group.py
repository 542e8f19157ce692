"""Shift loss weight towards the groups with the highest loss (group DRO; Sagawa et al., ICLR 2020).

This is the KL-regularised form, whose weights do not collapse onto one group as training goes on.
"""

import torch
from torch import Tensor

from recaudit.models.interactions import Batch
from recaudit.training.mitigations.base import Mitigated

_MEMORY = 0.9  # of the running losses, per step


class WorstGroup(Mitigated):
    running: Tensor  # each group's discounted loss, and its discounted number of rows

    def prepare(self) -> None:
        rows = self.groups.rows(self.usable)[:-1]
        self.shares = rows / rows.sum().clamp(min=1)
        self.register_buffer("running", rows.new_zeros(2, self.groups.n_known + 1))

    def weights(self) -> Tensor:
        """w_g ∝ exp(strength × L_g / L), with mean 1 over known rows. Unknown rows weigh 1."""
        losses, rows = self.running[:, :-1] + 1e-12
        relative = torch.where(rows > 1e-6, (losses / rows) / (losses.sum() / rows.sum()), 1.0)
        tilted = (self.strength * relative + self.shares.log()).softmax(0).nan_to_num()
        return torch.cat([tilted / self.shares.clamp(min=1e-12), tilted.new_ones(1)])

    def objective(self, batch: Batch) -> Tensor:
        loss, groups = self.model.loss(batch), self.groups.of_user.index_select(0, batch.users)
        self.running *= _MEMORY
        self.running[0].index_add_(0, groups, loss.ranking.detach())
        self.running[1].index_add_(0, groups, torch.ones_like(loss.ranking))
        weights = self.weights().index_select(0, groups)
        return loss._replace(ranking=loss.ranking * weights).total()
