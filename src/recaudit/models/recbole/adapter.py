"""RecBole's general recommenders behind our model interface."""

import logging
import math
import random
from collections.abc import Iterator
from functools import cache
from typing import Any, ClassVar

import numpy as np
import recbole
import torch
from torch import Tensor

from recaudit.errors import InputError, TrainingError
from recaudit.models.base import Loss, NeuralRecommender, Recommender, Scorer
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.pop import Pop
from recaudit.models.recbole import offered
from recaudit.models.recbole.array_sizes import bytes_needed
from recaudit.models.recbole.repairs import network_class
from recaudit.models.recbole.settings import ModelConfig, settings_class
from recaudit.models.recbole.training_rows import (
    ITEM,
    LABEL,
    NEGATIVE_PREFIX,
    PADDING,
    USER,
    TrainingRows,
)

_PAIRS_AT_ONCE = 4096  # RecBole's `eval_batch_size`
_SCORES_PAIRS_ONLY = ("ConvNCF", "NeuMF", "NNCF")
# What RecBole's models keep in plain attributes, outside their `state_dict`.
_CACHES = ("restore_user_e", "restore_item_e", "i_embedding")
_COUNTERS = ("update", "update_count", "update_count_vae", "epochs_begun")
_RUNNING_TENSORS = ("Lt_history", "Lt_count")


@cache
def adapt(name: str) -> type[Recommender]:
    """The model that `recbole:NAME` stands for."""
    if name in offered.REFUSED:
        raise InputError(f"recbole:{name} cannot be used: {offered.REFUSED[name]}")
    if name not in offered.WORKING:
        raise InputError(
            f"recbole:{name} is not one of RecBole's general recommenders, the only ones that "
            f"need no sequences, features or knowledge graph: {', '.join(offered.WORKING)}"
        )
    if network_class(name) is None:
        raise InputError(
            f"recbole:{name} is not in RecBole {recbole.__version__}; "
            "run `pip install --no-deps recbole==1.2.1`"
        )
    if name == "Pop":  # RecBole's counts the batches that hold an item, even as a negative
        return Pop
    if name == "Random":  # RecBole's gives all the users of a batch the same list
        return Random
    base: type[Adapted] = Trained
    if name in offered.CLOSED_FORM:
        base = Adapted
    elif name in offered.USER_WISE:
        base = Alternating if name == "RecVAE" else UserWise
    members = {"Settings": settings_class(name), "pointwise": name in offered.POINTWISE}
    return type(name, (base,), members | {"name": name, "__module__": __name__})


def _seed_other_generators() -> None:
    """RecBole also draws from Python's and NumPy's global generators. Make them follow torch's."""
    random.seed(torch.initial_seed())
    np.random.seed(torch.initial_seed() % 2**32)


class Random(Recommender):
    """An independent uniform ranking for each user."""

    def __init__(self, train: Interactions, settings: Any) -> None:
        super().__init__(train, settings)
        self.seed = torch.initial_seed()

    def scorer(self) -> Scorer:
        def block(users: Tensor) -> Tensor:
            generators = (np.random.default_rng([self.seed, user]) for user in users.tolist())
            rows = [generator.random(self.n_items, np.float32) for generator in generators]
            return torch.from_numpy(np.stack(rows)).to(users.device)

        return Scorer(block)


class Adapted(Recommender):
    """Builds RecBole's model from the training rows alone, and asks it for scores."""

    name: ClassVar[str]

    def __init__(self, train: Interactions, settings: Any) -> None:
        super().__init__(train, settings)
        self.seed = torch.initial_seed() % 2**32
        _seed_other_generators()
        logging.disable(logging.WARNING)  # its advice is about a command line that we do not have
        try:
            self.network = network_class(self.name)(self._config(train), TrainingRows(train))
        except (AssertionError, ValueError) as error:
            raise TrainingError(f"RecBole refuses these settings or data: {error!r}") from error
        finally:
            logging.disable(logging.NOTSET)

    def _config(self, train: Interactions) -> ModelConfig:
        # The closed forms are SciPy's work, so they stay on the CPU.
        return ModelConfig(self.name, self.settings, torch.device("cpu"), seed=self.seed)

    @classmethod
    def memory_needed(cls, train: Interactions, settings: Any) -> int:
        return bytes_needed(cls.name, train, settings)

    def scorer(self) -> Scorer:
        for name in _CACHES:  # or the best epoch's weights would give the last epoch's scores
            if hasattr(self.network, name):
                setattr(self.network, name, None)
        torch.manual_seed(self.seed)  # the diffusion models can be set to score with noise
        if self.name in _SCORES_PAIRS_ONLY:
            return Scorer(self._rows_from_pairs, self._pairs)
        return Scorer(self._rows)

    def _rows(self, users: Tensor) -> Tensor:
        scores = self.network.full_sort_predict({USER: users.to(self.network.device) + PADDING})
        return scores.reshape(len(users), -1)[:, PADDING:].to(users.device, torch.float32)

    def _pairs(self, users: Tensor, items: Tensor) -> Tensor:
        parts = (torch.stack([users, items]) + PADDING).split(_PAIRS_AT_ONCE, dim=1)
        return torch.cat([self.network.predict({USER: u, ITEM: i}) for u, i in parts])

    def _rows_from_pairs(self, users: Tensor) -> Tensor:
        pairs = torch.cartesian_prod(users, torch.arange(self.n_items, device=users.device))
        return self._pairs(*pairs.T).view(len(users), -1)


class Trained(Adapted, NeuralRecommender):
    """A model that learns from our triples, or from their labelled pairs."""

    def __init__(self, train: Interactions, settings: Any) -> None:
        super().__init__(train, settings)
        for name in _RUNNING_TENSORS:
            if name in vars(self.network):
                self.network.register_buffer(name, vars(self.network).pop(name))
        self._counters = [name for name in _COUNTERS if hasattr(self.network, name)]

    def _config(self, train: Interactions) -> ModelConfig:
        size = self._batch_size(len(train))
        return ModelConfig(self.name, self.settings, train.device, train_batch_size=size)

    def _batch_size(self, rows: int) -> int:
        return self.settings.batch_size or math.ceil(rows / self.settings.batches_per_epoch)

    def get_extra_state(self) -> Tensor:
        """Steps taken so far, on which annealing and warm-up depend. Checkpoints hold them."""
        counts = [getattr(self.network, name) for name in self._counters]
        return torch.tensor(counts, dtype=torch.int64)

    def set_extra_state(self, state: Tensor) -> None:
        vars(self.network).update(zip(self._counters, state.tolist(), strict=True))

    def start_epoch(self) -> None:
        _seed_other_generators()
        if hasattr(self.network, "start_epoch"):
            self.network.start_epoch()

    def loss(self, batch: Batch) -> Loss:
        """RecBole gives one number for a whole batch, so every row gets that number."""
        ids = Batch(*(column + PADDING for column in batch))
        return Loss(self._batch_loss(ids).reshape(1).expand(len(batch.users)))

    def _batch_loss(self, ids: Batch) -> Tensor:
        if not self.pointwise:
            triples = {USER: ids.users, ITEM: ids.positives, NEGATIVE_PREFIX + ITEM: ids.negatives}
            return self.network.calculate_loss(triples)
        users, items = ids.pairs()
        labels = (torch.arange(len(users), device=users.device) < len(ids.users)).float()
        return self.network.calculate_loss({USER: users, ITEM: items, LABEL: labels})


class UserWise(Trained):
    """A model that learns from whole profiles. Its batches hold users and no items."""

    def __init__(self, train: Interactions, settings: Any) -> None:
        super().__init__(train, settings)
        self.active_users = train.users.unique()

    def own_batches(self) -> Iterator[Batch]:
        users = self.active_users
        shuffled = users[torch.randperm(len(users), device=users.device)]
        for part in shuffled.split(self._batch_size(len(users))):
            yield Batch(part, part[:0], part[:0])


class Alternating(UserWise):
    """RecVAE's epoch: passes that train the encoder, a new prior, then passes for the decoder."""

    def own_batches(self) -> Iterator[Batch]:
        encoder, decoder = self.network.encoder, self.network.decoder
        yield from self._passes(self.settings.n_enc_epochs, frozen=decoder)
        self.network.update_prior()
        yield from self._passes(self.settings.n_dec_epochs, frozen=encoder)

    def _passes(self, count: int, frozen: torch.nn.Module) -> Iterator[Batch]:
        self.trains_encoder = frozen is self.network.decoder
        frozen.requires_grad_(False)
        for _ in range(count):
            yield from super().own_batches()
        frozen.requires_grad_(True)

    def _batch_loss(self, ids: Batch) -> Tensor:
        return self.network.calculate_loss({USER: ids.users}, encoder_flag=self.trains_encoder)
