"""One period's groups as sums, from which every gap over time is worked out."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import polars as pl

from recaudit.analyses.segments import CONDITIONS, segment_of, segments
from recaudit.evidence.history import look_share
from recaudit.evidence.observations import Observations
from recaudit.findings.publishing import grain
from recaudit.groups.traits import Condition, members_of
from recaudit.statistics.arrays import Floats, Ints
from recaudit.statistics.cohorts import Cohorts, linearised
from recaudit.statistics.segment_search import Candidate, as_confirming_grouping, confirming_users
from recaudit.statistics.trends import SETS, WORTH_AN_ALERT

SEGMENTS_SHARE = 0.15  # of each look's error rate
_MOST_FOLLOWED = 12
Segment = Sequence[Condition]


def sets_of(names: pl.Series) -> Ints:
    """By a checksum, so that a user or a cluster is in the same set in every period."""
    checksums = map(zlib.crc32, names.cast(pl.Binary).to_list())
    mixed = np.fromiter(checksums, np.uint32, len(names)) * np.uint32(2654435761)
    return (mixed // (2**32 // SETS)).astype(np.intp)


def followed_in(sums: pl.DataFrame) -> list[Segment]:
    rows = sums.filter(_kind="segment").unique("group", maintain_order=True)
    return list(map(segment_of, rows.iter_rows(named=True)))


def period_sums(
    observed: Observations, sets: Ints, followed: Sequence[Segment], look: int | None
) -> pl.DataFrame:
    """With the segments that are `followed`. A finished period has a `look`, and is searched
    too."""
    people = observed.people
    everyone = np.ones(len(people), bool)
    members = [members_of(one, people.traits, len(people)) for one in followed]
    groupings = [
        as_confirming_grouping(*pair, everyone) for pair in zip(followed, members, strict=True)
    ]
    known = [Candidate(tuple(one), [own]) for one, own in zip(followed, members, strict=True)]
    fresh = _fresh_segments(observed, known, look) if look else []
    confirming = confirming_users(people, observed.setup.audit.seed)
    for segment in fresh:
        own = members_of(segment, people.traits, len(people))
        groupings.append(as_confirming_grouping(segment, own, confirming))
    cohorts = Cohorts([*observed.groupings, *groupings])
    segment_at = dict(
        zip(cohorts.starts[len(observed.groupings) :], [*followed, *fresh], strict=False)
    )
    labels = cohorts.labels.drop("users", "position").with_columns(
        _conditions=pl.Series(
            [list(map(asdict, segment_at.get(at, ()))) for at in range(len(cohorts))],
            dtype=CONDITIONS,
        ),
        _confirmed=pl.Series([segment_at.get(at) in fresh for at in range(len(cohorts))]),
    )
    tables = [
        labels.with_columns(metric=pl.lit(name), **_sums(observed, at, cohorts, sets))
        for at, (name, measure) in enumerate(observed.measures.items())
        if not measure.steadies
    ]
    return pl.concat(tables).filter(pl.col("_values").list.len() > 0)


def _fresh_segments(
    observed: Observations, followed: Sequence[Candidate], look: int
) -> list[Segment]:
    """Among the users who are in none yet, and other than a named group."""
    if not observed.setup.audit.segments or len(followed) >= _MOST_FOLLOWED:
        return []
    plain = {name: replace(one, steadies=None) for name, one in observed.measures.items()}
    found = segments(replace(observed, measures=plain), SEGMENTS_SHARE * look_share(look), followed)
    named = {group.conditions for group in observed.cohorts.definitions}
    margin = observed.setup.audit.margin * WORTH_AN_ALERT
    return [
        segment_of(row)
        for row in found.iter_rows(named=True)
        if frozenset(zip(row["_columns"], row["_values"], strict=True)) not in named
        if min(abs(row[f"relative_gap_{end}"] or 1) for end in ("low", "high")) > margin
    ]


def _sums(
    observed: Observations, metric: int, cohorts: Cohorts, sets: Ints
) -> dict[str, pl.Series | pl.Expr]:
    values, bottoms = observed.values[:, metric, 0], observed.denominators.get(metric)
    present = ~np.isnan(values)
    terms = [
        present,
        np.where(present, values, 0),
        present if bottoms is None else bottoms * present,
    ]
    own: Floats = np.concatenate(
        [
            np.stack(
                [
                    np.bincount(one.codes * SETS + sets, term, len(one.groups) * SETS)
                    for term in terms
                ]
            )
            .reshape(3, -1, SETS)
            .swapaxes(0, 1)
            for one in cohorts.groupings
        ]
    ).astype(float)
    others = cohorts.others(own)
    rate = terms[1].sum() / (terms[2].sum() or 1)
    least = observed.setup.audit.withheld_under
    return {
        "users": pl.Series(own[:, 0].sum(1).round()).cast(pl.Int64),
        "others": pl.Series(others[:, 0].sum(1).round()).cast(pl.Int64),
        "_own": pl.Series(own[:, 1:]),
        "_others": pl.Series(others[:, 1:]),
        "_reach": pl.lit(float(np.abs(terms[1] - rate * terms[2]).max())),
        "_grain": pl.lit(grain(linearised(values, bottoms), least) if least else 0.0),
    }
