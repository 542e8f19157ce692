"""Choosing among runs by their validation lists. Test rows are never read."""

from collections.abc import Sequence

import numpy as np

from recaudit.core.group_means import worst_group_mean
from recaudit.datasets.holdout import Holdout
from recaudit.datasets.top_lists import TopLists
from recaudit.groups.groupings import Grouping
from recaudit.metrics.accuracy import ndcg
from recaudit.metrics.base import Scores, Served

VALIDATION_K = 10
_CLEARLY = 0.05  # the chance that any group leaves the best single run for one no better


def best(merits: Sequence[float | None]) -> int:
    """The place of the highest, and of the first in a tie. None does not compete."""
    return int(np.argmax([-np.inf if merit is None else merit for merit in merits]))


def validation_ndcg(validation: Holdout, lists: TopLists) -> Scores:
    """Of each user, and NaN for those with no validation rows."""
    judged, scores = np.flatnonzero(validation.held_out), np.full(len(validation.users), np.nan)
    scores[judged] = ndcg(Served(validation.only(judged), lists.only(judged)), VALIDATION_K)
    return scores


def worst_group_ndcg(validation: Holdout, lists: TopLists, grouping: Grouping) -> float | None:
    scores = validation_ndcg(validation, lists)
    judged = grouping.known & ~np.isnan(scores)
    return worst_group_mean(scores[judged], grouping.codes[judged])


def best_per_group(scores: Sequence[Scores] | Scores, grouping: Grouping) -> np.ndarray:
    """Each group's run: the best overall, unless a paired test shows another to serve it better."""
    from scipy.stats import t as student

    judged = ~np.isnan(scores[0])
    table, codes = np.array(scores)[:, judged], grouping.codes[judged]
    overall = int(table.mean(axis=1).argmax())
    level = _CLEARLY / max(1, (len(table) - 1) * grouping.named.sum())
    chosen = np.full(len(grouping.groups), overall)
    for group in np.flatnonzero(grouping.named):
        gains = (table - table[overall])[:, codes == group]
        if (users := gains.shape[1]) >= 10:
            least = (
                gains.mean(axis=1)
                - student.isf(level, users - 1) * gains.std(axis=1, ddof=1) / users**0.5
            )
            if least.max() > 0:
                chosen[group] = np.where(least > 0, gains.mean(axis=1), -1).argmax()
    return chosen
