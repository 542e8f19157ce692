"""Each group's change under a candidate, and whether that fails a release or holds it up."""

import numpy as np

from recaudit.analyses.change_columns import by_metric, change_columns, lift_columns
from recaudit.analyses.sides import Comparison
from recaudit.errors import InputError
from recaudit.evidence.observations import Observations
from recaudit.metrics.list_length import LIST_LENGTH
from recaudit.statistics.arrays import Bools, Columns
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.multiplicity import holm, holm_by_column
from recaudit.statistics.paired import decided
from recaudit.statistics.tolerance import loss_tests

_LOOKS_BEYOND = 0.2  # the one-sided p-value under which a loss looks larger than the tolerance
_HARMLESS_HELD = 0.25  # at most this share of releases that change nobody's mean are held for that
SIZEABLE = 0.045  # of all users: about one in twenty


def gates_of(observed: Observations) -> Bools:
    """By default the primary metric decides, and so do missing or short lists."""
    assert observed.setup.release
    lengths = LIST_LENGTH.keys() & observed.measures.keys() if observed.lists else ()
    names = observed.setup.release.metrics or [observed.metrics[0], *lengths]
    if absent := set(names) - set(observed.metrics):
        raise InputError(
            f"release.metrics: {observed.setup.dataset} has no {min(absent)!r} to check; it has "
            f"{', '.join(observed.measures)}"
        )
    return observed.metrics.is_in(names).to_numpy()


def losses(
    comparison: Comparison, cohorts: Cohorts, share: float, where: Bools | None = None
) -> Columns:
    """With the axes group, metric. Users with no value can lose too, so here `unknown`
    is a group like any other."""
    observed, release = comparison.observed, comparison.observed.setup.release
    assert release
    alpha, min_users, gates = (
        observed.setup.audit.alpha,
        observed.setup.audit.min_users,
        gates_of(observed),
    )
    passing = alpha * observed.look_share  # a pass too must hold over repeated looks
    figures, tests = [], []
    for metric, sign in enumerate(observed.signs):
        own, others = comparison.sides(metric, cohorts, where)
        figures.append(
            change_columns(own, others, min_users) | lift_columns(own, others, min_users)
        )
        tests.append(loss_tests(own, sign, release.tolerance, passing))
    columns = by_metric(figures)
    judged = ~np.isnan(columns["p_value"])
    p = {name: np.where(judged, one, np.nan) for name, one in by_metric(tests).items()}
    together = np.minimum if observed.lists else np.add
    columns["users"] = together(columns["baseline_users"], columns["candidate_users"])
    adjusted = holm_by_column(columns["p_value"])
    columns["p_adjusted"] = np.minimum(adjusted / share, 1)
    columns["verdict"] = decided(columns["p_adjusted"], columns["change"] * observed.signs, alpha)
    p_lift = holm_by_column(columns["p_lift"])
    columns["p_lift"] = np.minimum(p_lift / share, 1)
    columns["lift"] = decided(columns["p_lift"], columns["lift_gap"] * observed.signs, alpha)
    p_loss = holm_by_column(p["beyond"])
    p_loss[:, gates] = holm(p["beyond"][:, gates])
    columns["p_loss"] = np.minimum(p_loss / share, 1)
    loss = {
        "too few": ~judged,
        "beyond tolerance": columns["p_loss"] <= alpha,
        "within tolerance": p["within"] <= passing,
    }
    columns["loss"] = np.select(list(loss.values()), list(loss), "unsettled")
    columns["gates"] = gates
    columns["fails"] = gates & (columns["loss"] == "beyond tolerance")
    columns["holds"] = np.where(
        gates & ~columns["fails"], _holds(observed, cohorts, columns, p), np.array(None)
    )
    more = np.ceil(columns["users"] * np.maximum(p["growth"] - 1, 0.1))
    columns["users_needed"] = np.where(columns["loss"] == "unsettled", more, np.nan)
    return columns


def _holds(observed: Observations, cohorts: Cohorts, columns: Columns, p: Columns) -> np.ndarray:
    """Why each row, though it does not fail, keeps the release from passing."""
    release, settings = observed.setup.release, observed.setup.audit
    assert release
    everyone = (cohorts.labels["_kind"] == "everyone").to_numpy()[:, None]
    unsettled = columns["loss"] == "unsettled"
    looked_at = max(1, int((~np.isnan(p["beyond"][:, columns["gates"]])).sum()))
    had, has = columns["baseline_users"], columns["candidate_users"]
    sizeable = cohorts.labels["users"].to_numpy()[:, None] >= SIZEABLE * len(observed.values)
    lost = (had >= settings.min_users) & (has < (1 - release.tolerance) * had)
    reasons = {
        "no value": lost & bool(observed.lists),  # in an experiment, the sample ratio shows it
        "too few": everyone & (columns["loss"] == "too few"),
        "looks beyond": unsettled
        & (p["looks beyond"] < _LOOKS_BEYOND)
        & (p["looks lower"] < _HARMLESS_HELD / looked_at),
        "unsettled": unsettled & (everyone | release.strict),
        "gross loss": unsettled
        & sizeable
        & (p["not gross"] > settings.alpha * observed.look_share),
    }
    return np.select(list(reasons.values()), np.array(list(reasons), object), np.array(None))
