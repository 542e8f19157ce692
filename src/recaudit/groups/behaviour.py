"""Groupings that need no column. They come from behaviour before the test alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from recaudit.datasets.overview import Overview
from recaudit.groups.binning import binned
from recaudit.groups.groupings import Grouping

_THIRDS = {"activity": ("low", "medium", "high"), "taste": ("niche", "mixed", "mainstream")}


def behaviour(name: str, holdout: Overview, edges: Sequence[Any] | None = None) -> Grouping:
    sizes = holdout.profile_size.astype(float)
    if name == "history":
        return _history(name, sizes > 0)
    numbers = sizes if name == "activity" else np.where(sizes > 0, holdout.mainstreamness, np.nan)
    return _thirds(name, numbers, holdout.held_out > 0, edges)


def earlier_behaviour(name: str, before: np.ndarray, edges: Sequence[Any] | None) -> Grouping:
    """`activity` or `history`, from a measure's value before a test. A new user has none."""
    known = ~np.isnan(before)
    return _history(name, known) if name == "history" else _thirds(name, before, known, edges)


def _history(name: str, known: np.ndarray) -> Grouping:
    grouping = binned(name, known.astype(float), [1], ["new", "returning"])
    return Grouping(name, grouping.groups, grouping.codes)


def _thirds(
    name: str, numbers: np.ndarray, counted: np.ndarray, edges: Sequence[Any] | None
) -> Grouping:
    """Of the users `counted`, as far as ties allow, unless there are `edges`."""
    if edges:
        return binned(name, numbers, edges)
    evaluated = numbers[counted & ~np.isnan(numbers)]
    values, counts = np.unique(evaluated, return_counts=True)
    below = counts.cumsum()[:-1] / max(len(evaluated), 1)
    cuts = sorted(
        {values[1 + np.abs(below - share).argmin()] for share in (1 / 3, 2 / 3) if len(below)}
    )
    low, middle, high = _THIRDS[name]
    return binned(name, numbers, cuts, [[middle], [low, high], [low, middle, high]][len(cuts)])
