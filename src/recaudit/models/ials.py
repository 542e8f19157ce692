"""iALS: Hu, Koren and Volinsky, "Collaborative Filtering for Implicit Feedback Datasets", ICDM
2008, as the library `implicit` fits it."""

from dataclasses import dataclass

import torch
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from recaudit.models.base import Recommender, Scorer, dot_scorer
from recaudit.models.interactions import Interactions
from recaudit.models.settings import Strict, between, setting
from recaudit.ops.threads import thread_count


class iALS(Recommender):
    @dataclass(frozen=True)
    class Settings(Strict):
        embedding_size: int = setting(64, "Width of the factors.", ge=1, le=2048)
        reg_weight: float = setting(30.0, "λ, the weight of the ridge penalty.", gt=0)
        confidence: float = setting(3.0, "Weight of a row, where an absent pair has 1.", gt=0)
        iterations: int = setting(15, "Rounds of solving for users and then items.", ge=1)

    SEARCH = {
        "embedding_size": [16, 32, 64, 128, 256],
        "reg_weight": between(0.1, 1000),
        "confidence": between(1, 300),
    }

    def __init__(self, train: Interactions, settings: Settings) -> None:
        super().__init__(train, settings)
        with threadpool_limits(1, "blas"):
            self.solver = AlternatingLeastSquares(
                factors=settings.embedding_size,
                regularization=settings.reg_weight,
                alpha=settings.confidence,
                iterations=settings.iterations,
                num_threads=thread_count(),
                random_state=torch.initial_seed(),
            )
            self.solver.fit(_matrix(train), show_progress=False)
        self.items = torch.from_numpy(self.solver.item_factors).to(train.device)
        self.users = torch.from_numpy(self.solver.user_factors).to(train.device)

    def for_users(self, train: Interactions) -> None:
        with threadpool_limits(1, "blas"):
            vectors = self.solver.recalculate_user(range(self.n_users), _matrix(train))
        self.users = torch.from_numpy(vectors).to(train.device)

    def scorer(self) -> Scorer:
        return dot_scorer(self.users, self.items)


def _matrix(train: Interactions) -> csr_matrix:
    starts, columns, values = (part.cpu().numpy() for part in train.history.arrays())
    return csr_matrix((values, columns, starts), (train.n_users, train.n_items))
