"""Drop edges that tie a group to the items typical of it (after FairDrop, Spinelli 2021)."""

import torch
from torch import Tensor

from recaudit.models.graph_base import GraphRecommender
from recaudit.models.interactions import Interactions
from recaudit.ops.graph import without_edges
from recaudit.training.mitigations.base import Groups, Mitigated


def typicality(train: Interactions, groups: Groups) -> Tensor:
    """For each edge, max(0, 1 − p(group) / p(group | item)) over known rows; 0 if unknown."""
    group = groups.of_user[train.users]
    known = group < groups.n_known
    rows = groups.rows(train)
    _, pair, counts = (train.items * len(rows) + group).unique(
        return_inverse=True, return_counts=True
    )
    audience = train.items[known].bincount(minlength=train.n_items)
    overall, for_item = rows[group] / rows[:-1].sum(), counts[pair] / audience[train.items]
    return (1 - overall / for_item).clamp(min=0).where(known, 0.0)


class EdgeDrop(Mitigated):
    """Each epoch propagates over a fresh subgraph. Lists come from the whole graph."""

    model: GraphRecommender

    def prepare(self) -> None:
        self.chances = self.strength * typicality(self.interactions, self.groups)
        self.whole = self.model.history, self.model.graph

    def start_epoch(self) -> None:
        keep = torch.rand_like(self.chances) >= self.chances
        self.model.use_edges(without_edges(self.interactions.history, keep))
        super().start_epoch()

    def end_epoch(self) -> None:
        self.model.history, self.model.graph = self.whole
