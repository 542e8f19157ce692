"""The files that state a verdict. None is left behind by a run that could not confirm it."""

import json
from enum import IntEnum
from pathlib import Path

from recaudit.workflow.ownership import Ownership

SUMMARY = "results/summary.txt"
RELEASE = "results/release.txt"
FINDINGS = "results/findings.json"
DIGEST = "results/digest.md"
REPORT = "results/report.html"
FILES = (
    SUMMARY,
    RELEASE,
    REPORT,
    "results/release.md",
    FINDINGS,
    DIGEST,
)


class Status(IntEnum):
    """What `recaudit` exits with."""

    DONE = 0
    FAILED = 1
    ERROR = 2
    UNDECIDED = 3


def check_status() -> Status:
    """What the target `check` makes of the results in the working folder."""
    try:
        return Status(json.loads(Path(FINDINGS).read_bytes())["status"])
    except (OSError, ValueError, KeyError):
        return Status.ERROR


def withdraw_outdated(files: Ownership, remade: set[str], current: set[str]) -> None:
    """Before the first job, since a run that is killed can do nothing at its end.

    A file that is no target of this run is neither `remade` nor `current`, but its sources may be.
    """
    doubtful = [path for path in FILES if path not in current]
    files.remove([path for path in doubtful if files.sources(path) & remade])


def withdraw_all() -> None:
    if any(Path(path).exists() for path in FILES):
        Ownership().remove(FILES)
