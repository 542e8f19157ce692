"""What each group has in its profiles, and what it is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.auditing.evidence import Evidence
from recaudit.statistics.arrays import Floats, divide, tabulate
from recaudit.statistics.cohorts import LABELS
from recaudit.statistics.parities import item_counts

POPULARITY = pl.Schema(
    LABELS
    | dict.fromkeys(["coverage", "mean_popularity", "history_popularity", "gini"], pl.Float64)
)


@dataclass(frozen=True, eq=False)
class Exposure:
    """Users x items for each replicate: one model's lists, or the training rows."""

    evidence: Evidence
    matrices: list[sparse.csr_array]
    names: Sequence[pl.Series]  # of each matrix's items

    @cached_property
    def _offered(self) -> pl.Series:
        """Held-out items alone are only part of a catalogue, so there the listed ones count too."""
        evidence = self.evidence
        own = evidence.holdouts[0].items.names if evidence.has_history else self.names[0]
        return own if evidence.items is None else pl.concat([own, evidence.items["item_id"]])

    @cached_property
    def catalogue(self) -> int:
        return self._offered.n_unique()

    @cached_property
    def counts(self) -> list[list[sparse.csr_array]]:
        """By replicate and grouping, `all` first: how often each group has each item."""
        found = []
        for matrix, names in zip(self.matrices, self.names, strict=True):
            offered = names.is_in(self._offered.implode()).to_numpy()
            counts = [
                item_counts(matrix, one.codes, len(one.groups)) for one in self.evidence.groupings
            ]
            counts = [one[:, offered] for one in counts]
            found.append([sparse.csr_array(counts[0].sum(axis=0)[None]), *counts])
        return found

    @cached_property
    def mean_popularity(self) -> Floats:
        stacked = (sparse.vstack(counts, format="csr") for counts in self.counts)
        by_seed = [
            divide(
                counts[:, : len(holdout.items)] @ holdout.popularity,
                counts.sum(axis=1) * self.evidence.has_history,
            )
            for counts, holdout in zip(stacked, self.evidence.holdouts, strict=True)
        ]
        return np.asarray(np.mean(by_seed, axis=0))


def popularity(shown: Exposure, history: Exposure) -> pl.DataFrame:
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
    return tabulate([shown.evidence.with_everyone.labels], columns)


def gini(counts: Floats, catalogue: int) -> float:
    """Of `catalogue` items, of which those not in `counts` were never shown."""
    ranks = np.arange(catalogue - len(counts), catalogue) + 1
    return float(divide((2 * ranks - catalogue - 1) @ np.sort(counts), catalogue * counts.sum()))


def profiles(evidence: Evidence) -> pl.DataFrame:
    cohorts, size = evidence.with_everyone, pl.col("size")
    quartiles = [
        pl.DataFrame({"code": one.codes, "size": evidence.profile_size})
        .group_by("code")
        .agg(size.quantile(share, "linear").alias(str(share)) for share in (0.25, 0.5, 0.75))
        .sort("code")
        .drop("code")
        for one in cohorts.groupings
    ]
    facts = np.column_stack([evidence.profile_size, evidence.mainstreamness, evidence.held_out])
    mean, mainstreamness, held_out = cohorts.means(facts)[0].T
    figures = np.column_stack([mean, pl.concat(quartiles).to_numpy(), mainstreamness])
    names = ("profile_mean", "profile_q1", "profile_median", "profile_q3", "mainstreamness")
    columns = dict(zip(names, np.where(evidence.has_history, figures.T, np.nan), strict=True))
    return tabulate(
        [cohorts.labels],
        columns | {"held_out": np.where(bool(evidence.holdouts), held_out, np.nan)},
    )
