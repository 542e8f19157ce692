"""Groupings that need no column. They come from training rows alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from recaudit.datasets.holdout import Holdout
from recaudit.groups.binning import binned
from recaudit.groups.groupings import Grouping

_THIRDS = {"activity": ("low", "medium", "high"), "taste": ("niche", "mixed", "mainstream")}


def behaviour(name: str, holdout: Holdout, edges: Sequence[Any] | None = None) -> Grouping:
    """Thirds of the evaluated users, as far as ties allow, unless there are `edges`."""
    sizes = holdout.profile_size.astype(float)
    if name == "history":
        grouping = binned(name, sizes, [1], ["new", "returning"])
        return Grouping(name, grouping.groups, grouping.codes)
    numbers = sizes if name == "activity" else np.where(sizes > 0, holdout.mainstreamness, np.nan)
    if edges:
        return binned(name, numbers, edges)
    evaluated = numbers[(holdout.held_out > 0) & ~np.isnan(numbers)]
    values, counts = np.unique(evaluated, return_counts=True)
    below = counts.cumsum()[:-1] / max(len(evaluated), 1)
    cuts = sorted(
        {values[1 + np.abs(below - share).argmin()] for share in (1 / 3, 2 / 3) if len(below)}
    )
    low, middle, high = _THIRDS[name]
    return binned(name, numbers, cuts, [[middle], [low, high], [low, middle, high]][len(cuts)])
