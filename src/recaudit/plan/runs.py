"""A planned run, and the sources that its lists can have."""

from dataclasses import dataclass
from typing import Any

from recaudit.core.roles import Role
from recaudit.core.trials import Lanes, Space
from recaudit.datasets.settings import OwnLists
from recaudit.lists.settings import Reranking
from recaudit.models import registry

_TRIALS_IN_A_JOB = {False: 10, True: 2}  # by whether the model is neural


@dataclass(frozen=True)
class Search:
    owner: str  # the run whose trials these are; a mitigated run takes its plain model's
    space: Space
    trials: int
    parallel: int
    columns: tuple[str, ...]  # of the grouping whose worst group counts, if any


@dataclass(frozen=True)
class Train:
    model: str  # as the registry knows it
    settings: dict[str, Any]  # those that differ from the model's defaults
    search: Search | None = None
    strength: float | None = None  # of the run's mitigation

    @property
    def entry(self) -> registry.Entry:
        return registry.entry(self.model)

    @property
    def lanes(self) -> Lanes:
        return Lanes(
            self.search.parallel if self.search else 1, _TRIALS_IN_A_JOB[self.entry.neural]
        )

    @property
    def batches(self) -> list[range]:
        """The numbers of the trials in each job of its search."""
        count, size = self.search.trials if self.search else 0, self.lanes.trials_in_a_job
        return [range(start, min(start + size, count)) for start in range(0, count, size)]


@dataclass(frozen=True)
class Import:
    lists: OwnLists
    validation: OwnLists | None = None


@dataclass(frozen=True)
class Rerank:
    settings: Reranking


@dataclass(frozen=True)
class Select:
    """Validation rows choose among candidates, each of which is a run in a folder of its own."""

    candidates: dict[str, Train]


Origin = Train | Import | Rerank | Select


@dataclass(frozen=True)
class PlannedRun:
    source: Origin
    role: Role
    validated: bool = True  # does it have validation lists?

    @property
    def training(self) -> Train | None:
        """How it or its first candidate is trained, if it is trained here."""
        source = self.source
        if isinstance(source, Select):
            source = next(iter(source.candidates.values()))
        return source if isinstance(source, Train) else None

    @property
    def columns(self) -> tuple[str, ...]:
        """Of the grouping that its making reads, if there is one."""
        search = self.training and self.training.search
        return (self.role.remedy and self.role.remedy.columns) or (search and search.columns) or ()
