"""What NeuMF and NNCF share: a network scores each pair of a user and an item."""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from recaudit.models.base import Scorer, binary_cross_entropy
from recaudit.models.defaults import network_negatives, temperature
from recaudit.models.interactions import Batch
from recaudit.models.slates import Slate
from recaudit.models.softmax_base import SoftmaxRecommender
from recaudit.ops.lookup import distinct, rows
from recaudit.ops.mlp import MLP
from recaudit.ops.pair_network import PAIR_COST, Affine, PairNetwork
from recaudit.ops.rowwise import normalise


class PairRecommender(SoftmaxRecommender):
    FROM_DATA = {
        **SoftmaxRecommender.FROM_DATA,
        "temperature": partial(temperature, factor=1.15),
        "negatives": network_negatives,
    }
    pointwise = True
    mlp: MLP

    def network(self, users: Tensor, items: Tensor) -> PairNetwork:
        """The network for these users and items, which it knows by their places."""
        raise NotImplementedError

    def scorer(self) -> Scorer:
        device = self.mlp.layers[0].weight.device
        everyone = (torch.arange(count, device=device) for count in (self.n_users, self.n_items))
        network = self.network(*everyone)
        if self.settings.softmax and self.settings.popularity_prior:
            direct = network.direct or (network.user_half[:, :0], network.item_half[:, :0])
            network = replace(network, direct=self.with_prior(*direct))
        return Scorer(network.block, network.pairs, pair_cost=PAIR_COST)

    def ranking_losses(self, batch: Batch | Slate) -> Tensor:
        if isinstance(batch, Slate):
            return self.softmax_losses(batch)
        return binary_cross_entropy(self(*batch.pairs()))

    def softmax_losses(self, slate: Slate) -> Tensor:
        items, places = distinct(
            torch.cat([slate.positives, slate.negatives.flatten()]), self.n_items
        )
        positives, negatives = places.tensor_split([len(slate.positives)])
        network = self.network(slate.users[slate.first_rows.flatten()], items)
        users = torch.arange(slate.first_rows.numel(), device=items.device)
        positive = network.scores(slate.places, positives)
        negative = network.grid(users.view_as(slate.first_rows), negatives.view_as(slate.negatives))
        return slate.losses(positive, negative, self.settings.temperature)

    def embedded(self, table: Tensor, ids: Tensor) -> Tensor:
        """table[ids], at unit length under the softmax loss."""
        return normalise(rows(table, ids)) if self.settings.softmax else rows(table, ids)

    def later_layers(self) -> list[Affine]:
        """The MLP's layers after the first."""
        return [(self.bounded(layer.weight), layer.bias) for layer in self.mlp.layers[1:]]

    def bounded(self, weight: Tensor, order: float = 1) -> Tensor:
        """Under the softmax loss, each row of `weight` with a norm of at most 1.

        A network that may stretch its scores undoes the temperature, and learns its rows by heart.
        """
        if not self.settings.softmax:
            return weight
        norms = torch.linalg.vector_norm(weight, order, dim=-1, keepdim=True)
        return weight / norms.clamp(min=1)
