"""From runs to observations, with each user averaged over the seeds."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
import polars as pl

from recaudit.errors import InputError
from recaudit.evidence.health import mark
from recaudit.evidence.observations import Measure, Observations
from recaudit.evidence.runs import ListFacts, Run, Runs
from recaudit.evidence.setup import Setup
from recaudit.groups.groupings import everyone
from recaudit.groups.people import People
from recaudit.metrics.base import Metric
from recaudit.metrics.registry import COUNT_FREE
from recaudit.statistics.arrays import Floats, divide
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.equalising import at_equal_size, strata

_COUNTS = ("listed", "unknown_items", "hits")
_ACCURACY_WEIGHT = 0.6


def observe_lists(setup: Setup, people: People, runs: Runs) -> Iterator[Observations]:
    """At each k in turn. `people` are the evaluated users."""
    for k in _lengths(runs):
        yield _at(k, setup, people, runs)


def _lengths(runs: Runs) -> list[int]:
    by_system = {name: list(own[0].scores().by_k) for name, own in runs.by_system.items()}
    shortest = min(by_system, key=by_system.__getitem__)
    if any(ks != by_system[shortest] for ks in by_system.values()):
        (k,) = by_system[shortest]
        raise InputError(
            f"the lists of {shortest!r} hold at most {k} items, and the empty places would count "
            f"against it beside longer lists. Set `k` to [{k}]."
        )
    return by_system[shortest]


def _at(k: int, setup: Setup, people: People, runs: Runs) -> Observations:
    metrics, users, systems = runs.metrics, len(people), len(runs.by_system)
    checks = [name for metric in metrics.values() for name in metric.checks]
    stored = list(dict.fromkeys([*metrics, *checks]))
    sized = [name for name, one in metrics.items() if one.follows_profile_size and runs.has_history]
    values = np.empty((users, len(stored) + len(sized), systems))
    counts = np.empty((len(_COUNTS), users, systems))
    pooled = [one.pool(setup.audit.withheld_under) for one in people.groupings]
    cohorts = Cohorts([everyone(users), *pooled])
    spread = np.full((2, len(cohorts), len(metrics), systems), np.nan)
    for system, own in enumerate(runs.by_system.values()):
        columns, seed_spread = _averaged(own, [*stored, *_COUNTS], k, runs, cohorts)
        spread[..., system] = seed_spread
        for at, column in enumerate(columns[: len(stored)]):
            values[:, at, system] = column
        counts[..., system] = columns[len(stored) :]
    if sized:
        places = [stored.index(name) for name in sized]
        values[:, len(stored) :] = at_equal_size(values[:, places], strata(runs.profile_size))
    return Observations(
        setup,
        people,
        pl.DataFrame([mark(name, setup, own) for name, own in runs.by_system.items()]),
        {name: _measure(name, metric, name in sized) for name, metric in metrics.items()},
        [*stored, *map(_at_equal_size, sized)],
        values,
        k=k,
        lists=ListFacts(runs, counts[0], counts[1], counts[2], spread),
    )


def _at_equal_size(name: str) -> str:
    return f"{name} at equal size"


def _measure(name: str, metric: Metric, sized: bool) -> Measure:
    """No accuracy metric has a verdict unless item NDCG has, so they are one test."""
    checks = (*metric.checks, _at_equal_size(name)) if sized else tuple(metric.checks)
    return Measure(
        metric.label,
        metric.reading,
        "offline",
        metric.higher_is_better,
        checks,
        accuracy=bool(metric.checks),
        leads=name == COUNT_FREE,
        weight=_ACCURACY_WEIGHT if COUNT_FREE in checks else None,
    )


def _averaged(
    own: Sequence[Run], names: Sequence[str], k: int, runs: Runs, cohorts: Cohorts
) -> tuple[Sequence[Floats], Floats | float]:
    """One system's columns, and how its groups' means and gaps vary between seeds.

    Seeds share their users, so they are never extra samples.
    """
    if len(own) == 1:
        scores = own[0].scores().by_k[k]
        return [scores[name] for name in names], np.nan
    sums, counts = np.zeros((2, len(runs.users), len(names)))
    by_seed, metrics = [], len(runs.metrics)
    for _, folds in groupby(zip(runs.replicates, own, strict=True), lambda pair: pair[0].seed):
        seed_sums, seed_counts = np.zeros((2, *sums.shape))
        for _, run in folds:
            found = run.scores()
            rows = runs.users.places(found.users.names)
            table = np.column_stack([found.by_k[k][name] for name in names])
            seed_sums[rows] += np.nan_to_num(table)
            seed_counts[rows] += ~np.isnan(table)
        means, others = cohorts.means(divide(seed_sums, seed_counts)[:, :metrics])
        by_seed.append((means, means - others))
        sums, counts = sums + seed_sums, counts + seed_counts
    spread = np.std(by_seed, axis=0, ddof=1) if len(by_seed) > 1 else np.nan
    return list(divide(sums, counts).T), spread
