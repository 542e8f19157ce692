"""Settings of the audit: the config key `audit`."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from recaudit.core.settings import REQUIRED, Strict, Word, setting

# With more users, a test rests on the normal limit of its permutations, whose cost does not grow.
MOST_PERMUTED = 10_000


@dataclass(frozen=True, kw_only=True)
class AuditSettings(Strict):
    alpha: float = setting(
        0.05,
        "Accepted chance of any false `worse` or `better` among all models and "
        "groups, for one dataset, metric and k. Intervals are 95% regardless.",
        gt=0,
        le=0.2,
    )
    margin: float = setting(
        0.1,
        "A gap is `equivalent` if its interval lies within this share of the other users' mean.",
        ge=0,
        le=1,
    )
    min_users: int = setting(10, "Smaller groups get the verdict `too few`.", ge=2)
    draws: int = setting(9999, "Most random draws behind `p_adjusted`.", ge=99, le=1_000_000)
    small_groups: Literal["withhold", "show"] | None = setting(
        None,
        "Whether groups under `min_users` are pooled and shared figures are rounded. Unset "
        "withholds, except in the built-in datasets, which are public.",
    )
    research: bool | None = setting(
        None,
        "Also make the other notions of fairness, the leakage classifier, figure files and LaTeX "
        "tables. Unset makes them for the built-in datasets alone.",
    )
    segments: bool = setting(True, "Search all user columns for segments that are served worse.")
    seed: int = setting(0, "Seed of the audit's random draws.", ge=0)

    def __post_init__(self) -> None:
        if self.alpha * (self.draws + 1) < 5:
            raise ValueError(f"{self.draws} draws cannot resolve an alpha of {self.alpha}")

    def for_data(self, *, public: bool) -> Self:
        """With the defaults that depend on whether the data is a built-in dataset's."""
        return replace(
            self,
            small_groups=self.small_groups or ("show" if public else "withhold"),
            research=public if self.research is None else self.research,
        )

    @property
    def withheld_under(self) -> int | None:
        return None if self.small_groups == "show" else self.min_users


@dataclass(frozen=True, kw_only=True)
class Release(Strict):
    baseline: Word = setting(REQUIRED, "The model in use, or the control arm.")
    candidate: Word | tuple[Word, ...] = setting(
        REQUIRED, "The model or arm that is to replace it, or several."
    )
    tolerance: float = setting(0.05, "The share of its baseline that a group may lose.", ge=0, lt=1)
    strict: bool = setting(
        False, "Stay `undecided` until a larger loss is ruled out for every judged group."
    )
    metrics: tuple[str, ...] = setting(
        (), "The metrics that decide, at the first `k`. Default: the primary one."
    )

    def __post_init__(self) -> None:
        if not self.candidates or len(set(self.sides)) < len(self.sides):
            raise ValueError("`baseline` and `candidate` must be two models")

    @property
    def candidates(self) -> tuple[str, ...]:
        return (self.candidate,) if isinstance(self.candidate, str) else self.candidate

    @property
    def sides(self) -> tuple[str, ...]:
        return (self.baseline, *self.candidates)
