"""EASE: Steck, "Embarrassingly Shallow Autoencoders for Sparse Data", WWW 2019."""

from dataclasses import dataclass

from recaudit.models.base import Recommender, Scorer
from recaudit.models.interactions import Interactions
from recaudit.models.registry import BUILT_IN
from recaudit.models.settings import Strict, between, setting
from recaudit.ops.inverse import invert_
from recaudit.ops.sparse import multiply_wide
from recaudit.ops.sparse_product import dense_product


class EASE(Recommender):
    @dataclass(frozen=True)
    class Settings(Strict):
        reg_weight: float = setting(400.0, "λ, the weight of the ridge penalty.", gt=0)

    SEARCH = {"reg_weight": between(1, 30_000)}

    def __init__(self, train: Interactions, settings: Settings) -> None:
        """P = (RᵀR + λI)⁻¹ and B_ij = −P_ij / P_jj, with B_jj = 0."""
        super().__init__(train, settings)
        self.history = train.history
        matrix = dense_product(train.audience, self.history)
        matrix.diagonal().add_(settings.reg_weight)
        self.weights = invert_(matrix).div_(-matrix.diagonal()).fill_diagonal_(0)

    @classmethod
    def memory_needed(cls, train: Interactions, settings: Settings) -> int:
        return BUILT_IN["EASE"].bytes_per_item_pair * train.n_items**2

    def scorer(self) -> Scorer:
        return Scorer(lambda users: multiply_wide(self.history.select(users), self.weights))
