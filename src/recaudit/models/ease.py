"""EASE: Steck, "Embarrassingly Shallow Autoencoders for Sparse Data", WWW 2019."""

from dataclasses import dataclass

from torch import Tensor

from recaudit.models.base import Recommender, Scorer
from recaudit.models.defaults import ridge_penalty
from recaudit.models.interactions import Interactions
from recaudit.models.registry import ease_bytes
from recaudit.models.settings import Strict, between, setting
from recaudit.ops.dense import product
from recaudit.ops.inverse import invert_
from recaudit.ops.sparse import Sparse, multiply
from recaudit.ops.sparse_product import dense_product

_CELLS_AT_ONCE = 2**22


class EASE(Recommender):
    @dataclass(frozen=True)
    class Settings(Strict):
        reg_weight: float | None = setting(
            None, "λ, the weight of the ridge penalty. Unset follows the data.", gt=0
        )

    FROM_DATA = {"reg_weight": ridge_penalty}
    SEARCH = {"reg_weight": between(1, 30_000)}

    def __init__(self, train: Interactions, settings: Settings) -> None:
        """scores = R B, where B_ij = −P_ij / P_jj off the diagonal, and P = (RᵀR + λI)⁻¹."""
        super().__init__(train, settings)
        self.history = train.history
        form = _OverItems if train.n_items <= train.n_users else _OverUsers
        self.form = form(train, self.settings.reg_weight)

    @classmethod
    def memory_needed(cls, train: Interactions, settings: Settings) -> int:
        return ease_bytes(train.n_users, train.n_items)

    def scorer(self) -> Scorer:
        return Scorer(lambda users: self.form.scores(self.history, users))


def _ridge_inverse(left: Sparse, right: Sparse, penalty: float) -> Tensor:
    """(left @ right + λI)⁻¹"""
    matrix = dense_product(left, right)
    matrix.diagonal().add_(penalty)
    return invert_(matrix)


class _OverItems:
    """B itself."""

    def __init__(self, train: Interactions, penalty: float) -> None:
        inverse = _ridge_inverse(train.audience, train.history, penalty)
        self.weights = inverse.div_(-inverse.diagonal()).fill_diagonal_(0)

    def scores(self, history: Sparse, users: Tensor) -> Tensor:
        return multiply(history.select(users), self.weights)


class _OverUsers:
    """The same from K = (RRᵀ + λI)⁻¹, by Woodbury's identity: λP = I − RᵀKR.

    Where a mitigation weighs users, R stands for their rows times the roots of their weights.
    """

    def __init__(self, train: Interactions, penalty: float) -> None:
        self.fitted, self.penalty = train.history, penalty
        self.columns = train.audience.with_values(train.audience.values.sqrt())
        self.rows = self.columns.transposed()
        self.inverse = _ridge_inverse(self.rows, self.columns, penalty)
        self.diagonal = self.inverse.new_ones(train.n_items)  # of λP
        for users in self.rows.all_rows().split(max(1, _CELLS_AT_ONCE // train.n_items)):
            own = self.rows.select(users)
            through = self._times_rows(self.inverse[users])[own.entry_rows(), own.columns]
            self.diagonal.index_add_(0, own.columns, through * own.values, alpha=-1)

    def _times_rows(self, table: Tensor) -> Tensor:
        """table @ R"""
        return multiply(self.columns, table.T).T

    def scores(self, history: Sparse, users: Tensor) -> Tensor:
        """r B = r − r P / diag(P) for each user's row r."""
        chosen = history.select(users)
        entries = chosen.entry_rows(), chosen.columns
        if history is self.fitted:  # R P = K R
            own = self.rows.select(users)
            roots = (own.row_sums() / chosen.row_sums()).nan_to_num(1)
            scores = self._times_rows(self.inverse[users] * (-self.penalty / roots[:, None]))
        else:
            scores = self._times_rows(product(dense_product(chosen, self.columns), self.inverse))
            scores[entries] -= 1
        scores = (scores / self.diagonal).contiguous()
        scores[entries] += 1
        return scores
