"""Batches for the sampled softmax loss, and that loss.

The loss asks a user's item to outscore the whole catalogue. The catalogue's total is estimated
from a sample, by importance sampling (Bengio and Senécal 2008). A user's rows stay together in a
batch, so that their sample is scored once an epoch, and not once for each row.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

from recaudit.models.interactions import Interactions
from recaudit.ops.lookup import padded, pair_dots, rows
from recaudit.ops.rowwise import normalise
from recaudit.ops.sparse import Sparse

_USERS_IN_A_BLOCK = 64  # they share one sample, which makes its scores a matrix product
_POPULARITY_POWER = 0.75


class Slate(NamedTuple):
    """Row n says that `users[n]` has `positives[n]` in training."""

    users: Tensor
    positives: Tensor
    negatives: Tensor  # blocks x draws
    positive_offsets: Tensor  # log(prior)
    negative_offsets: Tensor  # log(prior / how often the item was expected among the draws)
    first_rows: Tensor  # blocks x users: a row of each distinct user
    places: Tensor  # for each row, its user's place among `first_rows`

    def losses(self, positive: Tensor, negative: Tensor, temperature: float) -> Tensor:
        """−log(e^z⁺ / (e^z⁺ + Σ_j e^z_j)) for each row, where z = score / τ + offset.

        `negative` holds the scores of the draws j, as blocks x users x draws.
        """
        own = positive / temperature + self.positive_offsets
        drawn = torch.add(self.negative_offsets[:, None], negative, alpha=1 / temperature)
        return softplus(drawn.logsumexp(2).flatten().index_select(0, self.places) - own)


def cosine_losses(table: Tensor, at: Slate, temperature: float) -> Tensor:
    """The losses where a score is the cosine of two vectors, and ids are rows of `table`."""
    units = normalise(table)
    users, negatives = at.users[at.first_rows], at.negatives
    # One look-up, since the gradient of each is as large as the table.
    picked = rows(units, torch.cat([users, negatives], 1))
    users, negatives = picked.split([users.shape[1], negatives.shape[1]], 1)
    return at.losses(pair_dots(units, at.users, at.positives), users @ negatives.mT, temperature)


def slates(
    train: Interactions, users: Tensor, positives: Tensor, size: int, draws: int, log_prior: Tensor
) -> Iterator[Slate]:
    """One epoch of these rows, which are sorted by user, with the users in a random order."""
    matrix = Sparse.from_sorted(users, positives, positives, (train.n_users, train.n_items))
    order = torch.randperm(train.n_users, device=train.device)
    shuffled = matrix.select(order)
    columns = order.index_select(0, shuffled.entry_rows()), shuffled.values
    chances = (train.popularity.double() + 1) ** _POPULARITY_POWER
    chances /= chances.sum()
    ends = chances.cumsum(0)
    offsets = log_prior - (draws * chances).log().float()
    strata = torch.arange(draws, device=train.device, dtype=ends.dtype)
    for owners, items in zip(*(column.split(size) for column in columns), strict=True):
        _, places, counts = owners.unique_consecutive(return_inverse=True, return_counts=True)
        first_rows = padded(counts.cumsum(0) - counts, _USERS_IN_A_BLOCK)
        first_rows = first_rows.view(-1, _USERS_IN_A_BLOCK)
        # One draw from each equal share of the chances varies less than independent draws do.
        points = (strata + torch.rand(len(first_rows), draws, device=train.device)) / draws
        negatives = torch.searchsorted(ends, points).clamp_(max=train.n_items - 1)
        yield Slate(
            owners,
            items,
            negatives,
            log_prior.index_select(0, items),
            offsets[negatives],
            first_rows,
            places,
        )
