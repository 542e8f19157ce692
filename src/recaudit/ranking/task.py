"""One part of a split as a ranking task: whom to serve, what they have seen, what is right."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from recaudit.metrics import per_user
from recaudit.models.base import Recommender
from recaudit.models.interactions import Interactions
from recaudit.ranking.lists import Lists, rank

VALIDATION_K = 10


@dataclass(frozen=True)
class Task:
    seen: Interactions
    held_out: Interactions
    candidates: Interactions | None = None  # unset ranks every unseen item

    @classmethod
    def sampled(
        cls, seen: Interactions, held_out: Interactions, negatives: int | None, seed: int
    ) -> Self:
        """Draw `negatives` items, with replacement, for each held-out one, as RecBole's `uniN`.

        The draw depends on the split and the seed alone, so every model ranks the same items.
        """
        if negatives is None:
            return cls(seen, held_out)
        known = (seen | held_out).to("cpu")
        users = held_out.users.cpu()
        users = users[known.profile_sizes[users] < known.n_items].repeat_interleave(negatives)
        items = known.sample_absent(users, torch.Generator().manual_seed(seed))
        drawn = Interactions(users, items, seen.n_users, seen.n_items).to(seen.device)
        return cls(seen, held_out, held_out | drawn)

    @property
    def judged_users(self) -> Tensor:
        return self.held_out.profile_sizes.nonzero().squeeze(1)

    @torch.no_grad()
    def lists(self, model: Recommender, depth: int, everyone: bool = True) -> Iterator[Lists]:
        """Lists for all users or, with sampled candidates, for those who have any."""
        whole = everyone and self.candidates is None
        users = self.seen.history.all_rows() if whole else self.judged_users
        yield from rank(model.eval().scorer(), users, self.seen, depth, self.candidates)

    def ndcg(self, model: Recommender) -> np.ndarray:
        """NDCG@10 of each of `judged_users`."""
        items = torch.cat([part.items for part in self.lists(model, VALIDATION_K, everyone=False)])
        users = self.judged_users
        hits = self.held_out.contains(users[:, None], items).cpu().numpy()
        counts = self.held_out.profile_sizes[users].cpu().numpy()
        return per_user(hits, counts, VALIDATION_K)["ndcg"]
