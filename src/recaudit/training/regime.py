"""Which rows an epoch trains on, and how a batch's losses are combined."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from recaudit.errors import TrainingError
from recaudit.models.base import NeuralRecommender
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.registry import BUILT_IN
from recaudit.models.slates import slates
from recaudit.models.softmax_base import SoftmaxRecommender
from recaudit.training.replay import Replay

# A graph model's step costs the whole graph, however small the batch. Others' do not.
_MOST_POINTWISE_ROWS, _MOST_SOFTMAX_ROWS = 2**12, 2**17


class Regime(nn.Module):
    """Plain training. A mitigation overrides one part; its state is checkpointed with the model."""

    def __init__(self, model: NeuralRecommender, train: Interactions) -> None:
        super().__init__()
        self.model, self.interactions = model, train
        # A user who has every item offers no negative to learn from.
        self.usable = train.where(train.profile_sizes[train.users] < train.n_items)
        if not len(self.usable):
            raise TrainingError("no user lacks any item, so there is nothing to learn")
        built_in = any(type(model).__module__ == entry.module for entry in BUILT_IN.values())
        self.softmax = isinstance(model, SoftmaxRecommender) and model.settings.softmax
        recorded = built_in and not self.softmax and train.device.type == "cuda"
        self.replay = Replay() if recorded else None

    def start_epoch(self) -> None:
        self.model.start_epoch()

    def end_epoch(self) -> None:
        """Called before validation."""

    def epoch_pairs(self) -> tuple[Tensor, Tensor]:
        """Users and positives for one epoch, sorted by user."""
        return self.usable.users, self.usable.items

    def objective(self, batch: Any) -> Tensor:
        return self.model.loss(batch).total()

    def batches(self) -> Iterator[Any]:
        """One shuffled epoch: slates, or triples with a fresh uniform negative for each row."""
        if (own := self.model.own_batches()) is not None:
            return own
        users, positives = self.epoch_pairs()
        size = self._rows_in_a_step(len(users))
        if isinstance(self.model, SoftmaxRecommender) and self.softmax:
            draws, log_prior = self.model.settings.negatives, self.model.log_prior
            return slates(self.interactions, users, positives, size, draws, log_prior)
        columns = users, positives, self.interactions.sample_absent(users)
        order = torch.randperm(len(users), device=users.device)
        return map(Batch, *(column.index_select(0, order).split(size) for column in columns))

    def _rows_in_a_step(self, rows: int) -> int:
        settings, pointwise = self.model.settings, self.model.pointwise
        if settings.batch_size:
            return settings.batch_size // (2 if pointwise and not self.softmax else 1)
        size = math.ceil(rows / settings.batches_per_epoch)
        most = _MOST_SOFTMAX_ROWS if self.softmax else _MOST_POINTWISE_ROWS
        return min(size, most) if pointwise else size
