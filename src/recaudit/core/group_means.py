"""The worst group's score, by which settings and strengths can be chosen."""

import numpy as np

_FEWEST_USERS = 10  # a smaller group's mean is mostly noise, and would always be the worst


def worst_group_mean(scores: np.ndarray, groups: np.ndarray) -> float | None:
    """`groups` numbers each score's group. If all are small, the largest stands for them."""
    if not len(scores):
        return None
    users = np.bincount(groups)
    judged = users >= min(_FEWEST_USERS, users.max())
    return float((np.bincount(groups, scores)[judged] / users[judged]).min())
