"""SGL: Wu et al., "Self-supervised Graph Learning for Recommendation", SIGIR 2021."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from recaudit.models.base import Loss
from recaudit.models.graph_base import GraphRecommender
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.settings import TEMPERATURES, BuiltInTraining, between, setting, tuned
from recaudit.models.slates import Slate, cosine_losses
from recaudit.ops.contrast import weighted_logsumexp
from recaudit.ops.graph import layer_mean, normalised_adjacency, without_edges
from recaudit.ops.lookup import distinct, dot_differences, rows
from recaudit.ops.reach import narrowed
from recaudit.ops.rowwise import normalise
from recaudit.ops.sparse import Sparse


class SGL(GraphRecommender):
    @dataclass(frozen=True)
    class Settings(BuiltInTraining):
        embedding_size: int = setting(64, "Width of the embeddings.", ge=1, le=1024)
        n_layers: int = setting(2, "Propagation layers.", ge=1)
        type: Literal["ED", "ND", "RW"] = setting(
            "ED", "A view drops edges (ED), nodes (ND), or other edges in each layer (RW)."
        )
        drop_ratio: float = setting(0.1, "Share that a view drops.", ge=0, lt=1)
        ssl_tau: float = setting(0.5, "Temperature of the contrastive loss.", gt=0)
        ssl_weight: float = setting(0.05, "Weight of the contrastive loss.", ge=0)
        ssl_sample: int | None = setting(
            512,
            "Rows of a step whose users, and items, are contrasted with each other. "
            "Unset contrasts all rows' with every node.",
            ge=2,
        )
        reg_weight: float = setting(0.0, "Weight of the embedding regulariser.", ge=0)
        learning_rate: float = tuned("learning_rate", 0.02)

    SEARCH = {
        "temperature": TEMPERATURES,
        "n_layers": [1, 2, 3],
        "ssl_tau": between(0.1, 1),
        "ssl_weight": between(0.005, 0.5),
        "drop_ratio": [0.1, 0.2, 0.4],
        "learning_rate": between(0.005, 0.06),
    }

    def __init__(self, train: Interactions, settings: Settings) -> None:
        super().__init__(train, settings, nn.init.xavier_uniform_)
        self.views: list[list[Sparse]] = []  # two views, each a graph for every layer

    def start_epoch(self) -> None:
        layers = self.settings.n_layers
        if self.settings.type == "RW":
            self.views = [[self._subgraph() for _ in range(layers)] for _ in range(2)]
        else:
            self.views = [[self._subgraph()] * layers for _ in range(2)]

    def _subgraph(self) -> Sparse:
        history, ratio = self.history, self.settings.drop_ratio

        def survivors(count: int, kept: int) -> Tensor:
            return torch.randperm(count, device=history.values.device) < kept

        if self.settings.type == "ND":
            users, items = (survivors(n, n - int(ratio * n)) for n in (self.n_users, self.n_items))
            keep = users[history.entry_rows()] & items[history.columns]
        else:
            keep = survivors(len(history.columns), int((1 - ratio) * len(history.columns)))
        return normalised_adjacency(without_edges(history, keep))

    def forward(self, nodes: Tensor | None = None) -> Tensor:
        return layer_mean([self.graph] * self.settings.n_layers, self.embeddings, nodes)

    def loss(self, batch: Batch | Slate) -> Loss:
        nodes, at = self.focus(batch)
        final = self(nodes)
        if isinstance(at, Slate):
            ranking = cosine_losses(final, at, self.settings.temperature)
        else:
            ranking = nn.functional.softplus(-dot_differences(final, *at))
        if self.settings.ssl_sample:
            contrast = self._sampled_contrast(batch)
        else:
            contrast = self._whole_contrast(batch, nodes, at)
        penalty = self.regulariser(batch) + self.settings.ssl_weight * contrast
        # SGL sums over the batch where the other models take the mean.
        return Loss(len(ranking) * ranking, penalty, lambda part: rows(final, at.users[part]))

    def _sampled_contrast(self, batch: Batch | Slate) -> Tensor:
        """InfoNCE among a sample of the batch's rows, scaled to the whole batch."""
        drawn = torch.randperm(len(batch.users), device=batch.users.device)
        drawn = drawn[: self.settings.ssl_sample]
        ids = torch.cat([batch.users[drawn], batch.positives[drawn] + self.n_users])
        nodes, places = narrowed(ids, self.graph)
        first, second = (
            normalise(rows(layer_mean(view, self.embeddings, nodes), places)) for view in self.views
        )
        anchors = first / self.settings.ssl_tau
        weights = anchors.new_ones(len(drawn))
        sides = zip(anchors.chunk(2), second.chunk(2), strict=True)
        totals = [weighted_logsumexp(own, weights, others) for own, others in sides]
        return (sum(totals) - (anchors * second).sum()) * (len(batch.users) / len(drawn))

    def _whole_contrast(
        self, batch: Batch | Slate, nodes: Tensor | None, at: Batch | Slate
    ) -> Tensor:
        first = normalise(layer_mean(self.views[0], self.embeddings, nodes))
        second = normalise(layer_mean(self.views[1], self.embeddings))
        users, items = second.split([self.n_users, self.n_items])
        of_users = self._info_nce(first, at.users, users, batch.users)
        return of_users + self._info_nce(first, at.positives, items, batch.positives)

    def _info_nce(self, first: Tensor, in_first: Tensor, second: Tensor, ids: Tensor) -> Tensor:
        """Σ_a −z¹_a·z²_a/τ + log Σ_b exp(z¹_a·z²_b/τ), each distinct a weighted by its count."""
        found, places = distinct(ids, len(second))
        counts = first.new_zeros(len(found)).index_add_(0, places, first.new_ones(len(places)))
        row_of = ids.new_zeros(len(second)).scatter_(0, ids, in_first)
        anchors = rows(first, row_of.index_select(0, found)) / self.settings.ssl_tau
        agreement = (anchors * rows(second, found)).sum(1) @ counts
        return weighted_logsumexp(anchors, counts, second) - agreement
