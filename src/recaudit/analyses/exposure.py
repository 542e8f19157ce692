"""Which items each user is shown, or has had."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.datasets.shown import Shown
from recaudit.evidence.observations import Observations
from recaudit.statistics.arrays import Floats, divide
from recaudit.statistics.parities import item_counts


@dataclass(frozen=True, eq=False)
class Exposure:
    """Users x items for each replicate: what a system showed, or what users chose."""

    observed: Observations
    matrices: list[sparse.csr_array]
    names: Sequence[pl.Series]  # of each matrix's items

    @property
    def table(self) -> pl.DataFrame | None:
        """Of the items."""
        lists = self.observed.lists
        return lists.runs.items if lists else _shown(self.observed).table

    @cached_property
    def _offered(self) -> pl.Series:
        """Held-out items alone are only part of a catalogue, so there the listed ones count too."""
        runs = self.observed.lists and self.observed.lists.runs
        own = runs.holdouts[0].items.names if runs and runs.has_history else self.names[0]
        return own if self.table is None else pl.concat([own, self.table["item_id"]])

    @property
    def _popularity(self) -> list[Floats]:
        if not (lists := self.observed.lists):
            return [_shown(self.observed).popularity]
        known = 1 if lists.runs.has_history else np.nan
        return [holdout.popularity * known for holdout in lists.runs.holdouts]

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
            divide(counts[:, : len(popularity)] @ popularity, counts.sum(axis=1))
            for counts, popularity in zip(stacked, self._popularity, strict=True)
        ]
        return np.asarray(np.mean(by_seed, axis=0))


def _shown(observed: Observations) -> Shown:
    assert observed.impressions
    assert observed.impressions.shown
    return observed.impressions.shown


def of_histories(observed: Observations) -> Exposure:
    """For a log of impressions, what users chose in it stands in."""
    return _of_part(observed, "train")


def of_choices(observed: Observations) -> Exposure:
    return _of_part(observed, "test")


def _of_part(observed: Observations, part: str) -> Exposure:
    if not observed.lists:
        return Exposure(observed, [_shown(observed).chosen], [_shown(observed).names])
    holdouts = observed.lists.runs.holdouts
    matrices = [getattr(one, part) for one in holdouts]
    return Exposure(observed, matrices, [one.items.names for one in holdouts])


def of_systems(observed: Observations) -> list[Exposure]:
    if not observed.lists:
        return [Exposure(observed, [_shown(observed).shown], [_shown(observed).names])]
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
