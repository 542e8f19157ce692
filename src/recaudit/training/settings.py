"""Settings of searches and of the representation study. Torch is not imported."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from recaudit.core.settings import REQUIRED, Bounds, Strict, setting
from recaudit.groups.settings import ColumnNames, Word


@dataclass(frozen=True, kw_only=True)
class Span(Strict):
    low: float = setting(REQUIRED, "The least value to try.")
    high: float = setting(REQUIRED, "The greatest.")
    log: bool = setting(False, "Spread the trials evenly over the logarithm.")

    def __post_init__(self) -> None:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("`low` must be under `high`, and above 0 for `log`")


Space = dict[str, Annotated[list[Any], Field(min_length=1)] | Span]


@dataclass(frozen=True, kw_only=True)
class Tuning(Strict):
    trials: int = setting(30, "The budget, for each dataset, model and seed.", ge=1, le=2000)
    worst_of: ColumnNames | None = setting(
        None, "Maximise the worst group's validation NDCG@10 in this grouping, not everyone's."
    )
    parallel: int = setting(2, "Jobs of one search that may run at once.", ge=1, le=64)


@dataclass(frozen=True, kw_only=True)
class Representation(Strict):
    model: str = setting(REQUIRED, "One that can score a user whom it was not fitted on.")
    group: ColumnNames = setting(REQUIRED, "A user column, or a list of them.")
    value: Word | None = setting(
        None,
        "The group whose share varies. Default: the smallest with a tenth of the rows, but never "
        "the largest.",
    )
    shares: tuple[Annotated[float, Bounds(0, 1)], ...] = setting(
        (0.0, 0.25, 0.5, 0.75, 1.0), "The shares to try. A half and today's are always tried."
    )
