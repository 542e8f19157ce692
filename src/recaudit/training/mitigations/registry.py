"""The mitigations by name, each as a way of training."""

from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import torch

from recaudit.core.group_names import UNKNOWN
from recaudit.errors import InputError
from recaudit.models.base import NeuralRecommender
from recaudit.models.interactions import Interactions
from recaudit.training.fitting import Recipe
from recaudit.training.mitigations.adversarial import Adversarial
from recaudit.training.mitigations.base import Groups, Mitigated
from recaudit.training.mitigations.edge_drop import EdgeDrop
from recaudit.training.mitigations.resample import Resample
from recaudit.training.mitigations.worst_group import WorstGroup
from recaudit.training.regime import Regime
from recaudit.training.tensor_split import Split

METHODS: dict[str, type[Mitigated]] = {
    "resample": Resample,
    "worst_group": WorstGroup,
    "adversarial": Adversarial,
    "edge_drop": EdgeDrop,
}


def read_groups(table: pa.Table, split: Split) -> Groups:
    """One grouping's `user_id` and `group` columns, in the split's order of users."""
    known = sorted(set(table["group"].unique().to_pylist()) - {UNKNOWN})
    if len(known) < 2:
        raise InputError(f"a mitigation needs two known groups, and this grouping has {known}")
    labels = table["group"].take(pc.index_in(split.user_ids, table["user_id"].cast(pa.string())))
    codes = pc.index_in(labels, pa.array(known, labels.type)).fill_null(len(known))
    return Groups(torch.tensor(codes.to_numpy(), device=split.train.device).long(), len(known))


@dataclass(frozen=True)
class MitigatedRecipe(Recipe):
    method: type[Mitigated]
    groups: Groups
    strength: float

    @classmethod
    def of(cls, method: str, groups: Groups, strength: float) -> Self:
        return cls(METHODS[method], groups, strength)

    def closed_form_data(self, train: Interactions) -> Interactions:
        if not self.strength:
            return train
        return self.method.closed_form_data(train, self.groups, self.strength)

    def regime(self, model: NeuralRecommender, train: Interactions) -> Regime:
        if not self.strength:  # the methods draw random numbers of their own
            return Regime(model, train)
        return self.method(model, train, self.groups, self.strength)
