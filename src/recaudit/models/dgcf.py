"""DGCF: Wang et al., "Disentangled Graph Collaborative Filtering", SIGIR 2020."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from recaudit.models.base import Loss
from recaudit.models.graph_base import GraphRecommender
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.settings import TEMPERATURES, BuiltInTraining, between, setting, tuned
from recaudit.models.slates import Slate
from recaudit.ops.lookup import rows
from recaudit.ops.rowwise import normalise


class DGCF(GraphRecommender):
    @dataclass(frozen=True)
    class Settings(BuiltInTraining):
        embedding_size: int = setting(64, "Width of the embeddings.", ge=1, le=1024)
        n_factors: int = setting(4, "Intents, which share the width equally.", ge=1)
        n_iterations: int = setting(2, "Routing iterations in each layer.", ge=1)
        n_layers: int = setting(1, "Propagation layers.", ge=1)
        reg_weight: float = setting(0.0, "Weight of the embedding regulariser.", ge=0)
        cor_weight: float = setting(0.01, "Weight of the correlation between intents.", ge=0)
        cor_sample_limit: int = setting(
            64, "Most users, and most items, sampled for that correlation in a step.", ge=2
        )
        learning_rate: float = tuned("learning_rate", 0.02)

        def __post_init__(self) -> None:
            if self.embedding_size % self.n_factors:
                raise ValueError("embedding_size must be a multiple of n_factors")

    SEARCH = {
        "temperature": TEMPERATURES,
        "n_layers": [1, 2],
        "learning_rate": between(0.005, 0.06),
        "averaging": [0.7, 0.85],
    }

    def __init__(self, train: Interactions, settings: Settings) -> None:
        super().__init__(train, settings, nn.init.xavier_normal_)
        size = settings.batch_size
        batches = len(train) // size + 1 if size else settings.batches_per_epoch
        wanted = max(self.n_users, self.n_items) // batches
        self.cor_sample_size = min(max(wanted, 2), settings.cor_sample_limit)

    def forward(self) -> Tensor:
        settings, graph = self.settings, self.graph
        logits = None  # intents x edges; they all start equal
        total = nodes = self.embeddings.view_as(self.embeddings)
        for layer in range(settings.n_layers):
            inputs = self._intents(nodes)
            for iteration in range(settings.n_iterations):
                # With equal logits, every intent takes one LightGCN step.
                outputs = (
                    self._intents(graph @ nodes) if logits is None else self._route(logits, inputs)
                )
                if (layer + 1, iteration + 1) == (settings.n_layers, settings.n_iterations):
                    break  # nothing reads the last update
                affinity = torch.stack([
                    graph.entry_dots(normalise(y), normalise(x).tanh())
                    for y, x in zip(outputs, inputs, strict=True)
                ])  # fmt: skip
                logits = affinity if logits is None else logits + affinity
            nodes = torch.cat(outputs, 1)
            total = total + nodes
        return total / (settings.n_layers + 1)

    def _intents(self, nodes: Tensor) -> list[Tensor]:
        return [part.contiguous() for part in nodes.chunk(self.settings.n_factors, 1)]

    def _route(self, logits: Tensor, inputs: list[Tensor]) -> list[Tensor]:
        """y_h = Σ_t p(h, t) x_t / √(d(h) d(t)) for each intent, with p the softmax over intents."""
        outputs = []
        for shares, x in zip(logits.softmax(0), inputs, strict=True):
            graph = self.graph.with_values(shares)
            scale = graph.row_sums().clamp(min=1e-8).rsqrt()[:, None]
            outputs.append(scale * (graph @ (scale * x)))
        return outputs

    def correlation_sample(self) -> Tensor:
        """Nodes drawn without replacement: users, then items."""
        users, items = (
            torch.randperm(count, device=self.embeddings.device)[: self.cor_sample_size]
            for count in (self.n_users, self.n_items)
        )
        return torch.cat([users, items + self.n_users])

    def loss(self, batch: Batch | Slate) -> Loss:
        final, at, settings = self(), self.node_rows(batch), self.settings
        penalty = self.regulariser(batch)
        if settings.n_factors > 1 and settings.cor_weight:
            sample = rows(final, self.correlation_sample())
            intents = sample.unflatten(1, (settings.n_factors, -1)).transpose(0, 1)
            penalty = penalty + settings.cor_weight * _distance_correlation(intents)
        return self.ranking_loss([final], at, penalty)


def _distance_correlation(intents: Tensor) -> Tensor:
    """Σ_k dCor(k, k + 1) / (K (K + 1) / 2), for intents x nodes x width."""
    squares = intents.square().sum(2, keepdim=True)
    distances = ((squares - 2 * intents @ intents.mT + squares.mT).relu() + 1e-8).sqrt()
    centred = distances - distances.mean(1, keepdim=True)
    centred = (centred - centred.mean(2, keepdim=True)).flatten(1)
    covariance = ((centred @ centred.T / centred.shape[1]).relu() + 1e-8).sqrt()
    variance, count = covariance.diagonal(), len(intents)
    correlation = covariance.diagonal(1) / ((variance[:-1] * variance[1:]).sqrt() + 1e-10)
    return correlation.sum() / (count * (count + 1) / 2)
