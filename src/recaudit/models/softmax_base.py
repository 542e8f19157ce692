"""What the built-in neural models share: the softmax's settings, and its scores."""

from typing import Any

import torch
from torch import Tensor

from recaudit.models.base import NeuralRecommender, Scorer, dot_scorer
from recaudit.models.defaults import by_profile, dot_negatives, temperature
from recaudit.models.interactions import Interactions
from recaudit.ops.rowwise import normalise


class SoftmaxRecommender(NeuralRecommender):
    """Its `loss` is given a `Slate`, or with `loss: original` a `Batch` of triples."""

    log_prior: Tensor

    FROM_DATA = {
        "temperature": temperature,
        "negatives": dot_negatives,
        "popularity_prior": by_profile(0.0, short=0.75),
    }

    def __init__(self, train: Interactions, settings: Any) -> None:
        super().__init__(train, settings)
        self.log_prior = (self.settings.popularity_prior or 0.0) * train.popularity.log1p()

    @classmethod
    def completed(cls, settings: Any, train: Interactions) -> Any:
        return super().completed(settings, train) if settings.softmax else settings

    def vector_scorer(self, users: Tensor, items: Tensor) -> Scorer:
        """Cosines under the softmax loss, and dot products under the original one."""
        if not self.settings.softmax:
            return dot_scorer(users, items)
        return dot_scorer(*self.with_prior(normalise(users), normalise(items)))

    def with_prior(self, users: Tensor, items: Tensor) -> tuple[Tensor, Tensor]:
        """The vectors, with a further column by which their products gain τ log(prior)."""
        if not self.settings.popularity_prior:
            return users, items
        for_users = users.new_full((len(users), 1), self.settings.temperature)
        return torch.cat([users, for_users], 1), torch.cat([items, self.log_prior[:, None]], 1)
