"""The segments that nobody named, and that a system is confirmed to serve worse."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from recaudit.analyses.base import Analysis
from recaudit.analyses.gap_series import series_of
from recaudit.analyses.gaps import gap_finding
from recaudit.analyses.guards import Guards, return_ratios
from recaudit.analyses.verdicts import claims_of
from recaudit.evidence.observations import Observations
from recaudit.findings.finding import Finding
from recaudit.findings.publishing import P_VALUE, PEOPLE, Mean, Relative
from recaudit.findings.results import Results
from recaudit.groups.groupings import IDENTITY
from recaudit.groups.traits import Condition, as_group, members_of
from recaudit.metrics.registry import COUNT_FREE
from recaudit.statistics.arrays import divide
from recaudit.statistics.cohorts import linearised
from recaudit.statistics.multiplicity import holm
from recaudit.statistics.segment_search import (
    Candidate,
    SegmentSearch,
    as_confirming_grouping,
    as_grouping,
)

CONDITIONS = pl.List(
    pl.Struct({"column": pl.String, "value": pl.String, "low": pl.Float64, "high": pl.Float64})
)
_GAPS = [f"{name}{end}" for name in ("gap", "relative_gap") for end in ("", "_low", "_high")]
_SCHEMA = pl.Schema(
    dict.fromkeys(["model", "metric", "basis", "segment"], pl.String)
    | dict.fromkeys(["users", "confirming_users", "others"], pl.Int64)
    | dict.fromkeys(["mean", "others_mean", *_GAPS, "p_adjusted"], pl.Float64)
    | {name: IDENTITY[name] for name in ("_kind", "_columns", "_values")}
    | {"_conditions": CONDITIONS}
)


def segment_of(row: Mapping[str, Any]) -> list[Condition]:
    return [Condition(**one) for one in row["_conditions"]]


def segments(observed: Observations, share: float, known: Sequence[Candidate] = ()) -> pl.DataFrame:
    """Beside any that are `known`. The search goes by the primary metric's checks, if it has any:
    for lists, by item NDCG."""
    settings, primary = observed.setup.audit, claims_of(observed)[0]
    search = SegmentSearch(observed.people, settings.min_users, settings.seed)
    deciding = list(primary.checks) or [observed.steadiest(primary.column)]
    bottom = observed.denominators.get(deciding[0])
    denominators = {} if bottom is None else {0: bottom}
    tested: list[tuple[int, Candidate, float]] = []
    for system in range(len(observed.systems) if observed.people.traits else 0):
        values = observed.values[:, deciding, system] * observed.signs[0]
        earlier = list(known)
        for candidate in search.candidates(linearised(values[:, 0], bottom), known):
            p = search.p_value(values, candidate, earlier, denominators)
            tested.append((system, candidate, p))
            if p <= settings.alpha:
                earlier.append(candidate)
    adjusted = holm(np.array([p for *_, p in tested])) / share
    rows = [
        _row(observed, search, system, candidate, deciding[0]) | {"p_adjusted": p}
        for (system, candidate, _), p in zip(tested, adjusted, strict=True)
        if p <= settings.alpha and _survives(observed, search, system, candidate)
    ]
    table = pl.DataFrame(rows, _SCHEMA).fill_nan(None)
    return table.join(observed.systems, "model", maintain_order="left")


def _survives(
    observed: Observations, search: SegmentSearch, system: int, candidate: Candidate
) -> bool:
    """The guards that a named group's verdict must pass."""
    for series in list(observed.shared(series_of).values())[:1]:
        cohorts = observed.cohorts.regrouped([as_grouping(candidate.segment, candidate.members)])
        at = observed.columns.index(series.metric)
        scores = linearised(observed.values[:, at, system], observed.denominators.get(at))
        gap = float(cohorts.gaps(scores)[0])
        if series.doubt(as_group(candidate.segment), gap, observed.setup.audit.alpha):
            return False
    if not observed.lists:
        return True
    segment, ratios = candidate.segment, {}
    if returns := observed.returns:
        members = members_of(segment, returns.people.traits, len(returns.people))
        ratios = return_ratios(returns, returns.cohorts.regrouped([as_grouping(segment, members)]))
    grouping = as_confirming_grouping(segment, candidate.members, search.confirming)
    guards = Guards(observed, observed.cohorts.regrouped([grouping]), [system], COUNT_FREE, ratios)
    return not guards.columns(np.array(["worse", "", ""]))["withheld"][0]


def _row(
    observed: Observations, search: SegmentSearch, system: int, candidate: Candidate, deciding: int
) -> dict[str, Any]:
    """In the primary metric if that shows it too."""
    members, column = candidate.members, 0
    own = observed.values[:, :1, system] * observed.signs[0]
    denominators = {0: observed.denominators[0]} if 0 in observed.denominators else {}
    if (
        deciding
        and search.lower(own, members, np.ones_like(members), denominators)
        > observed.setup.audit.alpha / 2
    ):
        column = deciding
    values, bottom = observed.values[:, column, system, None], observed.denominators.get(column)
    present = ~np.isnan(values[:, 0])
    rows = np.flatnonzero(search.confirming & present)
    gap, scale = search.contrast(values, members, rows, {} if bottom is None else {0: bottom})
    mean, others_mean = (
        (scale.low + scale.width * side.mean)[0, 0] for side in (gap.group, gap.others)
    )
    gaps = np.array([(scale.width * one)[0, 0] for one in (gap.value, *gap.interval())])
    group, name = as_group(candidate.segment), observed.columns[column]
    return {
        "model": observed.systems["model"][system],
        "metric": name,
        "basis": observed.measures[name].basis,
        "segment": as_grouping(candidate.segment, members).groups[0],
        "users": (members & present).sum(),
        "confirming_users": int(gap.group.users[0, 0]),
        "others": int(gap.others.users[0, 0]),
        "mean": mean,
        "others_mean": others_mean,
        **dict(zip(_GAPS, [*gaps, *divide(gaps, abs(others_mean))], strict=True)),
        "_kind": group.kind,
        "_columns": group.columns,
        "_values": group.values,
        "_conditions": list(map(asdict, candidate.segment)),
    }


def findings(results: Results) -> Iterator[Finding]:
    for row in results.rows("segments"):
        subject = (row["model"],) if results.has_lists else tuple(results.setup.subjects)
        details = {"confirming_users": row.count("confirming_users")}
        yield gap_finding("segments", subject, row, verdict="worse", details=details)


_GAP = Mean("gap", ("confirming_users", "others"))
ANALYSIS = Analysis(
    segments,
    dict.fromkeys(["mean", "others_mean", "gap"], _GAP)
    | {"relative_gap": Relative("gap", "others_mean")}
    | {"confirming_users": PEOPLE, "p_adjusted": P_VALUE},
    findings,
)
