"""How much of each gap goes with what else is known of the users and their lists."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from recaudit.analyses.verdicts import accuracy_metrics, count_effect
from recaudit.core.cause_names import (
    CAUSES,
    HELD_OUT,
    HISTORY,
    LISTS,
    NEW_ITEMS,
    SIZE,
    TASTE,
    UNEXPLAINED,
)
from recaudit.evidence.observations import Observations
from recaudit.metrics.base import discounts
from recaudit.metrics.registry import COUNT_FREE
from recaudit.statistics.adjustment import Covariates, Explanation, Part, explain
from recaudit.statistics.arrays import Columns, Floats, divide
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.intervals import Z95


class Explainer:
    """For the observations' own groups, or for other `cohorts` of the same users."""

    def __init__(self, observed: Observations, cohorts: Cohorts | None = None) -> None:
        assert observed.lists
        self.observed, self.cohorts = observed, cohorts or observed.cohorts
        self.lists, self.runs = observed.lists, observed.lists.runs

    def adjusted(self) -> Floats:
        """Each gap at equal held-out count, history, profile size and taste, and its two bounds."""
        observed, values = self.observed, self.observed.measured.copy()
        for metric in accuracy_metrics(observed):
            values[:, metric] -= count_effect(observed, observed.values, metric)[0]
        explained = self._explain(values.reshape(len(values), -1), *self._usual)
        found = np.where(explained.comparable[:, None], explained.rest, np.nan)
        return found.reshape(3, len(self.cohorts), *values.shape[1:])

    def parts(self, systems: Sequence[int]) -> Columns:
        """Of the primary metric's gaps, with the axes cause, group, system."""
        observed, cohorts = self.observed, self.cohorts
        table = np.zeros((3, len(CAUSES), len(cohorts), len(systems)))
        values, listed = observed.values[:, 0, systems], self.lists.listed[:, systems]
        gaps = cohorts.gaps(values)
        if 0 in accuracy_metrics(observed):
            effect, noisy = (one[:, systems] for one in count_effect(observed, observed.values, 0))
            gap, scale = cohorts.contrast(noisy)
            part = cohorts.gaps(effect)
            reach = Z95 * scale.width * np.sqrt(gap.group.error + gap.others.error)
            table[:, CAUSES.index(HELD_OUT)] = part, part - reach, part + reach
            values = values - effect
        # A part can be negative because a group has less of something that goes with high scores.
        has_more = np.ones(table.shape[1:], bool)
        complete = (listed == observed.k).all(axis=0)
        for chosen in filter(len, [np.flatnonzero(complete), *np.flatnonzero(~complete)[:, None]]):
            covariates, imbalance = (
                self._usual if complete[chosen[0]] else self._terms(listed[:, chosen[0]])
            )
            explained = self._explain(values[:, chosen], covariates, imbalance)
            for cause, estimate in (explained.parts | {UNEXPLAINED: explained.rest}).items():
                table[:, CAUSES.index(cause)][..., chosen] = estimate
            for cause in covariates.plain:
                more = imbalance[:, covariates.blocks[cause]].sum(axis=1) > 0
                has_more[CAUSES.index(cause)][..., chosen] = more[:, None]
        columns: Columns = dict(zip(("part", "part_low", "part_high"), table, strict=True))
        return columns | {
            "gap": gaps,
            "share": divide(table[0], gaps.round(12)),
            "_has_more": has_more,
        }

    @cached_property
    def _usual(self) -> tuple[Covariates, Floats]:
        return self._terms(None)

    @cached_property
    def _on_new_items(self) -> Floats:
        observed, choices = self.observed, self.runs.choices
        return choices.means(choices.too_new(observed.item_scores(COUNT_FREE, observed.subjects)))

    def _terms(self, listed: Floats | None) -> tuple[Covariates, Floats]:
        """A user with no list scores 0 whatever else is true of them, so no other term applies."""
        runs, k = self.runs, self.observed.k or 0
        served, plain = np.ones(runs.users), {}
        if listed is not None:
            served, worth = (listed > 0).astype(float), np.append(0, discounts(k).cumsum())
            missing = 1 - np.interp(listed, np.arange(k + 1), worth) / worth[-1]
            plain[LISTS] = np.column_stack([1 - served, missing * served])
        new = (runs.profile_size == 0) & runs.has_history
        plain[HISTORY] = (new * served)[:, None]
        if self.observed.setup.has_fixed_split and not runs.dated:
            plain[NEW_ITEMS] = (self._on_new_items * served)[:, None]
        curved = {SIZE: np.log1p(runs.profile_size), TASTE: runs.mainstreamness}
        covariates = Covariates(plain, curved, served * ~new)
        return covariates, covariates.imbalance(self.cohorts)

    def _explain(self, values: Floats, covariates: Covariates, imbalance: Floats) -> Explanation:
        """For all groupings end to end."""
        cohorts = self.cohorts
        gaps, found = cohorts.gaps(values), []
        for grouping, start in zip(cohorts.groupings, cohorts.starts, strict=False):
            own = slice(start, start + len(grouping.groups))
            found.append(explain(values, gaps[own], covariates, imbalance[own], grouping))

        def joined(parts: list[Part]) -> Part:
            return Part(*np.concatenate(parts, axis=1))

        return Explanation(
            {name: joined([one.parts[name] for one in found]) for name in covariates.blocks},
            joined([one.rest for one in found]),
            np.concatenate([one.comparable for one in found]),
        )
