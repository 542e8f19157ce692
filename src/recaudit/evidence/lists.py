"""From runs to observations, with each user averaged over the seeds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from recaudit.errors import InputError
from recaudit.evidence.health import mark
from recaudit.evidence.observations import Measure, Observations
from recaudit.evidence.runs import ListFacts, Run, Runs
from recaudit.evidence.setup import Basis, Setup
from recaudit.groups.groupings import everyone
from recaudit.groups.people import People
from recaudit.metrics.base import Metric
from recaudit.metrics.deep_ndcg import DEEP_NDCG
from recaudit.metrics.list_length import LIST_LENGTH
from recaudit.metrics.registry import COUNT_FREE, DEEP
from recaudit.metrics.scoring import UserScores
from recaudit.statistics.arrays import Floats, divide
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.equalising import at_equal_size, strata

_COUNTS = ("listed", "unknown_items", "hits")
_ACCURACY_WEIGHT = 0.6
_DEEP_WEIGHT = 0.4  # out of that, since the deep test finds more


def observe_lists(
    setup: Setup, people: People, runs: Runs, returns: Observations | None = None
) -> Iterator[Observations]:
    """At each k in turn. `people` are the evaluated users."""
    outlines = {name: _outline(own[0].scores()) for name, own in runs.by_system.items()}
    for k in _lengths({name: list(by_k) for name, by_k in outlines.items()}):
        at_k = {name: by_k[k] for name, by_k in outlines.items()}
        yield replace(_at(k, setup, people, runs, at_k), returns=returns)


class _Outline(NamedTuple):
    depth: int  # of its deep test, if most of its lists are full
    lacking: set[str]  # those of `LIST_LENGTH` that some user falls short in


def _outline(shards: Iterable[UserScores]) -> dict[int, _Outline]:
    lead: Counter[int] = Counter()  # of the users whose list is full over the others
    depths: dict[int, int] = {}
    lacking: dict[int, set[str]] = defaultdict(set)
    for scores in shards:
        for k, columns in scores.by_k.items():
            lead[k] += int(np.where(columns["listed"] == k, 1, -1).sum())
            depths[k] = int(columns["depth"].max())
            lacking[k] |= {name for name in LIST_LENGTH if (columns[name] < 1).any()}
    return {k: _Outline(depth if lead[k] > 0 else 0, lacking[k]) for k, depth in depths.items()}


def _lengths(by_system: Mapping[str, list[int]]) -> list[int]:
    shortest = min(by_system, key=by_system.__getitem__)
    if any(ks != by_system[shortest] for ks in by_system.values()):
        (k,) = by_system[shortest]
        raise InputError(
            f"the lists of {shortest!r} hold at most {k} items, and the empty places would count "
            f"against it beside longer lists. Set `k` to [{k}]."
        )
    return by_system[shortest]


def _at(
    k: int, setup: Setup, people: People, runs: Runs, outlines: Mapping[str, _Outline]
) -> Observations:
    users, systems = len(people), len(runs.by_system)
    depth = min(outlines[name].depth for name in setup.subjects)
    depth *= depth >= 2 * k
    lacking = set().union(*(one.lacking for one in outlines.values()))
    metrics = {
        **runs.metrics,
        **({DEEP: replace(DEEP_NDCG, label=f"{DEEP_NDCG.label}@{depth}")} if depth else {}),
        **{name: metric for name, metric in LIST_LENGTH.items() if name in lacking},
    }
    checks = [name for metric in metrics.values() for name in metric.checks]
    stored = list(dict.fromkeys([*metrics, *checks]))
    sized = [name for name, one in metrics.items() if one.follows_profile_size and runs.has_history]
    values = np.empty((users, len(stored) + len(sized), systems))
    counts = np.empty((len(_COUNTS), users, systems))
    pooled = [one.pool(setup.audit.withheld_under) for one in people.groupings]
    cohorts = Cohorts([everyone(users), *pooled])
    spread = np.full((2, len(cohorts), len(metrics), systems), np.nan)
    for system, (name, own) in enumerate(runs.by_system.items()):
        # Lists of another depth have no deep score that could be set beside the subject's.
        blank = () if outlines[name].depth == depth else DEEP_NDCG.checks
        names = [None if one in blank else one for one in (*stored, *_COUNTS)]
        if len(own) == 1:
            blocks = _blocks(own[0], names, k)
        else:
            table, spread[..., system] = _averaged(own, names, k, runs, cohorts, len(metrics))
            blocks = iter([(slice(None), table)])
        for rows, table in blocks:
            values[rows, : len(stored), system] = table[:, : len(stored)]
            counts[:, rows, system] = table[:, len(stored) :].T
    if sized:
        places = [stored.index(name) for name in sized]
        values[:, len(stored) :] = at_equal_size(values[:, places], strata(runs.profile_size))
    return Observations(
        setup,
        people,
        pl.DataFrame([mark(name, setup, own) for name, own in runs.by_system.items()]),
        {
            name: _measure(name, metric, _basis(setup, runs), name in sized, bool(depth))
            for name, metric in metrics.items()
        },
        [*stored, *map(_at_equal_size, sized)],
        values,
        k=k,
        lists=ListFacts(runs, depth, counts[0], counts[1], counts[2], spread),
    )


def _at_equal_size(name: str) -> str:
    return f"{name} at equal size"


def _basis(setup: Setup, runs: Runs) -> Basis:
    if runs.holdouts[0].randomised:
        return "randomised"
    return "shaped" if setup.may_be_shaped else "offline"


def _measure(name: str, metric: Metric, basis: Basis, sized: bool, with_deep: bool) -> Measure:
    """No accuracy metric has a verdict unless item NDCG has, so they are one test."""
    checks = (*metric.checks, _at_equal_size(name)) if sized else tuple(metric.checks)
    weights = {COUNT_FREE: _ACCURACY_WEIGHT - _DEEP_WEIGHT * with_deep, DEEP: _DEEP_WEIGHT}
    return Measure(
        metric.label,
        metric.reading,
        basis,
        metric.higher_is_better,
        checks,
        accuracy=bool(metric.checks),
        at_k=name != DEEP and name not in LIST_LENGTH,
        leads=name in (COUNT_FREE, DEEP, *LIST_LENGTH),
        reads_held_out=metric.reads_held_out,
        weight=weights.get(checks[0]) if checks else None,
    )


def _blocks(run: Run, names: Sequence[str | None], k: int) -> Iterator[tuple[slice, Floats]]:
    """Each shard's place among the users whom the run scores, and their columns."""
    end = 0
    for columns in (scores.by_k[k] for scores in run.scores() if scores.by_k):
        blank = np.broadcast_to(np.nan, len(columns["listed"]))
        table = np.stack([columns[name] if name else blank for name in names], dtype=float).T
        yield slice(end, end := end + len(table)), table


def _averaged(
    own: Sequence[Run],
    names: Sequence[str | None],
    k: int,
    runs: Runs,
    cohorts: Cohorts,
    metrics: int,
) -> tuple[Floats, Floats | float]:
    """One system's columns, and how its groups' means and gaps vary between seeds.

    Seeds share their users, so they are never extra samples.
    """
    sums, counts = np.zeros((2, runs.users, len(names)))
    by_seed = []
    for _, folds in groupby(zip(runs.replicates, own, strict=True), lambda pair: pair[0].seed):
        seed_sums, seed_counts = np.zeros((2, *sums.shape))
        for replicate, run in folds:
            tested = np.flatnonzero(replicate.holdout.held_out)
            for rows, table in _blocks(run, names, k):
                seed_sums[tested[rows]] += np.nan_to_num(table)
                seed_counts[tested[rows]] += ~np.isnan(table)
        means, others = cohorts.means(divide(seed_sums, seed_counts)[:, :metrics])
        by_seed.append((means, means - others))
        sums += seed_sums
        counts += seed_counts
    spread = np.std(by_seed, axis=0, ddof=1) if len(by_seed) > 1 else np.nan
    return divide(sums, counts), spread
