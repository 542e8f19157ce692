"""What the other notions of fairness say of one model's lists."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from recaudit.analyses.base import Analysis
from recaudit.analyses.exposure import Exposure, counts_by_group, for_each_system, of_histories
from recaudit.core.group_names import ALL
from recaudit.datasets.user_items import UserItems
from recaudit.evidence.observations import Observations
from recaudit.findings.publishing import Summary
from recaudit.groups.groupings import LABELS, Grouping
from recaudit.statistics import parities
from recaudit.statistics.arrays import Floats, tabulate
from recaudit.statistics.leakage import MOST_USERS, leakage_auc
from recaudit.statistics.parities import Parity
from recaudit.statistics.settings import MOST_PERMUTED

_ITEM_SHUFFLES, _ITEM_SHUFFLES_WHEN_LARGE = 5, 1  # a distance over many items varies little
_SHUFFLES = 200
NOTIONS = pl.Schema(
    LABELS
    | {"notion": pl.String}
    | dict.fromkeys(["value", "history", *Parity._fields], pl.Float64)
    | {"unconverged": pl.Boolean}
)
_MOST_CLASSIFIERS = 40  # of leakage, one to a group; the groupings share them equally


def largest_judged(grouping: Grouping, observed: Observations) -> np.ndarray:
    judged = np.flatnonzero(grouping.judged(observed.setup.audit.min_users))
    most = max(4, _MOST_CLASSIFIERS // len(observed.groupings))
    return np.sort(judged[np.argsort(-grouping.sizes[judged], kind="stable")[:most]])


class Notions:
    """Holds what all models and k share: the shuffles, and the figures for training items."""

    def __init__(self, observed: Observations) -> None:
        self.observed, self.settings = observed, observed.setup.audit
        self.history = observed.shared(of_histories)

    def of(self, exposure: Exposure, hits: Floats, ndcg: Floats) -> pl.DataFrame:
        cohorts, seed = self.observed.cohorts, self.settings.seed
        values, ranks = np.unique(ndcg, return_inverse=True)
        by_grouping = [
            parities.wasserstein(np.diff(values), ranks, one, seed) for one in cohorts.groupings
        ]
        blank = np.full(len(cohorts), np.nan)
        found = {
            "demographic_parity": Parity(
                self._distance(exposure), self._random_distance(exposure), blank, blank
            ),
            **parities.error_rate_gaps(self._outcomes(exposure, hits), cohorts),
            "wasserstein": Parity(*np.concatenate(by_grouping, axis=1)),
            "leakage_auc": self._leakage(exposure.matrices[0]),
        }
        history = np.stack([self._history.get(name, blank) for name in found])
        columns = dict(zip(Parity._fields, np.stack(list(found.values()), axis=1), strict=True))
        columns = {"value": columns.pop("value"), "history": history, **columns}
        classified = np.outer([name == "leakage_auc" for name in found], self._classified)
        columns["unconverged"] = (
            classified & np.isnan(columns["value"]) & exposure.matrices[0].lengths.any()
        )
        labels = cohorts.labels.with_columns(judged=cohorts.judged(self.settings.min_users))
        table = (
            tabulate([labels, pl.Series("notion", list(found))], columns)
            .filter("judged")
            .drop("judged")
        )
        tables = []
        for grouping in cohorts.groupings:
            tables.append(table.filter(grouping=grouping.name))
            if grouping.numbers is not None and tables[-1].height:
                known = grouping.known
                parity = parities.generalised_parity(
                    ndcg[known], grouping.numbers[known], _SHUFFLES, seed
                )
                key = pl.DataFrame(
                    {
                        "grouping": grouping.name,
                        "group": ALL,
                        "_kind": "named",
                        "_columns": [grouping.columns],
                        "position": 0,
                        "users": int(known.sum()),
                    }
                )
                tables.append(
                    tabulate(
                        [key.with_columns(notion=pl.lit("generalised_demographic_parity"))],
                        parity._asdict(),
                    )
                )
        return pl.concat([NOTIONS.to_frame(), *tables], how="diagonal_relaxed")

    @cached_property
    def _classified(self) -> np.ndarray:
        """Per group: does it get a classifier of leakage?"""
        return np.concatenate(
            [
                np.isin(np.arange(len(one.groups)), largest_judged(one, self.observed))
                for one in self.observed.groupings
            ]
        )

    @cached_property
    def _history(self) -> dict[str, Floats]:
        return {
            "demographic_parity": self._distance(self.history),
            "leakage_auc": self._leakage(self.history.matrices[0]).value,
        }

    def _distance(self, exposure: Exposure) -> Floats:
        groupings = self.observed.groupings
        by_seed = [
            np.concatenate(
                [
                    parities.item_distance(one, g.named)
                    for one, g in zip(counts[1:], groupings, strict=True)
                ]
            )
            for counts in exposure.counts
        ]
        return np.asarray(np.mean(by_seed, axis=0))

    @cached_property
    def _shuffled(self) -> list[Sequence[np.ndarray]]:
        """For each grouping, its codes dealt anew among the known users a few times."""
        small = len(self.observed.values) <= MOST_PERMUTED
        random, dealt = np.random.default_rng(self.settings.seed), []
        for grouping in self.observed.groupings:
            codes = np.tile(
                grouping.codes, (_ITEM_SHUFFLES if small else _ITEM_SHUFFLES_WHEN_LARGE, 1)
            )
            codes[:, grouping.known] = random.permuted(codes[:, grouping.known], axis=1)
            dealt.append(list(codes))
        return dealt  # type: ignore[return-value]

    def _random_distance(self, exposure: Exposure) -> Floats:
        groupings, matrices, found = self.observed.groupings, exposure.matrices, []
        for turn, shuffled in enumerate(zip(*self._shuffled, strict=True)):
            dealt = [
                (codes, len(one.groups)) for codes, one in zip(shuffled, groupings, strict=True)
            ]
            counts = counts_by_group(matrices[turn % len(matrices)], dealt)  # the seeds take turns
            pairs = zip(counts, groupings, strict=True)
            found.append(np.concatenate([parities.item_distance(c, g.named) for c, g in pairs]))
        return np.asarray(np.mean(found, axis=0))

    def _outcomes(self, exposure: Exposure, hits: Floats) -> parities.Outcomes:
        assert exposure.observed.lists
        runs = exposure.observed.lists.runs
        listed = np.mean([items.lengths for items in exposure.matrices], axis=0)
        seen = 0 if runs.holdouts[0].repeats else runs.mean_of(lambda one: one.earlier)
        rest = exposure.catalogue - seen - runs.held_out
        if runs.negatives:
            rest = np.minimum(rest, runs.negatives * runs.held_out)
        return parities.Outcomes(hits, np.round(listed - hits, 9), runs.held_out, rest)

    def _leakage(self, items: UserItems) -> Parity:
        """Groupings with the same known users share one fit."""
        cohorts, settings = self.observed.cohorts, self.settings
        aucs = np.full(len(cohorts), np.nan)
        pools: dict[bytes, list[tuple[Grouping, int, int]]] = {}
        for grouping, start in zip(
            cohorts.groupings if items.lengths.any() else (), cohorts.starts, strict=False
        ):
            for group in largest_judged(grouping, self.observed):
                pools.setdefault(grouping.known.tobytes(), []).append(
                    (grouping, group, start + group)
                )
        for pool in pools.values():
            known = np.flatnonzero(pool[0][0].known)
            member = np.column_stack(
                [grouping.codes[known] == group for grouping, group, _ in pool]
            )
            aucs[[place for *_, place in pool]] = leakage_auc(items, known, member, settings.seed)
        # Mann and Whitney's variance, for the users in the sample.
        users = cohorts.labels["users"].to_numpy().astype(float)
        known_users = users + cohorts.others(users)
        pairs = np.maximum(
            users * (known_users - users) * np.minimum(MOST_USERS / known_users, 1), 1
        )
        reach = np.minimum(1.96 * np.sqrt(known_users / (12 * pairs)), 0.5)
        return Parity(aucs, np.full_like(aucs, 0.5), 0.5 - reach, 0.5 + reach)


def notions(observed: Observations, _: float) -> pl.DataFrame:
    assert observed.lists
    shared, hits, scores = Notions(observed), observed.lists.hits, observed.values[:, 0]
    return for_each_system(observed, lambda shown, at: shared.of(shown, hits[:, at], scores[:, at]))


ANALYSIS = Analysis(notions, dict.fromkeys(["value", "history", "random"], Summary()))
