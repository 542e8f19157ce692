"""What a model must provide."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from recaudit.errors import TrainingError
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
    shape: tuple[int, int] | None = None  # users and items, for a scorer that knows them


def finite(scores: Tensor) -> Tensor:
    if scores.numel() and not torch.stack(torch.aminmax(scores)).isfinite().all():
        raise TrainingError("some scores are not finite numbers (NaN or infinity)")
    return scores


def dot_scorer(users: Tensor, items: Tensor) -> Scorer:
    if users.dim() != 2 or users.shape[1:] != items.shape[1:]:
        raise TrainingError(
            "`dot_scorer` needs two matrices of one width, and got the shapes "
            f"{tuple(users.shape)} and {tuple(items.shape)}"
        )
    return Scorer(
        block=lambda ids: product(users[ids], items),
        pairs=lambda user_ids, item_ids: torch.linalg.vecdot(users[user_ids], items[item_ids]),
        pair_cost=32,
        search=DotSearch(finite(users), finite(items)),
        shape=(len(users), len(items)),
    )


class Loss(NamedTuple):
    """A batch's loss is `ranking.mean() + penalty`. Mitigations need the parts."""

    ranking: Tensor  # one value for each row of the batch
    penalty: Tensor | float = 0.0
    user_vectors: Callable[[slice], Tensor] | None = None  # of these rows of the batch

    def total(self) -> Tensor:
        return self.ranking.mean() + self.penalty


class Recommender(nn.Module):
    """A model with a closed form, which it computes when it is built."""

    Settings: ClassVar[type[Any]] = Strict
    SEARCH: ClassVar[Mapping[str, Any]] = {}  # what `search: true` tries, written as in a config
    FROM_DATA: ClassVar[Mapping[str, Callable[[Interactions], Any]]] = {}  # for settings left unset

    def __init__(self, train: Interactions, settings: Any) -> None:
        super().__init__()
        self.n_users, self.n_items = train.n_users, train.n_items
        self.settings = self.completed(settings, train)

    @classmethod
    def completed(cls, settings: Any, train: Interactions) -> Any:
        """`settings`, with a value for each unset one that follows the data."""
        unset = [name for name in cls.FROM_DATA if getattr(settings, name) is None]
        return replace(settings, **{name: cls.FROM_DATA[name](train) for name in unset})

    @classmethod
    def memory_needed(cls, train: Interactions, settings: Any) -> int:
        """Bytes for whatever grows faster than the data, checked before the model is built."""
        return 0

    def scorer(self) -> Scorer:
        """Called in evaluation mode and without gradients."""
        raise NotImplementedError

    def for_users(self, train: Interactions) -> None:
        """From now on, score each user from these rows and not from those that it was fitted on."""
        self.history = train.history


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
