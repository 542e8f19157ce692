"""Which items each user is shown, or has had."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.datasets.shown import Shown
from recaudit.datasets.user_items import UserItems
from recaudit.evidence.observations import Observations
from recaudit.statistics.arrays import Floats, Ints, divide
from recaudit.statistics.parities import item_counts


@dataclass(frozen=True, eq=False)
class Exposure:
    """Users x items for each replicate: what a system showed, or what users chose."""

    observed: Observations
    matrices: list[UserItems]

    @property
    def table(self) -> pl.DataFrame | None:
        """Of the items."""
        lists = self.observed.lists
        return lists.runs.items if lists else _shown(self.observed).table

    @cached_property
    def _offered(self) -> pl.Series:
        """Held-out items alone are only part of a catalogue, so there the listed ones count too."""
        runs = self.observed.lists and self.observed.lists.runs
        own = runs.holdouts[0].items.names if runs and runs.has_history else self.matrices[0].names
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
        groupings = [(one.codes, len(one.groups)) for one in self.observed.groupings]
        for matrix in self.matrices:
            offered = matrix.names.is_in(self._offered.implode()).to_numpy()
            counts = [one[:, offered] for one in counts_by_group(matrix, groupings)]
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


def counts_by_group(
    matrix: UserItems, groupings: Sequence[tuple[Ints, int]]
) -> list[sparse.csr_array]:
    """For each of several groupings, given as its codes and its number of groups, in one pass."""
    sums = [sparse.csr_array((groups, len(matrix.names))) for _, groups in groupings]
    for users, items in matrix if groupings else ():
        for at, (codes, groups) in enumerate(groupings):
            sums[at] += item_counts(items, codes[users], groups)
    return sums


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
        return Exposure(observed, [UserItems.of(_shown(observed).chosen, _shown(observed).names)])
    return Exposure(observed, [getattr(one, part) for one in observed.lists.runs.holdouts])


def of_systems(observed: Observations) -> list[Exposure]:
    if not observed.lists:
        return [Exposure(observed, [UserItems.of(_shown(observed).shown, _shown(observed).names)])]
    assert observed.k
    return [
        Exposure(observed, [run.lists(observed.k) for run in own])
        for own in observed.lists.runs.by_system.values()
    ]


def for_each_system(
    observed: Observations, tabulate: Callable[[Exposure, int], pl.DataFrame]
) -> pl.DataFrame:
    """One table from each system's exposure and place."""
    return pl.concat(
        observed.systems[at].join(tabulate(shown, at), how="cross", maintain_order="right")
        for at, shown in enumerate(observed.shared(of_systems))
    )
