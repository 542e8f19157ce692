"""Each user's values under each system. No analysis needs to know how they were made."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl

from recaudit.datasets.shown import Shown
from recaudit.evidence.choices import Choices
from recaudit.evidence.history import History
from recaudit.evidence.runs import ListFacts
from recaudit.evidence.setup import Basis, Setup
from recaudit.groups.groupings import Grouping, everyone
from recaudit.groups.people import People
from recaudit.metrics.registry import DEEP
from recaudit.statistics.arrays import Floats, Ints
from recaudit.statistics.cohorts import Cohorts, Denominators

T = TypeVar("T")
# The one system of observations that no lists made.
MEASURED = pl.DataFrame(
    {"model": "measured", "family": "other", "health": "not assessed", "flagged": False}
)


@dataclass(frozen=True)
class Measure:
    label: str
    reading: str  # one sentence for a reader who has not met it
    basis: Basis
    higher_is_better: bool = True
    checks: tuple[str, ...] = ()  # the columns that must bear out any verdict on it
    accuracy: bool = False  # if so, its first check is free of the number of held-out items
    at_k: bool = False  # is its name written with the list length?
    leads: bool = False  # does it say who is served worse?
    steadies: str | None = None  # the heavy-tailed measure that this is a capped twin of
    reads_held_out: bool = False  # if so, a log can favour the system that was on screen
    weight: float | None = None  # in the error rate; those with none share a small one

    @property
    def sign(self) -> float:
        return 1.0 if self.higher_is_better else -1.0


@dataclass(frozen=True, eq=False)
class Impressions:
    """The rows behind some users' outcomes."""

    rows: Callable[[], Iterator[tuple[Ints, pl.DataFrame]]]  # blocks, and their rows' users
    count: int  # of all users in them
    users: Ints  # the places of these among those
    shown: Shown | None = None

    def only(self, rows: Ints) -> "Impressions":
        return replace(self, users=self.users[rows], shown=self.shown and self.shown.only(rows))

    def blocks(self) -> Iterator[tuple[Ints, pl.DataFrame]]:
        """Each with its rows' users."""
        places = np.full(self.count, -1, np.int32)
        places[self.users] = np.arange(len(self.users))
        for owners, block in self.rows():
            users = places[owners]
            yield users[users >= 0], block.filter(users >= 0)


@dataclass(frozen=True, eq=False)
class Observations:
    setup: Setup
    people: People
    systems: pl.DataFrame  # `model`, `family`, `health` and `flagged`
    measures: Mapping[str, Measure]  # the primary one first
    columns: list[str]  # the measures, and then their checks
    values: Floats  # user, column, system; NaN where a user has no value
    denominators: Denominators = field(default_factory=dict)  # of the columns that are ratios
    k: int | None = None
    lists: ListFacts | None = None
    returns: "Observations | None" = None  # of all who might have come back to be scored
    before: Mapping[int, Floats] = field(default_factory=dict)  # columns' values before a test
    impressions: Impressions | None = None
    experiment: "Observations | None" = None  # of all arms, where these are of the subject's
    history: History | None = None
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)  # of the analyses run so far
    _shared: dict[Any, Any] = field(default_factory=dict, init=False)

    def only(self, rows: Ints) -> "Observations":
        """Of these users of outcomes, given in rising order."""
        if len(rows) == len(self.values):
            return replace(self, people=self.people.only(rows))  # less its empty groups
        return replace(
            self,
            people=self.people.only(rows),
            values=self.values.T.take(rows, axis=2).T,
            denominators={at: one[rows] for at, one in self.denominators.items()},
            before={at: one[rows] for at, one in self.before.items()},
            impressions=self.impressions and self.impressions.only(rows),
        )

    @property
    def look_share(self) -> float:
        """Of the error rate. Periods are looked at again and again, so each look gets a part."""
        return self.history.share_of_alpha if self.history else 1.0

    def steadiest(self, metric: int) -> int:
        """The place of the measure's capped twin, or else its own."""
        twins = [one.steadies for one in self.measures.values()]
        return twins.index(name) if (name := self.columns[metric]) in twins else metric

    @cached_property
    def groupings(self) -> list[Grouping]:
        return [one.pool(self.setup.audit.withheld_under) for one in self.people.groupings]

    @cached_property
    def cohorts(self) -> Cohorts:
        return Cohorts(self.groupings, self.people.clusters)

    @cached_property
    def with_everyone(self) -> Cohorts:
        return self.cohorts.regrouped(
            [everyone(len(self.values)), *(one for one in self.groupings if one.columns)]
        )

    @property
    def metrics(self) -> pl.Series:
        return pl.Series("metric", list(self.measures))

    @property
    def measured(self) -> Floats:
        """The values without the checks."""
        return self.values[:, : len(self.measures)]

    @cached_property
    def signs(self) -> Floats:
        return np.array([measure.sign for measure in self.measures.values()])

    @cached_property
    def subjects(self) -> list[int]:
        """The places of the systems that the findings are about."""
        return [self.place_of(name) for name in self.setup.subjects] if self.lists else [0]

    @cached_property
    def supplied_once(self) -> list[str]:
        """The systems whose lists were made elsewhere, one for each user."""
        roles, dated = self.setup.roles.items(), self.lists.runs.dated if self.lists else ()
        return [name for name, role in roles if not (role.trained or role.remedy or name in dated)]

    @property
    def basis(self) -> Basis:
        return next(iter(self.measures.values())).basis

    @property
    def choices(self) -> Choices:
        assert self.lists
        return self.lists.runs.choices

    def item_scores(self, metric: str, systems: Sequence[int]) -> Floats:
        """Of each of the `choices`, under those systems together."""
        assert self.lists
        runs = list(self.lists.runs.by_system.values())
        cutoff = self.lists.depth if metric == DEEP else self.k or 0
        each = (np.concatenate([run.item_scores(cutoff) for run in runs[at]]) for at in systems)
        return np.asarray(sum(each) / len(systems))

    def place_of(self, system: str) -> int:
        return self.systems["model"].to_list().index(system)

    def shared(self, work: Callable[["Observations"], T]) -> T:
        """Do once what several analyses need."""
        if work not in self._shared:
            self._shared[work] = work(self)
        found: T = self._shared[work]
        return found
