"""What a model must provide."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from recaudit.models.interactions import Batch, Interactions
from recaudit.models.settings import Strict, Training
from recaudit.ops.dense import product
from recaudit.ops.dot_search import DotSearch
from recaudit.ops.topk import Best


class Scorer(NamedTuple):
    """A frozen model's scores. Higher is better."""

    block: Callable[[Tensor], Tensor]  # users -> a new users x items tensor
    pairs: Callable[[Tensor, Tensor], Tensor] | None = None  # if cheaper than whole rows
    pair_cost: int = 0  # how many cells of a block take as long as one of `pairs`
    search: Callable[[Tensor, Best], None] | None = None  # ranks users faster, on the CPU


def dot_scorer(users: Tensor, items: Tensor) -> Scorer:
    return Scorer(
        block=lambda ids: product(users[ids], items),
        pairs=lambda user_ids, item_ids: torch.linalg.vecdot(users[user_ids], items[item_ids]),
        pair_cost=32,
        search=DotSearch(users, items),
    )


class Loss(NamedTuple):
    """A batch's loss is `ranking.mean() + penalty`. Mitigations need the parts."""

    ranking: Tensor  # one value for each row of the batch
    penalty: Tensor | float = 0.0
    user_vectors: Callable[[int], Tensor] | None = None  # of the batch's first so many rows

    def total(self) -> Tensor:
        return self.ranking.mean() + self.penalty


class Recommender(nn.Module):
    """A model with a closed form, which it computes when it is built."""

    Settings: ClassVar[type[Any]] = Strict

    def __init__(self, train: Interactions, settings: Any) -> None:
        super().__init__()
        self.n_users, self.n_items = train.n_users, train.n_items
        self.settings = settings

    @classmethod
    def memory_needed(cls, train: Interactions, settings: Any) -> int:
        """Bytes for whatever grows faster than the data, checked before the model is built."""
        return 0

    def scorer(self) -> Scorer:
        """Called in evaluation mode and without gradients."""
        raise NotImplementedError


class NeuralRecommender(Recommender):
    """A model trained by gradient descent."""

    Settings: ClassVar[type[Any]] = Training
    pointwise: ClassVar[bool] = False  # if so, a row of a batch counts twice towards `batch_size`

    def start_epoch(self) -> None:
        """Draw whatever stays fixed for one epoch."""

    def own_batches(self) -> Iterator[Batch] | None:
        """One epoch's batches, for a model that does not learn from sampled triples."""
        return None

    def loss(self, batch: Batch) -> Loss:
        raise NotImplementedError


def binary_cross_entropy(logits: Tensor) -> Tensor:
    """Each row's mean loss over its positive and its negative, given logits of `Batch.pairs`."""
    positive, negative = logits.view(2, -1)
    return (nn.functional.softplus(-positive) + nn.functional.softplus(negative)) / 2


def small_normal(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(rows, columns).normal_(std=0.01))
