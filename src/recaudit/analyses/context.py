"""The part of a gap that comes from where its impressions were: the surface, the position.

A group's impressions are valued at the other users' rates in the same context. The first column's
part is what its mix alone does to that, each further one's is what it adds, and the rest remains in
the same context. Errors come from leaving out a random set of users at a time.
"""

import numpy as np
import polars as pl
from scipy.special import stdtrit

from recaudit.core.cause_names import UNEXPLAINED
from recaudit.datasets.outcome_rows import bottom, context, top
from recaudit.errors import InputError
from recaudit.evidence.observations import Observations
from recaudit.reading.values import as_text
from recaudit.reading.words import word_key
from recaudit.statistics.arrays import Columns, Floats, Ints, divide
from recaudit.statistics.cohorts import Cohorts, indicator

_SETS, _MOST_CONTEXTS = 20, 2000


def causes_of(observed: Observations) -> list[str]:
    assert observed.setup.outcomes
    return [*observed.setup.outcomes.context, UNEXPLAINED]


def parts(observed: Observations, cohorts: Cohorts) -> Columns:
    """Of the primary measure's gaps, with the axes cause, group, system."""
    sums, contexts = _sums(observed, cohorts)
    depths: list[Ints] = [
        np.unique(contexts[:, : depth + 1], axis=0, return_inverse=True)[1]
        for depth in range(contexts.shape[1])
    ]
    whole = sums.sum(axis=0)
    part = _split(whole, depths, cohorts)
    without = np.array([_split(whole - one, depths, cohorts) for one in sums])
    reach = stdtrit(_SETS - 1, 0.975) * np.sqrt((_SETS - 1) * without.var(axis=0))
    gap = part.sum(axis=0)
    columns = {"part": part, "part_low": part - reach, "part_high": part + reach}
    columns |= {
        "gap": gap,
        "share": divide(part, gap.round(12)),
        "_has_more": np.ones(len(gap), bool),
    }
    return {name: one[..., None] for name, one in columns.items()}


def _split(sums: Floats, depths: list[Ints], cohorts: Cohorts) -> Floats:
    """`sums` have the axes group, top or bottom, context."""
    others = cohorts.others(sums)
    own_mean, others_mean = (divide(one[:, 0].sum(1), one[:, 1].sum(1)) for one in (sums, others))
    steps = [others_mean]
    for codes in depths:
        merged = indicator(codes, int(codes.max()) + 1).T
        tops, bottoms, their_tops, their_bottoms = (
            one[:, at] @ merged for one in (sums, others) for at in (0, 1)
        )
        # A context that only the group is in is all mix.
        expected = np.where(their_bottoms > 1e-9, bottoms * divide(their_tops, their_bottoms), tops)
        steps.append(divide(expected.sum(1), bottoms.sum(1)))
    return np.diff([*steps, own_mean], axis=0)


def _sums(observed: Observations, cohorts: Cohorts) -> tuple[Floats, np.ndarray]:
    """By set of users, group, top or bottom, and context; and each context's values."""
    assert observed.impressions
    names = causes_of(observed)[:-1]
    columns, clusters = [context(at) for at in range(len(names))], cohorts.clusters
    units = np.arange(len(observed.values)) if clusters is None else clusters
    sets = np.random.default_rng(observed.setup.audit.seed).integers(_SETS, size=units.max() + 1)
    slots = [
        (sets[units] * len(cohorts) + start + one.codes).astype(np.int32)
        for one, start in zip(cohorts.groupings, cohorts.starts, strict=False)
    ]
    known: dict[tuple, int] = {}
    sums = np.zeros((2, 0, _SETS * len(cohorts)))
    for users, block in observed.impressions.blocks():
        rows = block.with_columns(owner=users).drop_nulls(top(0))
        distinct = rows.select(columns).unique()
        words = (word_key(pl.lit(as_text(one))).fill_null("").alias(one.name) for one in distinct)
        numbers = [known.setdefault(key, len(known)) for key in pl.select(words).rows()]
        if len(known) > _MOST_CONTEXTS:
            raise InputError(
                f"context: {' and '.join(names)} take over {_MOST_CONTEXTS:,} values together. "
                "Name fewer columns, or coarser ones."
            )
        numbered = distinct.with_columns(cell=pl.Series(numbers, dtype=pl.Int64))
        rows = rows.join(numbered, columns, nulls_equal=True)
        sums = np.pad(sums, [(0, 0), (0, len(known) - sums.shape[1]), (0, 0)])
        owners, offsets = rows["owner"].to_numpy(), rows["cell"].to_numpy() * sums.shape[2]
        sizes = rows[bottom(0)].to_numpy() if bottom(0) in rows.columns else 1.0
        for of_users in slots:
            cells = offsets + of_users[owners]
            np.add.at(sums[0].reshape(-1), cells, rows[top(0)].to_numpy())
            np.add.at(sums[1].reshape(-1), cells, sizes)
    by_set = sums.reshape(2, len(known), _SETS, len(cohorts)).transpose(2, 3, 0, 1)
    return by_set, np.array(list(known))
