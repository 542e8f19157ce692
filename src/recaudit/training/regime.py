"""Which rows an epoch trains on, and how a batch's losses are combined."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from recaudit.errors import TrainingError
from recaudit.models.base import NeuralRecommender
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.registry import BUILT_IN
from recaudit.training.replay import Replay

_MOST_POINTWISE_ROWS = 4096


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
        self.replay = Replay() if built_in and train.device.type == "cuda" else None

    def start_epoch(self) -> None:
        self.model.start_epoch()

    def end_epoch(self) -> None:
        """Called before validation."""

    def epoch_pairs(self) -> tuple[Tensor, Tensor]:
        """Users and positives for one epoch, in any order."""
        return self.usable.users, self.usable.items

    def objective(self, batch: Batch) -> Tensor:
        return self.model.loss(batch).total()

    def batches(self) -> Iterator[Batch]:
        """One shuffled epoch, with a fresh uniform negative for each positive."""
        if (own := self.model.own_batches()) is not None:
            return own
        users, positives = self.epoch_pairs()
        columns = users, positives, self.interactions.sample_absent(users)
        order = torch.randperm(len(users), device=users.device)
        settings = self.model.settings
        if settings.batch_size is None:
            size = math.ceil(len(users) / settings.batches_per_epoch)
            # A graph model's step costs the whole graph, however small the batch. Others' do not.
            size = min(size, _MOST_POINTWISE_ROWS) if self.model.pointwise else size
        else:
            size = settings.batch_size // (2 if self.model.pointwise else 1)
        return map(Batch, *(column.index_select(0, order).split(size) for column in columns))
