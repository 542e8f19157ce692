"""One part of a split as a ranking task: whom to serve, what they have seen, what is right."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from recaudit.models.base import Recommender
from recaudit.models.interactions import Interactions
from recaudit.training.ranking import Lists, rank

VALIDATION_K = 10
_SAMPLE_CELLS, _LEAST_SAMPLE = 2**27, 4000  # users x items, and users


@dataclass(frozen=True)
class Task:
    train: Interactions  # what the model was fitted on
    seen: Interactions
    held_out: Interactions
    candidates: Interactions | None = None  # unset ranks every unseen item
    repeats: bool = False  # may seen items be listed?

    def sampled(self, negatives: int | None, seed: int) -> Self:
        """Draw `negatives` items, with replacement, for each held-out one, as RecBole's `uniN`.

        The draw depends on the split and the seed alone, so every model ranks the same items.
        """
        if negatives is None:
            return self
        known = (self.seen | self.held_out).to("cpu")
        users = self.held_out.users.cpu()
        users = users[known.profile_sizes[users] < known.n_items].repeat_interleave(negatives)
        items = known.sample_absent(users, torch.Generator().manual_seed(seed))
        drawn = Interactions(users, items, known.n_users, known.n_items).to(self.seen.device)
        return replace(self, candidates=self.held_out | drawn)

    def for_stopping(self, seed: int) -> Self:
        """The task that early stopping looks at: on a large catalogue, a sample of the users."""
        users = self.judged_users
        count = max(_LEAST_SAMPLE, _SAMPLE_CELLS // self.seen.n_items)
        if self.candidates is not None or len(users) <= count:
            return self
        order = torch.randperm(len(users), generator=torch.Generator().manual_seed(seed))
        drawn = users[order[:count].to(users.device)]
        return replace(self, held_out=self.held_out.where(torch.isin(self.held_out.users, drawn)))

    @property
    def judged_users(self) -> Tensor:
        return self.held_out.profile_sizes.nonzero().squeeze(1)

    @torch.no_grad()
    def lists(self, model: Recommender, depth: int, everyone: bool = True) -> Iterator[Lists]:
        """Lists for all users or, with sampled candidates, for those who have any."""
        whole = everyone and self.candidates is None
        users = self.seen.history.all_rows() if whole else self.judged_users
        barred = self.seen.where(self.seen.users < 0) if self.repeats else self.seen
        yield from rank(model.eval().scorer(), users, self.train, barred, depth, self.candidates)

    def ndcg(self, model: Recommender) -> np.ndarray:
        """NDCG@10 of each of `judged_users`."""
        return self.ndcg_of(self.lists(model, VALIDATION_K, everyone=False))

    def ndcg_of(self, lists: Iterable[Lists]) -> np.ndarray:
        """Early stopping is part of a model's definition, so this stays apart from the metrics."""
        users = self.judged_users
        items = torch.cat([part.items[:, :VALIDATION_K].clone() for part in lists])
        hits = self.held_out.contains(users[:, None], items).cpu().numpy()
        counts = self.held_out.profile_sizes[users].clamp(max=VALIDATION_K).cpu().numpy()
        discounts = 1 / np.log2(np.arange(VALIDATION_K) + 2)
        return np.asarray((hits * discounts).cumsum(1)[:, -1] / discounts.cumsum()[counts - 1])
