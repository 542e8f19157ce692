"""Each user's top-K list, made a block of users at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from recaudit.models.base import Scorer
from recaudit.models.interactions import Interactions
from recaudit.ops.jit import compiled
from recaudit.ops.topk import top_k

_CPU_CELLS = 2**21
_DEVICE_CELLS = 2**25
_USERS_YIELDED = 2**13  # at a time; each such part is one row group of the stored lists


class Lists(NamedTuple):
    users: Tensor
    items: Tensor  # users x depth, best first; -1 once a user has no candidate left
    scores: Tensor


def rank(
    scorer: Scorer,
    users: Tensor,
    seen: Interactions,
    depth: int,
    candidates: Interactions | None = None,
    block_size: int | None = None,
) -> Iterator[Lists]:
    """Rank all unseen items, or only `candidates`. Ties go to the item with the lower index."""
    cells = _CPU_CELLS if compiled(users) else _DEVICE_CELLS
    size = block_size or max(scorer.fewest_users, cells // seen.n_items)
    for part in users.split(_USERS_YIELDED):
        items = part.new_empty(len(part), depth)
        scores = torch.empty_like(items, dtype=torch.float32)
        for start in range(0, len(part), size):
            at = slice(start, start + size)
            if candidates is None:
                scores[at], items[at] = _rank_unseen(scorer, part[at], seen, depth)
            else:
                scores[at], items[at] = _rank_candidates(scorer, part[at], candidates, depth)
        yield Lists(part, items, scores)


def _rank_unseen(
    scorer: Scorer, users: Tensor, seen: Interactions, depth: int
) -> tuple[Tensor, Tensor]:
    scores, history = scorer.block(users), seen.history.select(users)
    scores[history.entry_rows(), history.columns] = -torch.inf
    return top_k(scores, depth)


def _rank_candidates(
    scorer: Scorer, users: Tensor, candidates: Interactions, depth: int
) -> tuple[Tensor, Tensor]:
    chosen = candidates.history.select(users)
    rows, items = chosen.entry_rows(), chosen.columns.long()
    values = scorer.pairs(users[rows], items) if scorer.pairs else scorer.block(users)[rows, items]
    places = torch.arange(len(rows), device=rows.device) - chosen.starts[rows]
    scores = values.new_full((len(users), int(places.max()) + 1), -torch.inf)
    scores[rows, places] = values
    best, places = top_k(scores, depth)
    return best, items[chosen.starts[:-1, None] + places].where(places >= 0, -1)
