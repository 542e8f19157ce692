"""A variant's `rerank`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from recaudit.core.settings import REQUIRED, Bounds, Strict, setting
from recaudit.groups.settings import ColumnNames

Method = Literal["calibrate", "popularity", "fill", "best_per_group"]
Share = Annotated[float, Bounds(0, 1)]
# The metric that each method is meant to improve, and its default strength.
METHODS: dict[str, tuple[str, float]] = {
    "calibrate": ("miscalibration", 0.5),
    "popularity": ("popularity_lift", 0.5),
    "fill": ("ndcg", 1.0),
    "best_per_group": ("ndcg", 1.0),
}


@dataclass(frozen=True, kw_only=True)
class Reranking(Strict):
    of: str | Annotated[tuple[str, ...], Field(min_length=1)] = setting(
        REQUIRED, "The run to start from, or for `best_per_group` the runs to choose among."
    )
    method: Method = setting(REQUIRED, "How the lists change.")
    strength: Share | Annotated[tuple[Share, ...], Field(min_length=1)] | None = setting(
        None,
        "From 0, the parent's lists, to 1. Of a list, validation lists choose one. Default 0.5 "
        "for `calibrate` and `popularity`, and otherwise 1.",
    )
    budget: float = setting(
        0.03, "The share of its validation NDCG@10 that the chosen strength may lose.", ge=0, le=1
    )
    group: ColumnNames | None = setting(None, "For `best_per_group`. Default: the first grouping.")

    def __post_init__(self) -> None:
        if (len(self.parents) > 1) != (self.method == "best_per_group"):
            raise ValueError("`of` names several runs for `best_per_group`, and otherwise one")
        if self.group and self.method != "best_per_group":
            raise ValueError(f"{self.method} treats every group alike, so remove `group`")

    @property
    def chooses(self) -> bool:
        """Must validation lists choose its strength, or each group's run?"""
        return len(self.strengths) > 1 or self.method == "best_per_group"

    @property
    def parents(self) -> tuple[str, ...]:
        return (self.of,) if isinstance(self.of, str) else self.of

    @property
    def strengths(self) -> tuple[float, ...]:
        given = METHODS[self.method][1] if self.strength is None else self.strength
        return tuple(sorted(set(map(float, given if isinstance(given, tuple) else [given]))))
