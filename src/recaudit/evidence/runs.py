"""One dataset's runs and splits, lined up by user."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from recaudit.core.record import Health
from recaudit.datasets.overview import Overview
from recaudit.datasets.user_items import UserItems
from recaudit.evidence.choices import Choices
from recaudit.metrics.base import Metric
from recaudit.metrics.scoring import UserScores
from recaudit.statistics.arrays import Floats, Ints, divide
from recaudit.statistics.equalising import strata


class Run(NamedTuple):
    """One model on one split. The functions read its files, so that only one run is in memory."""

    scores: Callable[[], Iterable[UserScores]]  # a shard at a time
    item_scores: Callable[[int], Floats]  # of the test rows, at that cut-off
    lists: Callable[[int], UserItems]  # to that depth, for the evaluated users
    health: Health | None = None
    strength: str | None = None
    supplied: Mapping[str, int] | None = None  # what cleaning came across, if it was imported


class Replicate(NamedTuple):
    seed: int
    fold: int | None
    holdout: Overview  # of the evaluated users


@dataclass(frozen=True, eq=False)
class Runs:
    replicates: Sequence[Replicate]
    by_system: Mapping[str, Sequence[Run]]  # each has a run for every replicate
    metrics: Mapping[str, Metric]  # the primary one first
    items: pl.DataFrame | None = None
    negatives: int | None = None
    skipped_metrics: Mapping[str, str] = field(default_factory=dict)  # what each lacks

    @property
    def users(self) -> int:
        """How many have held-out items in some replicate."""
        return len(self.holdouts[0])

    @property
    def holdouts(self) -> list[Overview]:
        return [one.holdout for one in self.replicates]

    @cached_property
    def has_history(self) -> bool:
        return any(holdout.has_history for holdout in self.holdouts)

    @cached_property
    def choices(self) -> Choices:
        return Choices(self.holdouts)

    @cached_property
    def dated(self) -> list[str]:
        """The systems that gave some user several lists."""
        runs = self.by_system.items()
        return [name for name, own in runs if (own[0].supplied or {}).get("later_lists")]

    def mean_of(self, fact: Callable[[Overview], np.ndarray]) -> Floats:
        """Each user's mean over the replicates that test them."""
        if len(self.holdouts) == 1:
            return fact(self.holdouts[0]).astype(float, copy=False)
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

    @cached_property
    def held_out_strata(self) -> Ints:
        return strata(self.held_out)


@dataclass(frozen=True, eq=False)
class ListFacts:
    """What is known of the lists at one k, beside the metrics. Arrays have the axes user,
    system."""

    runs: Runs
    depth: int  # of the deep test; 0 if there is none
    listed: Floats  # how many of the k places are filled
    unknown_items: Floats
    hits: Floats
    seed_spread: Floats  # mean or gap, group (everyone first), metric, system; NaN with one seed
