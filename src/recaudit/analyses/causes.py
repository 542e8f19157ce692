"""Each primary gap as parts that add up to it, and each gap at equal profiles."""

from functools import cached_property

import numpy as np
import polars as pl

from recaudit.auditing.evidence import Evidence
from recaudit.auditing.scoreboard import Scoreboard
from recaudit.core.cause_names import CAUSES, HELD_OUT, HISTORY, LISTS, SIZE, TASTE, UNEXPLAINED
from recaudit.metrics.base import discounts
from recaudit.statistics.adjustment import Covariates, Estimate, Explanation, explain
from recaudit.statistics.arrays import Columns, Floats, divide, tabulate
from recaudit.statistics.intervals import Z95


class Explainer:
    """Holds what all models and k share, as long as their lists are complete."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence

    def adjusted(self, board: Scoreboard) -> Columns:
        """At equal held-out count, history, profile size and taste."""
        shape = (len(self.evidence.cohorts), *board.shown.shape[1:])
        found = np.full((3, *shape), np.nan)
        if self.evidence.has_history:
            values = board.shown.copy()
            for metric in board.accuracy:
                values[:, metric] -= board.held_out_effect(board.values, metric)[0]
            explained = self._explain(values.reshape(len(values), -1), *self._usual)
            found = np.where(explained.comparable[:, None], explained.rest, np.nan).reshape(
                found.shape
            )
        return dict(
            zip(("adjusted_gap", "adjusted_gap_low", "adjusted_gap_high"), found, strict=True)
        )

    def causes(self, board: Scoreboard, models: pl.DataFrame) -> pl.DataFrame:
        evidence, cohorts = self.evidence, self.evidence.cohorts
        table = np.zeros((3, len(CAUSES), len(cohorts), len(models)))
        values = board.values[:, 0]
        gaps = cohorts.gaps(values)
        if 0 in board.accuracy:
            effect, noisy = board.held_out_effect(board.values, 0)
            gap, scale = cohorts.contrast(noisy)
            part, reach = (
                cohorts.gaps(effect),
                Z95 * scale.width * np.sqrt(gap.group.error + gap.others.error),
            )
            table[:, CAUSES.index(HELD_OUT)], values = (
                (part, part - reach, part + reach),
                values - effect,
            )
        complete = (board.listed == board.k).all(axis=0)
        for chosen in filter(len, [np.flatnonzero(complete), *np.flatnonzero(~complete)[:, None]]):
            terms = (
                self._usual
                if complete[chosen[0]]
                else self._terms(board.listed[:, chosen[0]], board.k)
            )
            explained = self._explain(values[:, chosen], *terms)
            for cause, estimate in (explained.parts | {UNEXPLAINED: explained.rest}).items():
                table[:, CAUSES.index(cause)][..., chosen] = estimate
        columns: Columns = dict(zip(("part", "part_low", "part_high"), table, strict=True))
        columns |= {"gap": gaps, "share": divide(table[0], np.round(gaps, 12))}
        columns["judged"] = cohorts.judged(evidence.settings.min_users)[:, None] & ~np.isnan(gaps)
        rows = tabulate([models, cohorts.labels, pl.Series("cause", CAUSES)], columns)
        return rows.filter("judged").drop("judged").with_columns(metric=pl.lit(board.metrics[0]))

    @cached_property
    def _usual(self) -> tuple[Covariates, Floats]:
        return self._terms(None, 0)

    def _terms(self, listed: Floats | None, k: int) -> tuple[Covariates, Floats]:
        """A user with no list scores 0 whatever else is true of them, so no other term applies."""
        evidence = self.evidence
        served, plain = np.ones(len(evidence.users)), {}
        if listed is not None:
            served, worth = (listed > 0).astype(float), np.append(0, discounts(k).cumsum())
            missing = 1 - np.interp(listed, np.arange(k + 1), worth) / worth[-1]
            plain[LISTS] = np.column_stack([1 - served, missing * served])
        new = (evidence.profile_size == 0) & evidence.has_history
        plain[HISTORY] = (new * served)[:, None]
        curved = {SIZE: np.log1p(evidence.profile_size), TASTE: evidence.mainstreamness}
        covariates = Covariates(plain, curved, served * ~new)
        return covariates, covariates.imbalance(evidence.cohorts)

    def _explain(self, values: Floats, covariates: Covariates, imbalance: Floats) -> Explanation:
        """For all groupings end to end."""
        cohorts = self.evidence.cohorts
        means, others = cohorts.means(values)
        found = []
        for grouping, start in zip(cohorts.groupings, cohorts.starts, strict=False):
            own = slice(start, start + len(grouping.groups))
            gaps = (means - others)[own]
            found.append(explain(values, gaps, covariates, imbalance[own], grouping))

        def joined(estimates: list[Estimate]) -> Estimate:
            return Estimate(*np.concatenate(estimates, axis=1))

        return Explanation(
            {name: joined([one.parts[name] for one in found]) for name in covariates.blocks},
            joined([one.rest for one in found]),
            np.concatenate([one.comparable for one in found]),
        )
