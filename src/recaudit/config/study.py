"""The whole config."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from recaudit.training.evaluation import Evaluation


class Study(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")

    datasets: list[str]
    models: list[str]
    seeds: list[int]
    k: list[int]
    evaluation: Evaluation = Evaluation()
    device: str = "auto"
    variants: dict[str, dict[str, Any]] = {}

    @property
    def own_lists(self) -> dict[str, Any]:
        """The selected variants that bring their own lists, with each one's file."""
        variants = {name: self.variants.get(name, {}) for name in self.models}
        return {n: v["recommendations"] for n, v in variants.items() if "recommendations" in v}

    @property
    def trained(self) -> list[str]:
        return [name for name in self.models if name not in self.own_lists]

    def model_of(self, name: str) -> str:
        return self.variants.get(name, {}).get("model", name)

    def settings_of(self, name: str) -> dict[str, Any]:
        return {k: v for k, v in self.variants.get(name, {}).items() if k != "model"}
