"""A mitigation as a way of training, and its score on validation data."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from recaudit.errors import InputError
from recaudit.group_names import UNKNOWN
from recaudit.mitigation.adversarial import Adversarial
from recaudit.mitigation.base import Groups, Mitigated
from recaudit.mitigation.edge_drop import EdgeDrop
from recaudit.mitigation.resample import Resample
from recaudit.mitigation.worst_group import WorstGroup
from recaudit.models.base import NeuralRecommender
from recaudit.models.interactions import Interactions
from recaudit.training.regime import Regime
from recaudit.training.run import Recipe, Run
from recaudit.training.split import Split

METHODS: dict[str, type[Mitigated]] = {
    "resample": Resample,
    "worst_group": WorstGroup,
    "adversarial": Adversarial,
    "edge_drop": EdgeDrop,
}
_FEWEST_USERS = 10  # a smaller group's mean is mostly noise, and would always be the worst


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

    def findings(self, run: Run) -> dict[str, Any]:
        """The lowest mean validation NDCG@10 of a known group, which chooses among strengths."""
        if run.validation is None:
            return {"worst_group_valid_ndcg": None}
        group = self.groups.of_user[run.validation.judged_users].cpu().numpy()
        count = self.groups.n_known
        users = np.bincount(group, minlength=count)[:count]
        totals = np.bincount(group, run.validation.ndcg(run.model), minlength=count)[:count]
        judged = users >= max(1, min(_FEWEST_USERS, users.max()))
        worst = float((totals[judged] / users[judged]).min()) if judged.any() else None
        return {"worst_group_valid_ndcg": worst}
