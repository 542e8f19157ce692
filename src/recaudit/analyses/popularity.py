"""How popular, and how varied, the items are that each group is shown."""

from itertools import pairwise

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.analyses.base import Analysis
from recaudit.analyses.exposure import Exposure, for_each_system, of_histories
from recaudit.evidence.observations import Observations
from recaudit.findings.publishing import Summary
from recaudit.statistics.arrays import Floats, divide, tabulate


def popularity(observed: Observations, _: float) -> pl.DataFrame:
    history = observed.shared(of_histories)
    return for_each_system(observed, lambda shown, _: _rows(shown, history))


def _rows(shown: Exposure, history: Exposure) -> pl.DataFrame:
    stacked = [sparse.vstack(counts, format="csr") for counts in shown.counts]
    ginis = [
        [gini(one.data[a:b], shown.catalogue) for a, b in pairwise(one.indptr)] for one in stacked
    ]
    columns = {
        "coverage": np.mean([np.diff(one.indptr) for one in stacked], axis=0) / shown.catalogue,
        "mean_popularity": shown.mean_popularity,
        "history_popularity": history.mean_popularity,
        "gini": np.mean(ginis, axis=0),
    }
    return tabulate([shown.observed.with_everyone.labels], columns)


def gini(counts: Floats, catalogue: int) -> float:
    """Of `catalogue` items, of which those not in `counts` were never shown."""
    ranks = np.arange(catalogue - len(counts), catalogue) + 1
    return float(divide((2 * ranks - catalogue - 1) @ np.sort(counts), catalogue * counts.sum()))


ANALYSIS = Analysis(
    popularity,
    dict.fromkeys(["coverage", "mean_popularity", "history_popularity", "gini"], Summary()),
)
