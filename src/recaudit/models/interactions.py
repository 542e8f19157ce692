"""User-item pairs as tensors: what a model learns from."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import torch
from torch import Tensor

from recaudit.ops.sparse import Sparse
from recaudit.ops.threads import each, thread_count


class Batch(NamedTuple):
    """Row n says that `users[n]` has `positives[n]` in training, and not `negatives[n]`."""

    users: Tensor
    positives: Tensor
    negatives: Tensor

    def pairs(self) -> tuple[Tensor, Tensor]:
        """Users and items of the positive pairs, followed by the negative pairs."""
        return torch.cat([self.users, self.users]), torch.cat([self.positives, self.negatives])


@dataclass(frozen=True)
class Interactions:
    """Distinct pairs, sorted by user and then by item."""

    users: Tensor
    items: Tensor
    n_users: int
    n_items: int

    @classmethod
    def from_pairs(cls, users: Tensor, items: Tensor, n_users: int, n_items: int) -> Self:
        keys = (users * n_items + items).unique()
        return cls(keys // n_items, keys % n_items, n_users, n_items)

    def __len__(self) -> int:
        return len(self.users)

    def __or__(self, other: Self) -> Self:
        users, items = torch.cat([self.users, other.users]), torch.cat([self.items, other.items])
        return self.from_pairs(users, items, self.n_users, self.n_items)

    def where(self, keep: Tensor) -> "Interactions":
        return Interactions(self.users[keep], self.items[keep], self.n_users, self.n_items)

    def to(self, device: torch.device | str) -> "Interactions":
        users, items = self.users.to(device), self.items.to(device)
        return Interactions(users, items, self.n_users, self.n_items)

    @property
    def device(self) -> torch.device:
        return self.users.device

    @cached_property
    def history(self) -> Sparse:
        """R, the binary users x items matrix."""
        ones = torch.ones(len(self), device=self.device)
        return Sparse.from_sorted(self.users, self.items, ones, (self.n_users, self.n_items))

    @cached_property
    def audience(self) -> Sparse:
        """R transposed."""
        return self.history.transposed()

    @cached_property
    def profile_sizes(self) -> Tensor:
        return self.history.starts.diff()

    @cached_property
    def popularity(self) -> Tensor:
        return self.audience.row_sums()

    @cached_property
    def by_popularity(self) -> Tensor:
        """The items, from the one with the most users on."""
        return self.popularity.argsort(descending=True, stable=True)

    @cached_property
    def _keys(self) -> Tensor:
        return self.users * self.n_items + self.items

    def contains(self, users: Tensor, items: Tensor) -> Tensor:
        """Whether each pair is present. Item -1, which pads short lists, never is."""
        keys = users * self.n_items + items
        places = torch.searchsorted(self._keys, keys).clamp_(max=len(self) - 1)
        return (self._keys[places] == keys) & (items >= 0)

    @cached_property
    def _absent_before(self) -> Tensor:
        """For each pair, how many lower items its user lacks, as a key that sorts by user."""
        rank = torch.arange(len(self), device=self.device) - self.history.starts[self.users]
        return self._keys - rank

    def sample_absent(self, users: Tensor, generator: torch.Generator | None = None) -> Tensor:
        """One item for each of `users`, uniform over those that the user lacks, with no redraws."""
        raw = torch.randint(2**62, users.shape, device=self.device, generator=generator)
        nth = raw % (self.n_items - self.profile_sizes.index_select(0, users))
        find = partial(torch.searchsorted, self._absent_before, right=True)
        ends = torch.cat(each(find, (users * self.n_items + nth).tensor_split(thread_count())))
        return nth + ends - self.history.starts.index_select(0, users)
