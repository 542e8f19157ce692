"""Pop: everyone gets the items with the most users in training."""

from recaudit.models.base import Recommender, Scorer, dot_scorer
from recaudit.models.interactions import Interactions
from recaudit.models.settings import Strict


class Pop(Recommender):
    def __init__(self, train: Interactions, settings: Strict) -> None:
        super().__init__(train, settings)
        self.counts = train.popularity

    def scorer(self) -> Scorer:
        return dot_scorer(self.counts.new_ones(self.n_users, 1), self.counts[:, None])
