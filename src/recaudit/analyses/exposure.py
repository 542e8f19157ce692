"""Which items each user is shown, or has had."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.evidence.observations import Observations
from recaudit.evidence.runs import Runs
from recaudit.statistics.arrays import Floats, divide
from recaudit.statistics.parities import item_counts


@dataclass(frozen=True, eq=False)
class Exposure:
    """Users x items for each replicate: one model's lists, or the training rows."""

    observed: Observations
    matrices: list[sparse.csr_array]
    names: Sequence[pl.Series]  # of each matrix's items

    @property
    def runs(self) -> Runs:
        assert self.observed.lists
        return self.observed.lists.runs

    @cached_property
    def _offered(self) -> pl.Series:
        """Held-out items alone are only part of a catalogue, so there the listed ones count too."""
        runs = self.runs
        own = runs.holdouts[0].items.names if runs.has_history else self.names[0]
        return own if runs.items is None else pl.concat([own, runs.items["item_id"]])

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
                item_counts(matrix, one.codes, len(one.groups)) for one in self.observed.groupings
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
                counts.sum(axis=1) * self.runs.has_history,
            )
            for counts, holdout in zip(stacked, self.runs.holdouts, strict=True)
        ]
        return np.asarray(np.mean(by_seed, axis=0))


def of_histories(observed: Observations) -> Exposure:
    assert observed.lists
    holdouts = observed.lists.runs.holdouts
    return Exposure(
        observed, [one.train for one in holdouts], [one.items.names for one in holdouts]
    )


def of_systems(observed: Observations) -> list[Exposure]:
    assert observed.lists
    assert observed.k
    found = []
    for own in observed.lists.runs.by_system.values():
        lists = [run.lists(observed.k) for run in own]
        matrices = [one.matrix(observed.k) for one in lists]
        found.append(Exposure(observed, matrices, [one.names for one in lists]))
    return found


def for_each_system(
    observed: Observations, tabulate: Callable[[Exposure, int], pl.DataFrame]
) -> pl.DataFrame:
    """One table from each system's exposure and place."""
    return pl.concat(
        observed.systems[at].join(tabulate(shown, at), how="cross", maintain_order="right")
        for at, shown in enumerate(observed.shared(of_systems))
    )
