"""What the methods share."""

from typing import NamedTuple

from torch import Tensor

from recaudit.models.base import NeuralRecommender
from recaudit.models.interactions import Interactions
from recaudit.training.regime import Regime


class Groups(NamedTuple):
    of_user: Tensor  # from 0 to `n_known`, which stands for an unknown group
    n_known: int

    def rows(self, train: Interactions) -> Tensor:
        """Training rows of each group, the unknown one last."""
        return self.of_user[train.users].bincount(minlength=self.n_known + 1).float()


class Mitigated(Regime):
    def __init__(
        self, model: NeuralRecommender, train: Interactions, groups: Groups, strength: float
    ) -> None:
        super().__init__(model, train)
        self.groups, self.strength, self.replay = groups, strength, None
        self.prepare()

    def prepare(self) -> None:
        """Work out whatever stays fixed during training."""

    @classmethod
    def closed_form_data(cls, train: Interactions, groups: Groups, strength: float) -> Interactions:
        """What a model with no training loop is fitted to."""
        raise NotImplementedError
