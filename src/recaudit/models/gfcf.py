"""GF-CF: Shen et al., "How Powerful is Graph Convolution for Collaborative Filtering?", CIKM
2021."""

from dataclasses import dataclass

import torch
from torch import Tensor

from recaudit.models.base import Recommender, Scorer
from recaudit.models.interactions import Interactions
from recaudit.models.settings import Strict, between, setting
from recaudit.ops.dense import product
from recaudit.ops.sparse import Sparse, multiply
from recaudit.ops.sparse_product import dense_product

_SPARE_VECTORS, _ITERATIONS = 128, 12


class GFCF(Recommender):
    @dataclass(frozen=True)
    class Settings(Strict):
        rank: int = setting(256, "Singular vectors in the ideal low-pass filter.", ge=1, le=4096)
        alpha: float = setting(0.3, "Weight of that filter.", ge=0)

    SEARCH = {"rank": [8, 16, 32, 64, 128, 256, 512], "alpha": between(0.01, 3)}

    def __init__(self, train: Interactions, settings: Settings) -> None:
        """R̃ = D_U^-½ R D_I^-½, and V holds its leading right singular vectors."""
        super().__init__(train, settings)
        history = self.history = train.history
        degrees = train.audience.row_sums()
        inverse_roots = degrees.rsqrt().where(degrees > 0, 0)
        values = history.of_rows(history.row_sums().rsqrt()) * inverse_roots[history.columns]
        self.normalised = history.with_values(values)
        self.transposed = self.normalised.transposed()
        vectors = _leading_vectors(self.normalised, self.transposed, settings.rank)
        self.down = vectors * (settings.alpha * inverse_roots[:, None])
        self.up = vectors * degrees.sqrt()[:, None]

    def scorer(self) -> Scorer:
        """scores = R (R̃ᵀR̃ + α D_I^-½ V Vᵀ D_I^½)"""

        def block(users: Tensor) -> Tensor:
            rows = self.history.select(users)
            linear = multiply(self.transposed, dense_product(rows, self.transposed).T).T
            return product(multiply(rows, self.down), self.up).add_(linear)

        return Scorer(block)


def _leading_vectors(matrix: Sparse, transposed: Sparse, rank: int) -> Tensor:
    """By subspace iteration (Halko, Martinsson and Tropp 2011)."""
    basis = torch.randn(matrix.n_columns, min(rank + _SPARE_VECTORS, matrix.n_columns))
    basis = basis.to(matrix.values.device)
    for _ in range(_ITERATIONS):
        basis = torch.linalg.qr(multiply(transposed, multiply(matrix, basis))).Q
    image = multiply(matrix, basis)
    squares, rotation = torch.linalg.eigh((image.T @ image).double())
    real = squares[-rank:] > 1e-6  # the rest are arbitrary directions that no user's row has
    return (basis @ rotation[:, -rank:][:, real].float()).contiguous()
