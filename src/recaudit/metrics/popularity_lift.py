"""How much more popular a list is than the user's history (Abdollahpouri et al., RecSys 2020).

(mean popularity of the list − that of the history) / that of the history. A user with no history or
no list has no score.
"""

import numpy as np

from recaudit.metrics.base import Metric, Scores, Served, ratio


def popularity_lift(served: Served, k: int) -> Scores:
    shown, popularity = served.lists.matrix(k), served.holdout.popularity
    popularity = np.append(popularity, np.zeros(shown.shape[1] - len(popularity)))
    listed = ratio(shown @ popularity, np.diff(shown.indptr))
    return ratio(listed, served.holdout.mainstreamness) - 1


POPULARITY_LIFT = Metric(
    "Popularity lift",
    "How much more popular the listed items are than the user's own: 0 is alike, 1 is twice.",
    popularity_lift,
    higher_is_better=False,
    needs=("training rows",),
    follows_profile_size=True,
    reads_held_out=False,
)
