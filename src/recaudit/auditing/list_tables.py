"""The tables that look at the items in the lists: notions and popularity."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.auditing import notions
from recaudit.auditing.arrays import Bools, Floats, Ints, tabulate
from recaudit.auditing.catalogue import Split
from recaudit.auditing.evidence import Evidence
from recaudit.auditing.exposure import popularity
from recaudit.auditing.groupings import Grouping, labels
from recaudit.auditing.leakage import leakage_auc
from recaudit.group_names import ALL
from recaudit.metrics import METRICS

_SHUFFLES, _SHUFFLES_WHEN_LARGE = 40, 10
_ITEM_SHUFFLES, _ITEM_SHUFFLES_WHEN_LARGE = 5, 1  # a distance over many items varies little
_SIGNED = ("equal_opportunity", "false_positive_rate", "treatment_equality")
_NOTION_COLUMNS = {
    "grouping": pl.String,
    "group": pl.String,
    "position": pl.Int64,
    "users": pl.Int64,
    "notion": pl.String,
    "value": pl.Float64,
    "history": pl.Float64,
    "random": pl.Float64,
}


class _Dealt(NamedTuple):
    """A grouping's known users: in the first row as they are, and in later rows shuffled."""

    grouping: Grouping
    judged: Bools
    order: Ints

    @property
    def labels(self) -> Ints:
        return self.grouping.codes[self.order]

    @property
    def groups(self) -> int:
        return len(self.judged)


class ListTables:
    """Holds what all models and k share: the shuffles, and the figures for training items."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, settings = evidence, evidence.settings
        small = len(evidence.users) <= settings.permutation_limit
        shuffles = _SHUFFLES if small else _SHUFFLES_WHEN_LARGE
        self.item_shuffles = _ITEM_SHUFFLES if small else _ITEM_SHUFFLES_WHEN_LARGE
        self.dealt = []
        for grouping in evidence.groupings:
            if (judged := grouping.judged(settings.min_users)).any():
                order = np.tile(np.flatnonzero(grouping.known), (1 + shuffles, 1))
                np.random.default_rng(settings.seed).permuted(order[1:], axis=1, out=order[1:])
                self.dealt.append(_Dealt(grouping, judged, order))
        self.splits = list(evidence.splits.values())
        trains = [split.train for split in self.splits]
        self.history_distance = [_distance(trains, dealt, 0)[0] for dealt in self.dealt]
        self.history_leakage = self._leakage(trains[0])

    def of(self, model: str, k: int, scores: Floats) -> tuple[pl.DataFrame, pl.DataFrame]:
        """One model's notions and popularity. `scores` has the axes user, metric."""
        runs = [self.evidence.runs[model][seed] for seed in self.evidence.splits]
        shown = [self.evidence.catalogue.shown(run.lists, k) for run in runs]
        groupings = self.evidence.with_everyone
        by_seed = [popularity(*seed, groupings) for seed in zip(shown, self.splits, strict=True)]
        averaged = {name: np.mean([seed[name] for seed in by_seed], axis=0) for name in by_seed[0]}
        hits = scores[:, METRICS.index("precision")] * k
        outcomes = _outcomes(hits, shown, self.splits, runs[0].record["evaluation"]["negatives"])
        rows = self._notions(shown, outcomes, scores[:, METRICS.index("ndcg")])
        table = pl.DataFrame(list(rows), _NOTION_COLUMNS, orient="row").fill_nan(None)
        return table, tabulate([labels(groupings)], averaged)

    def _notions(
        self, shown: Sequence[sparse.csr_array], outcomes: notions.Outcomes, ndcg: Floats
    ) -> Iterator[tuple[Any, ...]]:
        leakage = self._leakage(shown[0])
        for at, dealt in enumerate(self.dealt):
            grouping, known, codes = dealt.grouping, dealt.order[0], dealt.labels
            own = notions.Outcomes(*(count[known] for count in outcomes))
            drawn = {
                "demographic_parity": _distance(shown, dealt, self.item_shuffles),
                **notions.error_rate_gaps(own, codes, dealt.groups),
                "wasserstein": notions.wasserstein(ndcg[known], codes, dealt.groups),
                "leakage_auc": np.stack([leakage[at], np.full(dealt.groups, 0.5)]),
            }
            history = {
                "demographic_parity": self.history_distance[at],
                "leakage_auc": self.history_leakage[at],
            }
            for group, key in enumerate(grouping.labels().iter_rows()):
                for name, draws in drawn.items() if dealt.judged[group] else ():
                    past = history[name][group] if name in history else None
                    random = 0.0 if name in _SIGNED else draws[1:, group].mean()
                    yield *key, name, draws[0, group], past, random
            if grouping.numbers is not None:
                draws = notions.generalised_parity(ndcg[known], grouping.numbers[dealt.order])
                key = (grouping.name, ALL, 0, len(known))
                yield *key, "generalised_demographic_parity", draws[0], None, draws[1:].mean()

    def _leakage(self, items: sparse.csr_array) -> list[Floats]:
        """Each grouping's AUCs. Groupings with the same known users share one fit."""
        aucs = [np.full(dealt.groups, np.nan) for dealt in self.dealt]
        pools: dict[bytes, list[tuple[int, int]]] = {}
        for at, dealt in enumerate(self.dealt if items.nnz else ()):
            pool = pools.setdefault(dealt.grouping.known.tobytes(), [])
            pool.extend((at, int(group)) for group in np.flatnonzero(dealt.judged))
        for pool in pools.values():
            known = self.dealt[pool[0][0]].order[0]
            member = np.column_stack([self.dealt[at].grouping.codes[known] == g for at, g in pool])
            found = leakage_auc(items[known], member, self.evidence.settings.seed)
            for (at, group), auc in zip(pool, found, strict=True):
                aucs[at][group] = auc
        return aucs


def _distance(by_seed: Sequence[sparse.csr_array], dealt: _Dealt, shuffles: int) -> Floats:
    known, codes = dealt.order[0], dealt.grouping.codes[dealt.order[: 1 + shuffles]]
    distances = [notions.item_distance(items[known], codes, dealt.groups) for items in by_seed]
    return np.asarray(np.mean(distances, axis=0))


def _outcomes(
    hits: Floats, shown: Sequence[sparse.csr_array], splits: Sequence[Split], negatives: int | None
) -> notions.Outcomes:
    listed = np.mean([np.diff(items.indptr) for items in shown], axis=0)
    held_out = np.mean([split.held_out for split in splits], axis=0)
    rest = np.mean([split.train.shape[1] - split.seen for split in splits], axis=0) - held_out
    if negatives:
        rest = np.minimum(rest, negatives * held_out)
    return notions.Outcomes(hits, np.round(listed - hits, 9), held_out, rest)
