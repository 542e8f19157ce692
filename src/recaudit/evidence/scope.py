"""What the data turned out to be: the facts that a report needs beside its tables."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from recaudit.core.record import Record
from recaudit.evidence.choices import DAY
from recaudit.evidence.history import Period
from recaudit.evidence.observations import Observations


@dataclass(frozen=True)
class Input:
    """A file or a folder of parts that the audit rests on. A frame has no checksum."""

    path: Path
    sha256: str | None
    rows: int


@dataclass(frozen=True)
class Window:
    """The days from the first held-out row to the others."""

    median: float
    last: float
    fresh: float  # up to which a verdict must hold too


@dataclass(frozen=True, kw_only=True)
class Scope:
    k: int | None  # the first list length
    users: int
    exact_counts: bool  # or else a difference of two counts could be that of a few people
    parts: tuple[int, ...] = ()  # the percent of the rows in training, validation and test
    window: Window | None = None
    has_own_choices: bool = False  # is it known which rows users found without the lists?
    dated: list[str] = field(default_factory=list)  # the systems with several lists for a user
    periods: list[Period] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    records: dict[str, list[Record]] = field(default_factory=dict)  # by system, one for each seed


def scope_of(observed: Observations, data: pl.DataFrame) -> Scope:
    return Scope(
        k=observed.k,
        users=len(observed.values),
        exact_counts=counts_can_be_exact(observed, data),
        parts=_parts(observed),
        window=_window(observed),
        periods=observed.history.periods if observed.history else [],
        dated=observed.lists.runs.dated if observed.lists else [],
        has_own_choices=bool(observed.lists and observed.choices.own is not None),
    )


def _parts(observed: Observations) -> tuple[int, ...]:
    if not observed.lists:
        return ()
    first = observed.lists.runs.holdouts[0]
    train, earlier = int(first.profile_size.sum()), int(first.earlier.sum())
    rows = [train, earlier - train, len(first.chosen)]
    return tuple(round(100 * part / sum(rows)) for part in rows)


def _window(observed: Observations) -> Window | None:
    if not (observed.lists and observed.choices.has_real_ages):
        return None
    choices = observed.choices
    assert choices.ages is not None
    spans = np.median(choices.ages), choices.ages.max(), choices.first_span
    median, last, fresh = (float(span / DAY) for span in spans)
    return Window(median, last, fresh)


def counts_can_be_exact(observed: Observations, data: pl.DataFrame) -> bool:
    """Not if a group is too small to show, or two differ by so few users, whether of all who were
    read or of those who were evaluated: subtraction would then count those few."""
    if not (least := observed.setup.audit.withheld_under):
        return True
    read = data.filter(stage="read")
    if ((read["users"] < least) | (read["_kind"] == "pooled")).any():
        return False
    cohorts = observed.with_everyone
    if any(grouping.pooled for grouping in cohorts.groupings):
        return False
    shared = cohorts.overlaps
    sizes = shared.diagonal()
    differences = sizes[:, None] + sizes - 2 * shared
    return not (sizes.min() < least or ((differences > 0) & (differences < least)).any())
