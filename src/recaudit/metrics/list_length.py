"""Whether a user gets a list, and a whole one. These are seen directly, on any evidence."""

import numpy as np

from recaudit.metrics.base import Metric, Scores, Served


def _full_list(served: Served, k: int) -> Scores:
    lengths = served.lists.lengths
    return np.where(lengths > 0, lengths >= k, np.nan)


LIST_LENGTH = {
    "has_list": Metric(
        "User coverage",
        "Whether the user was given any list.",
        lambda served, _: (served.lists.lengths > 0).astype(float),
        reads_held_out=False,
    ),
    "full_list": Metric(
        "Full-list coverage",
        "Whether the list of a user who has one fills all k places.",
        _full_list,
        reads_held_out=False,
    ),
}
