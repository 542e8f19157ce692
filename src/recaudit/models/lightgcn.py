"""LightGCN: He et al., "Simplifying and Powering Graph Convolution Network", SIGIR 2020."""

from dataclasses import dataclass

from torch import Tensor, nn

from recaudit.models.base import Loss
from recaudit.models.graph_base import GraphRecommender
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.settings import TEMPERATURES, BuiltInTraining, between, setting, tuned
from recaudit.models.slates import Slate
from recaudit.ops.graph import layer_mean


class LightGCN(GraphRecommender):
    @dataclass(frozen=True)
    class Settings(BuiltInTraining):
        embedding_size: int = setting(64, "Width of the embeddings.", ge=1, le=1024)
        n_layers: int = setting(2, "Propagation layers.", ge=0)
        reg_weight: float = setting(0.0, "Weight of the embedding regulariser.", ge=0)
        require_pow: bool = setting(True, "Square the regulariser's norms.")
        learning_rate: float = tuned("learning_rate", 0.02)

    SEARCH = {
        "temperature": TEMPERATURES,
        "n_layers": [1, 2, 3, 4],
        "reg_weight": [0, 0.001, 0.01, 0.1],
        "learning_rate": between(0.005, 0.06),
        "averaging": [0.7, 0.85],
    }

    def __init__(self, train: Interactions, settings: Settings) -> None:
        super().__init__(train, settings, nn.init.xavier_uniform_)

    def forward(self, nodes: Tensor | None = None) -> Tensor:
        """E = (E⁰ + ÂE⁰ + ... + Â^L E⁰) / (L + 1)"""
        return layer_mean([self.graph] * self.settings.n_layers, self.embeddings, nodes)

    def loss(self, batch: Batch | Slate) -> Loss:
        penalty = self.regulariser(batch, self.settings.require_pow)
        nodes, at = self.focus(batch)
        return self.ranking_loss([self(nodes)], at, penalty)
