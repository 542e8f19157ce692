"""Observations with their history: each period is summed up once, and all are pooled."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np
import polars as pl

from recaudit.analyses.period_sums import Segment, followed_in, period_sums, sets_of
from recaudit.analyses.trend import alerts_in
from recaudit.core.fingerprint import short_hash
from recaudit.datasets.outcome_rows import attribute
from recaudit.datasets.periods import Extent
from recaudit.errors import InputError
from recaudit.evidence.history import History, Period
from recaudit.evidence.observations import MEASURED, Observations
from recaudit.evidence.outcomes import OutcomeSources, in_the_subjects_arm
from recaudit.evidence.period_index import PeriodIndex
from recaudit.evidence.period_log import PeriodLog
from recaudit.evidence.period_tables import observe_tables
from recaudit.evidence.shelf import Shelf
from recaudit.metrics.registry import COUNT_FREE
from recaudit.reading.values import as_text
from recaudit.statistics.arrays import Ints

Observe = Callable[[date], tuple[Observations, Ints]]  # a period's, and its users' sets


def monitored_outcomes(
    sources: OutcomeSources, shelf: Shelf, checksums: Mapping[str, str | None], code: str = ""
) -> tuple[Observations, pl.DataFrame]:
    """Of all finished periods together, with the table `data`. Sums are kept while `code` is."""
    log, setup = PeriodLog(sources, shelf), sources.setup
    log.update(checksums)
    periods = log.index.periods
    starts = [one.start for one in periods if one.finished] or [periods[0].start]
    everyone, data, _ = observe_tables(
        sources, log.pooled(starts), "the stored periods", log.notes(starts)
    )

    def observe(start: date) -> tuple[Observations, Ints]:
        observed, _, rows = observe_tables(
            sources, log.tables(str(start)), f"the period of {start}"
        )
        names = rows["user_id"]
        if cluster := sources.groups.cluster:
            names = as_text(rows[attribute(cluster)]).fill_null(names)
        return in_the_subjects_arm(observed), sets_of(names)

    everyone = in_the_subjects_arm(everyone)
    if "trend" not in setup.offers:
        return replace(everyone, history=History(periods)), data()
    settings = repr((code, sources.groups, sources.table, setup.audit))
    keys = {one.start: log.index.key_of(one.start) + settings for one in periods}
    return _with_history(everyone, log.index, _sums(shelf, periods, keys, observe)), data()


def _with_history(
    observed: Observations, index: PeriodIndex, sums: Iterator[pl.DataFrame]
) -> Observations:
    observed = replace(observed, history=History(index.periods, pl.concat(sums), index.told))
    index.remember(alerts_in(observed))
    return observed


def _sums(
    shelf: Shelf, periods: list[Period], keys: Mapping[date, str], observe: Observe
) -> Iterator[pl.DataFrame]:
    """A period with no key has expired, and has only the sums that were stored."""
    followed: list[Segment] = []
    look = 0
    for period in periods:
        look += period.finished
        name, searched = f"{period.start}-sums", look if period.finished else None

        def make(start: date = period.start, look: int | None = searched) -> pl.DataFrame:
            return period_sums(*observe(start), followed, look)  # noqa: B023

        if period.start in keys:
            key = short_hash(repr((keys[period.start], followed, searched)).encode())
            sums = shelf.remembered(name, key, make)
        else:
            sums = shelf.get(name).drop("_key")
        followed = followed_in(sums)
        yield sums.with_columns(period=pl.lit(period.start))


def monitored_lists(observations: Iterator[Observations], shelf: Shelf) -> Iterator[Observations]:
    """With the history of the first k, if the study has periods."""
    history = None
    for observed in observations:
        if history:
            yield replace(observed, history=History(history.periods))
        elif observed.setup.period:
            first = _lists_with_history(observed, shelf)
            history = first.history
            yield first
        else:
            yield observed


def _lists_with_history(observed: Observations, shelf: Shelf) -> Observations:
    assert observed.lists
    setup, runs, choices = observed.setup, observed.lists.runs, observed.choices
    if undated := set(setup.subjects) - set(runs.dated):
        raise InputError(
            f"period: {min(undated)!r} has one list for each user, which only grows older. Give "
            "the lists as they were served, with their `time`."
        )
    if choices.times is None or not choices.has_real_times:
        raise InputError("period: the held-out rows need dates or times since 1970")
    starts, index = setup.calendar.starts(choices.times), PeriodIndex(shelf, setup.calendar)
    scores, present = observed.item_scores(COUNT_FREE, observed.subjects), starts.unique().sort()
    index.check_count(len(present))
    keys = {}
    for start in present:
        kept = (starts == start).to_numpy()
        times, stored = choices.times[kept], index.stored.get(start)
        span, digest = (
            Extent(len(times), float(times.min()), float(times.max())),
            f"{len(times)} {scores[kept].sum():.6f}",
        )
        if not (stored and index.has_expired(start, span, False, start == present[0])):
            if not stored or stored.digest != digest:
                index.record(start, span, digest, differs=True)
            keys[start] = short_hash(np.random.default_rng().bytes(8))
    index.stored = {
        start: one
        for start, one in index.stored.items()
        if start in keys or shelf.has(f"{start}-sums")
    }
    index.save()
    sets = runs.holdouts[0].of_ids(sets_of)
    if (clusters := observed.people.clusters) is not None:
        _, first_user, cluster = np.unique(clusters, return_index=True, return_inverse=True)
        sets = sets[first_user[cluster]]
    observe = partial(_lists_in, observed, scores, starts, sets)
    return _with_history(observed, index, _sums(shelf, index.periods, keys, observe))


def _lists_in(
    observed: Observations, scores: np.ndarray, starts: pl.Series, sets: Ints, start: date
) -> tuple[Observations, Ints]:
    values = observed.choices.means(scores, (starts == start).to_numpy())
    rows = np.flatnonzero(~np.isnan(values))
    measures = {COUNT_FREE: replace(observed.measures[COUNT_FREE], checks=())}
    people = observed.people.only(rows)
    own = Observations(
        observed.setup, people, MEASURED, measures, [COUNT_FREE], values[rows, None, None]
    )
    return own, sets[rows]
