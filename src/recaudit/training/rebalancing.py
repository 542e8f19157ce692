"""Training sets of one size in which a group has a given share of the rows."""

import numpy as np
import torch

from recaudit.core import chance
from recaudit.models.interactions import Interactions


def group_to_vary(shares: np.ndarray) -> int:
    """The smallest group with a tenth of the rows or, if only one has that, the next largest."""
    second_largest = np.sort(shares)[-2]
    return int(np.where(shares >= min(0.1, second_largest), shares, np.inf).argmin())


def rebalanced(train: Interactions, sides: np.ndarray, share: float, seed: int) -> Interactions:
    """`sides` is 1 for the group's users, 0 for the other known users and -1 for the rest.

    Whole users are drawn, up to as many rows as the smaller side has. A larger share keeps the
    users of a smaller one, so that shares differ by as little chance as can be.
    """
    users = train.users.cpu().numpy()
    order = np.argsort(chance.lots(len(sides), seed, chance.SAMPLE)[users], kind="stable")
    others, own = (order[sides[users[order]] == side] for side in (0, 1))
    total, keep = min(len(own), len(others)), np.zeros(len(users), bool)
    keep[own[: round(share * total)]] = keep[others[: total - round(share * total)]] = True
    return train.where(torch.from_numpy(keep).to(train.device))
