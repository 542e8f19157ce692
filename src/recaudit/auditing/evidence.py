"""Everything that one dataset's audit reads, lined up by user."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from recaudit.core.record import Health
from recaudit.core.roles import Role
from recaudit.datasets.holdout import Holdout
from recaudit.datasets.top_lists import TopLists
from recaudit.groups.groupings import Grouping, everyone
from recaudit.groups.traits import Trait
from recaudit.metrics.base import Metric
from recaudit.metrics.scoring import UserScores
from recaudit.reading.ids import Ids
from recaudit.statistics.arrays import Floats, divide
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.settings import AuditSettings


class Run(NamedTuple):
    """One model on one split. The functions read its files, so that only one run is in memory."""

    scores: Callable[[], UserScores]
    lists: Callable[[int], TopLists] | None = None  # to that depth, for the evidence's users
    health: Health | None = None
    strength: str | None = None


class Replicate(NamedTuple):
    seed: int
    fold: int | None
    holdout: Holdout | None  # of the evidence's users; None for outcomes measured elsewhere


@dataclass(frozen=True)
class Evidence:
    dataset: str
    users: Ids  # those with held-out items in some replicate
    replicates: Sequence[Replicate]
    roles: Mapping[str, Role]  # by model
    runs: Mapping[str, Sequence[Run]]  # by model, then replicate
    metrics: Mapping[str, Metric]  # the primary one first
    all_groupings: Sequence[Grouping]
    settings: AuditSettings
    traits: Sequence[Trait] = ()
    items: pl.DataFrame | None = None
    negatives: int | None = None
    skipped_metrics: Mapping[str, str] = field(default_factory=dict)  # what each lacks

    @cached_property
    def groupings(self) -> list[Grouping]:
        under = self.settings.withheld_under
        return [grouping.pool(under) if under else grouping for grouping in self.all_groupings]

    @cached_property
    def cohorts(self) -> Cohorts:
        return Cohorts(self.groupings)

    @cached_property
    def with_everyone(self) -> Cohorts:
        return Cohorts([everyone(len(self.users)), *self.groupings])

    @property
    def holdouts(self) -> list[Holdout]:
        return [one.holdout for one in self.replicates if one.holdout]

    @cached_property
    def has_history(self) -> bool:
        return any(holdout.train.nnz for holdout in self.holdouts)

    def mean_of(self, fact: Callable[[Holdout], np.ndarray]) -> Floats:
        """Each user's mean over the replicates that test them."""
        if len(self.holdouts) < 2:
            return (
                fact(self.holdouts[0]).astype(float) if self.holdouts else np.zeros(len(self.users))
            )
        tested = [holdout.held_out > 0 for holdout in self.holdouts]
        sums = sum(fact(holdout) * one for holdout, one in zip(self.holdouts, tested, strict=True))
        return divide(sums, sum(tested))

    @cached_property
    def profile_size(self) -> Floats:
        return self.mean_of(lambda holdout: holdout.profile_size)

    @cached_property
    def mainstreamness(self) -> Floats:
        return self.mean_of(lambda holdout: holdout.mainstreamness)

    @cached_property
    def held_out(self) -> Floats:
        return self.mean_of(lambda holdout: holdout.held_out)
