"""The release check: has any group lost more than the tolerance under the candidate?"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from recaudit.analyses.base import Analysis
from recaudit.analyses.change_columns import by_metric, change_columns
from recaudit.analyses.sides import Comparison
from recaudit.errors import InputError
from recaudit.evidence.observations import Observations
from recaudit.findings.finding import Finding
from recaudit.findings.publishing import P_VALUE, PEOPLE, PLAIN, Mean, Relative, Summary
from recaudit.findings.results import Results
from recaudit.groups.groupings import Grouping
from recaudit.statistics.arrays import Bools, Columns, tabulate
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.multiplicity import holm
from recaudit.statistics.paired import decided
from recaudit.statistics.segment_search import Candidate, SegmentSearch, as_grouping
from recaudit.statistics.tolerance import loss_tests

_SEGMENTS_SHARE = 0.3  # of `alpha`; the named groups have the rest
_LOOKS_BEYOND = 0.2  # the one-sided p-value under which a loss looks larger than the tolerance
_HARMLESS_HELD = 0.25  # at most this share of releases that change nobody's mean are held for that
SIZEABLE = 0.045  # of all users: about one in twenty


def changes(observed: Observations, share: float) -> pl.DataFrame:
    release = observed.setup.release
    assert release
    comparison = Comparison(observed, release.candidate)
    named = _judged(comparison, observed.with_everyone, share * (1 - _SEGMENTS_SHARE))
    return pl.concat([named, *_segments(comparison, share * _SEGMENTS_SHARE)]).with_columns(
        baseline=pl.lit(release.baseline),
        candidate=pl.lit(release.candidate),
        tolerance=release.tolerance,
        strict=release.strict,
    )


def _gates(observed: Observations) -> Bools:
    assert observed.setup.release
    names = observed.setup.release.metrics or (observed.metrics[0],)
    if absent := set(names) - set(observed.metrics):
        raise InputError(
            f"release.metrics: {observed.setup.dataset} has no {min(absent)!r} to check"
        )
    return observed.metrics.is_in(names).to_numpy()


def _segments(comparison: Comparison, share: float) -> Iterator[pl.DataFrame]:
    """Those that the candidate harms, judged on the users who played no part in finding them."""
    observed, settings = comparison.observed, comparison.observed.setup.audit
    if not (settings.segments and observed.people.traits):
        return
    search = SegmentSearch(observed.people, settings.min_users, settings.seed)
    gain = comparison.gains(int(_gates(observed).argmax()))
    candidates: list[Candidate] = list(search.candidates(gain))
    distinct: list[Candidate] = []
    for candidate in candidates:
        if search.p_value(gain[:, None], candidate, distinct) <= settings.alpha:
            distinct.append(candidate)
    for candidate in distinct:
        members = candidate.members
        if any(_is_a_group(members, one) for one in observed.groupings):
            continue
        cohorts = observed.cohorts.regrouped([as_grouping(candidate.segment, members)])
        rows = _judged(comparison, cohorts, share / len(candidates), search.confirming)
        rows = rows.filter(_kind="segment")
        if (rows["gates"] & (rows["verdict"] == "worse")).any():
            yield rows


def _is_a_group(members: Bools, grouping: Grouping) -> bool:
    return np.array_equal(members, grouping.codes == grouping.codes[members.argmax()])


def _judged(
    comparison: Comparison, cohorts: Cohorts, share: float, where: Bools | None = None
) -> pl.DataFrame:
    """Users with no value can lose too, so here `unknown` is a group like any other."""
    observed, release = comparison.observed, comparison.observed.setup.release
    assert release
    alpha, min_users, gates = (
        observed.setup.audit.alpha,
        observed.setup.audit.min_users,
        _gates(observed),
    )
    figures, tests = [], []
    for metric, sign in enumerate(observed.signs):
        own, others = comparison.sides(metric, cohorts, where)
        figures.append(change_columns(own, others, min_users))
        tests.append(loss_tests(own, sign, release.tolerance, alpha))
    columns = by_metric(figures)
    judged = ~np.isnan(columns["p_value"])
    p = {name: np.where(judged, one, np.nan) for name, one in by_metric(tests).items()}
    columns["users"] = np.minimum(columns["baseline_users"], columns["candidate_users"])
    adjusted = np.column_stack([holm(one) for one in columns["p_value"].T])
    columns["p_adjusted"] = np.minimum(adjusted / share, 1)
    columns["verdict"] = decided(columns["p_adjusted"], columns["change"] * observed.signs, alpha)
    p_loss = np.column_stack([holm(one) for one in p["beyond"].T])
    p_loss[:, gates] = holm(p["beyond"][:, gates])
    columns["p_loss"] = np.minimum(p_loss / share, 1)
    loss = {
        "too few": ~judged,
        "beyond tolerance": columns["p_loss"] <= alpha,
        "within tolerance": p["within"] <= alpha,
    }
    columns["loss"] = np.select(list(loss.values()), list(loss), "unsettled")
    columns["gates"] = gates
    columns["fails"] = gates & (columns["loss"] == "beyond tolerance")
    columns["holds"] = np.where(
        gates & ~columns["fails"], _holds(observed, cohorts, columns, p), np.array(None)
    )
    more = np.ceil(columns["users"] * np.maximum(p["growth"] - 1, 0.1))
    columns["users_needed"] = np.where(columns["loss"] == "unsettled", more, np.nan)
    bases = pl.Series("basis", [measure.basis for measure in observed.measures.values()])
    return tabulate(
        [pl.DataFrame([observed.metrics, bases]), cohorts.labels.drop("users")], columns
    )


def _holds(observed: Observations, cohorts: Cohorts, columns: Columns, p: Columns) -> np.ndarray:
    """Why each row, though it does not fail, keeps the release from passing."""
    release, settings = observed.setup.release, observed.setup.audit
    assert release
    everyone = (cohorts.labels["_kind"] == "everyone").to_numpy()[:, None]
    unsettled = columns["loss"] == "unsettled"
    looked_at = max(1, int((~np.isnan(p["beyond"][:, columns["gates"]])).sum()))
    had, has = columns["baseline_users"], columns["candidate_users"]
    sizeable = cohorts.labels["users"].to_numpy()[:, None] >= SIZEABLE * len(observed.values)
    reasons = {
        "no value": (had >= settings.min_users) & (has < (1 - release.tolerance) * had),
        "too few": everyone & (columns["loss"] == "too few"),
        "looks beyond": unsettled
        & (p["looks beyond"] < _LOOKS_BEYOND)
        & (p["looks lower"] < _HARMLESS_HELD / looked_at),
        "unsettled": unsettled & (everyone | release.strict),
        "gross loss": unsettled & sizeable & (p["not gross"] > settings.alpha),
    }
    return np.select(list(reasons.values()), np.array(list(reasons), object), np.array(None))


def findings(results: Results) -> Iterator[Finding]:
    for row in results.rows("changes"):
        details = {name: row[name] for name in ("loss", "gates", "fails", "holds")}
        details |= {name: row.count(name) for name in ("baseline_users", "candidate_users")}
        yield Finding(
            analysis="changes",
            subject=(row["candidate"],),
            against=row["baseline"],
            group=row.group,
            metric=row["metric"],
            verdict=row["verdict"],
            basis=row["basis"],
            users=row.count(),
            mean=row.amount("candidate_mean"),
            reference=row.amount("baseline_mean"),
            estimate=row.amount("change"),
            relative=row.amount("relative_change"),
            p=row.chance(),
            details=details | {"users_needed": row.amount("users_needed")},
        )


_SIDES = ("baseline_users", "candidate_users")
ANALYSIS = Analysis(
    changes,
    {f"{side}_mean": Mean(f"{side}_mean", (f"{side}_users",)) for side in ("baseline", "candidate")}
    | {
        name: Mean(name, (*_SIDES, "others"))
        for name in ("baseline_gap", "candidate_gap", "gap_change")
    }
    | {"change": Mean("change", _SIDES), "relative_change": Relative("change", "baseline_mean")}
    | dict.fromkeys(_SIDES, PEOPLE)
    | dict.fromkeys(["p_value", "p_adjusted", "p_loss"], P_VALUE)
    | {"tolerance": PLAIN, "users_needed": Summary()},
    findings,
)
