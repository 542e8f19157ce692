"""Each user's top-K list, made a block of users at a time."""

from collections.abc import Iterator
from typing import NamedTuple

from torch import Tensor

from recaudit.models.base import Scorer
from recaudit.models.interactions import Interactions
from recaudit.ops.jit import compiled
from recaudit.ops.sparse import Sparse
from recaudit.ops.topk import Best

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
    size = block_size or max(1, cells // seen.n_items)
    for part in users.split(_USERS_YIELDED):
        best = Best(seen.history.select(part), depth)
        if candidates is None and scorer.search and compiled(users):
            scorer.search(part, best)
        else:
            for rows in best.barred.all_rows().split(size):
                if candidates is None:
                    best.take_whole(rows, scorer.block(part[rows]))
                else:
                    best.take_entries(rows, _candidate_scores(scorer, part[rows], candidates))
        yield Lists(part, best.columns, best.scores)


def _candidate_scores(scorer: Scorer, users: Tensor, candidates: Interactions) -> Sparse:
    chosen = candidates.history.select(users)
    rows, items = chosen.entry_rows(), chosen.columns.long()
    if scorer.pairs and scorer.pair_cost * len(items) < len(users) * candidates.n_items:
        return chosen.with_values(scorer.pairs(users[rows], items))
    return chosen.with_values(scorer.block(users)[rows, items])
