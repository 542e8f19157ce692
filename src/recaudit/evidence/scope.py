"""What the data turned out to be: the facts that a report needs beside its tables."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from recaudit.core.record import Record
from recaudit.evidence.observations import Observations


@dataclass(frozen=True)
class Input:
    """A file or a folder of parts that the audit rests on. A frame has no checksum."""

    path: Path
    sha256: str | None
    rows: int


@dataclass(frozen=True, kw_only=True)
class Scope:
    k: int | None  # the first list length
    users: int
    exact_counts: bool  # or else a difference of two counts could be that of a few people
    inputs: list[Input] = field(default_factory=list)
    records: dict[str, list[Record]] = field(default_factory=dict)  # by system, one for each seed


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
