"""Each user's top-K list, made a block of users at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from recaudit.errors import TrainingError
from recaudit.models.base import Scorer, finite
from recaudit.models.interactions import Interactions
from recaudit.models.pop import Pop
from recaudit.ops.jit import compiled
from recaudit.ops.sparse import Sparse
from recaudit.ops.threads import each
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
    train: Interactions,
    seen: Interactions,
    depth: int,
    candidates: Interactions | None = None,
    block_size: int | None = None,
) -> Iterator[Lists]:
    """Rank all unseen items, or only `candidates`.

    Popularity in `train` breaks ties, and is the score for a user who has no rows there.
    """
    if scorer.shape:
        _check_shape(scorer.shape, (seen.n_users, seen.n_items))
    cells = _CPU_CELLS if compiled(users) else _DEVICE_CELLS
    size = block_size or max(1, cells // seen.n_items)

    def ranked(scorer: Scorer, part: Tensor) -> tuple[Tensor, Tensor]:
        best = Best(seen.history.select(part), depth, train.by_popularity)

        def take(rows: Tensor) -> None:
            if candidates is None:
                return best.take_whole(rows, _block(scorer, part[rows], seen.n_items))
            return best.take_entries(rows, _candidate_scores(scorer, part[rows], candidates))

        if candidates is None and scorer.search and compiled(users):
            scorer.search(part, best)
            finite(best.ranked[1][:, 0].clamp(min=0))  # a product of finite vectors can overflow
        elif len(part):
            each(take, best.barred.all_rows().split(size))
        return best.ranked

    for part in users.split(_USERS_YIELDED):
        if not (new := train.profile_sizes[part] == 0).any():
            yield Lists(part, *ranked(scorer, part))
            continue
        both = ranked(scorer, part[~new]), ranked(Pop(train, Pop.Settings()).scorer(), part[new])
        back = new.byte().argsort(stable=True).argsort()
        yield Lists(part, *(torch.cat(halves)[back] for halves in zip(*both, strict=True)))


def _candidate_scores(scorer: Scorer, users: Tensor, candidates: Interactions) -> Sparse:
    chosen = candidates.history.select(users)
    rows, items = chosen.entry_rows(), chosen.columns.long()
    if scorer.pairs and scorer.pair_cost * len(items) < len(users) * candidates.n_items:
        scores = scorer.pairs(users[rows], items)
        _check_shape(scores.shape, (len(items),))
        return chosen.with_values(finite(scores))
    return chosen.with_values(_block(scorer, users, candidates.n_items)[rows, items])


def _block(scorer: Scorer, users: Tensor, n_items: int) -> Tensor:
    scores = scorer.block(users)
    if not isinstance(scores, Tensor):
        raise TrainingError(f"its scores must be a tensor, and are a {type(scores).__name__}")
    _check_shape(scores.shape, (len(users), n_items))
    return finite(scores)


def _check_shape(found: tuple[int, ...], wanted: tuple[int, ...]) -> None:
    if tuple(found) != wanted:
        raise TrainingError(
            f"its scores have the shape {tuple(found)}, where {wanted} was asked for. Users and "
            "items are indices from 0, with no padding."
        )
