"""All models' scores at one k, with each user averaged over the seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from recaudit.auditing.evidence import Evidence
from recaudit.errors import InputError
from recaudit.statistics.arrays import Floats
from recaudit.statistics.equalising import at_equal_size, held_out_effect, strata
from recaudit.statistics.verdicts import Claim


@dataclass(frozen=True, eq=False)
class Scoreboard:
    evidence: Evidence
    k: int
    columns: list[str]  # the metrics, and then their checks
    values: Floats  # user, column, model
    listed: Floats  # user, model: how many of the k places are filled
    unknown_items: Floats
    hits: Floats
    seed_means: list[Floats]  # for each seed: group (`all` first), metric, model
    seed_gaps: list[Floats]

    @property
    def metrics(self) -> pl.Series:
        return pl.Series("metric", list(self.evidence.metrics))

    @property
    def shown(self) -> Floats:
        return self.values[:, : len(self.evidence.metrics)]

    @cached_property
    def claims(self) -> list[Claim]:
        claims = []
        for name, metric in self.evidence.metrics.items():
            checks = [
                check
                for check in (*metric.checks, f"{name} at equal size")
                if check in self.columns
            ]
            claims.append(
                Claim(
                    self.columns.index(name),
                    tuple(map(self.columns.index, checks)),
                    metric.higher_is_better,
                )
            )
        return claims

    @cached_property
    def signs(self) -> Floats:
        """Per metric: 1 if more is better, and -1 if less is."""
        return np.array([1.0 if claim.higher_is_better else -1.0 for claim in self.claims])

    @cached_property
    def accuracy(self) -> list[int]:
        """The metrics that follow the number of held-out items, and the one that is free of it."""
        return [at for at, metric in enumerate(self.evidence.metrics.values()) if metric.checks]

    def held_out_effect(self, values: Floats, metric: int) -> tuple[Floats, Floats]:
        """In that metric, for `values` with this board's columns."""
        free = self.claims[metric].checks[0]
        return held_out_effect(values[:, metric], values[:, free], self._held_out_strata)

    @cached_property
    def _held_out_strata(self) -> np.ndarray:
        return strata(self.evidence.held_out)

    def of_model(self, name: str) -> Floats:
        return self.values[:, :, list(self.evidence.runs).index(name)]


def lengths_of(evidence: Evidence) -> list[int]:
    by_model = {name: list(runs[0].scores().by_k) for name, runs in evidence.runs.items()}
    shortest = min(by_model, key=by_model.__getitem__)
    if any(ks != by_model[shortest] for ks in by_model.values()):
        (k,) = by_model[shortest]
        raise InputError(
            f"the lists of {shortest!r} hold at most {k} items, and the empty places would count "
            f"against it beside longer lists. Set `k` to [{k}]."
        )
    return by_model[shortest]


def scoreboard(evidence: Evidence, k: int) -> Scoreboard:
    metrics, users = evidence.metrics, len(evidence.users)
    stored = list(
        dict.fromkeys([*metrics, *(name for one in metrics.values() for name in one.checks)])
    )
    sized = [
        name for name, one in metrics.items() if one.follows_profile_size and evidence.has_history
    ]
    values = np.empty((users, len(stored) + len(sized), len(evidence.runs)))
    listed, unknown, hits = np.empty((3, users, len(evidence.runs)))
    seeds = list(dict.fromkeys(one.seed for one in evidence.replicates))
    by_seed = np.empty(
        (2, len(seeds), len(evidence.with_everyone), len(metrics), len(evidence.runs))
    )
    for at, runs in enumerate(evidence.runs.values()):
        overall, folds = _Mean(), _Mean()
        for number, (replicate, run) in enumerate(zip(evidence.replicates, runs, strict=True)):
            scores = run.scores()
            columns = [
                scores.by_k[k].get(name, default) for name, default in _with_defaults(stored, k)
            ]
            rows = None if len(scores.users) == users else evidence.users.places(scores.users.names)
            if len(runs) == 1:
                break
            table = np.full((users, len(columns)), np.nan)
            table[slice(None) if rows is None else rows] = np.column_stack(
                np.broadcast_arrays(*columns)
            )
            overall.add(table)
            folds.add(table[:, : len(metrics)])
            if number + 1 == len(runs) or evidence.replicates[number + 1].seed != replicate.seed:
                means, others = evidence.with_everyone.means(folds.take())
                by_seed[:, seeds.index(replicate.seed), :, :, at] = means, means - others
        *columns, listed[:, at], unknown[:, at], hits[:, at] = (
            columns if len(runs) == 1 else overall.take().T
        )
        for place, column in enumerate(columns):
            values[:, place, at] = column
    if sized:
        places = [stored.index(name) for name in sized]
        values[:, len(stored) :] = at_equal_size(values[:, places], strata(evidence.profile_size))
    names = [*stored, *(f"{name} at equal size" for name in sized)]
    seed_means, seed_gaps = (list(one) if len(seeds) > 1 else [] for one in by_seed)
    return Scoreboard(evidence, k, names, values, listed, unknown, hits, seed_means, seed_gaps)


def _with_defaults(stored: Sequence[str], k: int) -> list[tuple[str, float]]:
    """Outcomes that were measured elsewhere come with no counts of lists."""
    return [*((name, np.nan) for name in stored), ("listed", k), ("unknown_items", 0), ("hits", 0)]


class _Mean:
    """Of the values that are not NaN. Seeds share their users, so they are never extra samples."""

    def __init__(self) -> None:
        self._sums: Floats | float = 0.0
        self._counts: np.ndarray | np.int16 = np.int16(0)

    def add(self, table: Floats) -> None:
        present = ~np.isnan(table)
        self._sums, self._counts = self._sums + np.where(present, table, 0), self._counts + present

    def take(self) -> Floats:
        mean = self._sums / np.where(self._counts > 0, self._counts, np.nan)
        self._sums, self._counts = 0.0, np.int16(0)
        return np.asarray(mean)


def spread(by_seed: list[Floats]) -> Floats:
    return np.std(by_seed, axis=0, ddof=1) if by_seed else np.full((1, 1, 1), np.nan)
