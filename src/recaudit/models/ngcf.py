"""NGCF: Wang et al., "Neural Graph Collaborative Filtering", SIGIR 2019."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from recaudit.models.base import Loss
from recaudit.models.graph_base import GraphRecommender
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.settings import TEMPERATURES, BuiltInTraining, Sizes, between, setting, tuned
from recaudit.models.slates import Slate
from recaudit.ops.dense import linear
from recaudit.ops.dropout import dropout
from recaudit.ops.reach import hops, picked
from recaudit.ops.rowwise import normalise, sum_and_product


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        pair = [nn.init.xavier_normal_(torch.empty(outputs, inputs)) for _ in range(2)]
        self.weight = nn.Parameter(torch.cat(pair, 1))  # [W₁ W₂]
        self.biases = nn.Parameter(torch.zeros(2, outputs))

    def forward(self, nodes: Tensor, messages: Tensor, rate: float) -> Tensor:
        """norm(dropout(LeakyReLU((E + M) W₁ + b₁ + (E ⊙ M) W₂ + b₂)))"""
        mixed = linear(sum_and_product(nodes, messages), self.weight, self.biases.sum(0))
        return normalise(mixed, slope=0.2, rate=rate)


class NGCF(GraphRecommender):
    @dataclass(frozen=True)
    class Settings(BuiltInTraining):
        embedding_size: int = setting(64, "Width of the embeddings.", ge=1, le=1024)
        hidden_size_list: Sizes = setting((64,), "Width of each layer.", min_length=1)
        node_dropout: float = setting(0.0, "Share of edges dropped in each step.", ge=0, lt=1)
        message_dropout: float = setting(0.1, "Dropout on each layer's output.", ge=0, lt=1)
        reg_weight: float = setting(0.0, "Weight of the embedding regulariser.", ge=0)
        learning_rate: float = tuned("learning_rate", 0.02)

    SEARCH = {
        "temperature": TEMPERATURES,
        "hidden_size_list": [[64], [64, 64], [64, 64, 64]],
        "message_dropout": [0, 0.1, 0.3],
        "learning_rate": between(0.005, 0.06),
    }

    def __init__(self, train: Interactions, settings: Settings) -> None:
        super().__init__(train, settings, nn.init.xavier_normal_)
        sizes = [settings.embedding_size, *settings.hidden_size_list]
        self.layers = nn.ModuleList(Layer(*pair) for pair in pairwise(sizes))

    def forward(self) -> Tensor:
        """[E⁰ ; E¹ ; ... ; E^L]"""
        return torch.cat(self.layer_outputs(None), 1)

    def layer_outputs(self, nodes: Tensor | None) -> list[Tensor]:
        graph, settings = self.graph, self.settings
        if self.training and settings.node_dropout:
            graph = graph.with_values(dropout(graph.values, settings.node_dropout))
        rate = settings.message_dropout if self.training else 0.0
        latest: Tensor = self.embeddings
        outputs = [picked(latest, nodes)]
        for layer, hop in zip(self.layers, hops([graph] * len(self.layers), nodes), strict=True):
            latest = layer(picked(latest, hop.own), hop.graph @ latest, rate)
            outputs.append(picked(latest, hop.wanted))
        return outputs

    def loss(self, batch: Batch | Slate) -> Loss:
        nodes, at = self.focus(batch)
        # The penalty is on the final vectors, to whose squared length each layer adds 1.
        penalty = self.regulariser(batch, added=len(self.layers))
        return self.ranking_loss(self.layer_outputs(nodes), at, penalty)
