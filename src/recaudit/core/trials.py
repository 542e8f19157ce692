"""The trials of a search, as its jobs store them."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from recaudit.core.files import atomic
from recaudit.errors import TrainingError

Space = dict[str, Any]  # each setting's values as a list, or its `low`, `high` and `log`
_EDGE = 0.05  # of a range


@dataclass(frozen=True)
class Trial:
    number: int
    settings: dict[str, Any]
    state: Literal["complete", "pruned", "failed"]
    objective: float | None = None
    curve: list[float] = field(default_factory=list)  # the best validation NDCG@10 so far, by epoch
    seconds: float = 0.0
    failure: str | None = None


def write_trials(path: Path, trials: Iterable[Trial]) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(list(map(asdict, trials))), encoding="utf-8")


def read_trials(paths: Iterable[Path]) -> list[Trial]:
    return [Trial(**trial) for path in paths for trial in json.loads(path.read_bytes())]


def winner(trials: list[Trial]) -> Trial:
    """The first with the best objective."""
    complete = [trial for trial in trials if trial.objective is not None]
    if not complete:
        raise TrainingError(f"no trial of its search finished: {trials[0].failure}")
    return max(complete, key=lambda trial: trial.objective or 0.0)


def grid_size(space: Space) -> float:
    """How many distinct settings it holds."""

    def count(values: Any) -> float:
        if isinstance(values, list):
            return len(values)
        return values["high"] - values["low"] + 1 if isinstance(values["low"], int) else math.inf

    return math.prod(map(count, space.values()))


@dataclass(frozen=True)
class Lanes:
    """A search's jobs take turns in `count` lanes. A job knows its own lane's earlier trials, but
    not the latest of the other lanes, which run at the same time."""

    count: int = 1
    trials_in_a_job: int = 1

    def of(self, number: int) -> int:
        return number // self.trials_in_a_job % self.count


def at_edge(settings: dict[str, Any], space: Space) -> list[str]:
    """The settings whose best value may lie outside what was tried. Nothing lies below 0."""
    found = []
    for key, values in space.items():
        value = settings[key]
        if isinstance(values, dict):
            scale = math.log if values["log"] else float
            place = (scale(value) - scale(values["low"])) / (
                scale(values["high"]) - scale(values["low"])
            )
            edge = place > 1 - _EDGE or (place < _EDGE and values["low"] != 0)
        else:
            ordered = len(values) > 2 and all(type(one) in (int, float) for one in values)
            edge = ordered and value != 0 and value in (min(values), max(values))
        found += [key] * edge
    return found
