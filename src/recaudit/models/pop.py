"""Pop: everyone gets the items with the most users in training."""

import torch

from recaudit.models.base import Recommender, Scorer
from recaudit.models.interactions import Interactions
from recaudit.models.settings import Strict


class Pop(Recommender):
    def __init__(self, train: Interactions, settings: Strict) -> None:
        super().__init__(train, settings)
        self.counts = train.items.bincount(minlength=train.n_items).to(torch.float32)

    def scorer(self) -> Scorer:
        return Scorer(
            block=lambda users: self.counts.repeat(len(users), 1),
            pairs=lambda _, items: self.counts[items],
        )
