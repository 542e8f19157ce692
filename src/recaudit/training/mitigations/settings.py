"""A variant's `mitigation`, and which models each method suits. Torch is not imported."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from recaudit.core.settings import REQUIRED, Bounds, Strict, setting
from recaudit.groups.settings import ColumnNames
from recaudit.models import registry

Method = Literal["resample", "worst_group", "adversarial", "edge_drop"]
Strength = Annotated[float, Bounds(0, 100)]


@dataclass(frozen=True, kw_only=True)
class Mitigation(Strict):
    method: Method = setting(REQUIRED, "How training changes.")
    group: ColumnNames = setting(REQUIRED, "A user column, or a list of them for an intersection.")
    strength: Strength | Annotated[tuple[Strength, ...], Field(min_length=1)] = setting(
        1.0, "0 is the plain model. Of a list, validation data choose one."
    )

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.group.split(" x ")) if isinstance(self.group, str) else self.group

    @property
    def strengths(self) -> list[float]:
        given = self.strength if isinstance(self.strength, tuple) else (self.strength,)
        return sorted(set(map(float, given)))

    def __post_init__(self) -> None:
        if self.method in ("resample", "edge_drop") and max(self.strengths) > 1:
            raise ValueError(f"the strength of {self.method} is between 0 and 1")

    def unsuitable_for(self, model: str) -> str | None:
        """Why this method cannot be used with `model`, if it cannot."""
        if model not in registry.BUILT_IN:
            return "mitigations work with the built-in models only"
        entry = registry.BUILT_IN[model]
        if self.method == "edge_drop" and not (entry.family == "GNN" and entry.neural):
            return f"{model} has no graph to drop edges from"
        if model in ("iALS", "GF-CF"):
            return f"{model} has a closed form that takes no weights for its rows"
        if self.method != "resample" and not entry.neural:
            return f"{model} has a closed form, with no loss to change; try `resample`"
        return None
