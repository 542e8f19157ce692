"""Marking the runs whose training went badly, since their gaps say little about the model."""

from collections.abc import Sequence

from recaudit.evidence.runs import Run
from recaudit.evidence.setup import Setup


def mark(model: str, setup: Setup, runs: Sequence[Run]) -> dict[str, str | bool]:
    """A problem in any of `runs` marks the model, as all of them are in its means."""
    assessed = [run.health for run in runs if run.health]
    problems = {
        "no better than Pop": any(not health.beats_pop for health in assessed),
        "still improving": any(health.still_improving for health in assessed),
    }
    found = "; ".join(problem for problem, present in problems.items() if present)
    return {
        "model": model,
        "family": setup.roles[model].family,
        "health": found or ("ok" if assessed else "not assessed"),
        "flagged": bool(found),
    }
