"""Tables that set models against each other."""

import numpy as np
import polars as pl

from recaudit.analyses.findings import mean_over_models
from recaudit.auditing.scoreboard import Scoreboard
from recaudit.core.group_names import UNKNOWN
from recaudit.statistics.arrays import Columns, Floats, divide, tabulate
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.multiplicity import holm
from recaudit.statistics.paired import changes, decided

_MOST_ROWS = 2000  # for one metric and k; beyond it, models are set against the best one alone


def comparisons(board: Scoreboard, models: pl.DataFrame) -> pl.DataFrame:
    """Each pair of models on each group."""
    evidence, scores = board.evidence, board.shown
    cohorts, pairs = evidence.with_everyone, np.column_stack(np.triu_indices(len(models), 1))
    if len(pairs) * len(cohorts) > _MOST_ROWS:
        pairs = pairs[
            (pairs == (np.nanmean(scores[:, 0], axis=0) * board.signs[0]).argmax()).any(axis=1)
        ]
    # With one model there is no pair, and the model beside itself gives the table its columns.
    some = scores if len(pairs) else scores[:1]
    within = (
        cohorts if len(pairs) else Cohorts([one.only(np.arange(1)) for one in cohorts.groupings])
    )
    parts = [
        changes(some[..., a] - some[..., b], within, evidence.settings.min_users)[0]
        for a, b in (pairs if len(pairs) else [(0, 0)])
    ]
    columns = {
        name: np.stack([part[name] for part in parts], axis=2)[..., : len(pairs)]
        for name in parts[0]
    }
    columns |= _decide(
        columns["p_value"], columns["difference"] * board.signs[:, None], board, ("better", "worse")
    )
    others = models[pairs[:, 1]].select(
        other="model", other_health="health", other_flagged="flagged"
    )
    table = tabulate([models[pairs[:, 0]].hstack(others), board.metrics, within.labels], columns)
    return table.filter(pl.col("group") != UNKNOWN)


def families(board: Scoreboard, models: pl.DataFrame) -> pl.DataFrame:
    """Is each group's gap further from zero under the GNN models than under CF and MF?"""
    cohorts, min_users, scores = (
        board.evidence.cohorts,
        board.evidence.settings.min_users,
        board.values,
    )
    gnn, other = (models["family"].is_in(side).to_numpy() for side in (["GNN"], ["CF", "MF"]))
    if not (both_sides := bool(gnn.any() and other.any())):  # one user gives the table its columns
        cohorts, scores = Cohorts([one.only(np.arange(1)) for one in cohorts.groupings]), scores[:1]
    a, b = (
        mean_over_models(scores[:, :, side | (not both_sides)])[..., 0] for side in (gnn, other)
    )
    columns: Columns = {}
    for side, values in (("gnn", a), ("other", b)):
        mean, others_mean = cohorts.means(values)
        columns |= {
            f"{side}_gap": mean - others_mean,
            f"{side}_relative_gap": divide(mean - others_mean, np.abs(others_mean)),
        }
    columns |= changes(a - b, cohorts, min_users)[1]
    # |A| > |B| exactly when A - B and A + B have one sign, so both signs must be certain.
    p = np.maximum(
        columns["p_value"], changes(a + b, cohorts, min_users, signed=False)[1]["p_value"]
    )
    wider = np.sign(np.abs(columns["gnn_gap"]) - np.abs(columns["other_gap"]))
    columns, count = columns | {"p_value": p.copy()}, len(board.claims)
    for claim in board.claims:
        for check in claim.checks:
            borne_out = np.where(wider[:, check] == wider[:, claim.column], p[:, check], 1)
            columns["p_value"][:, claim.column] = np.maximum(
                columns["p_value"][:, claim.column], borne_out
            )
    columns = {name: column[:, :count] for name, column in columns.items()}
    columns |= _decide(columns["p_value"], wider[:, :count], board, ("larger", "smaller"))

    table = tabulate([board.metrics, cohorts.labels], columns).filter(
        pl.col("gnn_gap").is_not_null(), both_sides
    )
    if under := board.evidence.settings.withheld_under:  # a gap to very few others describes them
        table = table.filter((pl.col("verdict") != "too few") | (pl.col("users") < under))
    flagged = (gnn | other) & models["flagged"].to_numpy()
    names = {"gnn_models": gnn, "other_models": other, "flagged_models": flagged}
    return table.with_columns(
        **{name: pl.lit(", ".join(models["model"].filter(rows))) for name, rows in names.items()},
        flagged=bool(flagged.any()),
    )


def _decide(p: Floats, gain: Floats, board: Scoreboard, words: tuple[str, str]) -> Columns:
    """Correct within each metric, and name the outcome."""
    adjusted = np.stack([holm(p[:, metric]) for metric in range(p.shape[1])], axis=1)
    return {
        "p_adjusted": adjusted,
        "verdict": decided(adjusted, gain, board.evidence.settings.alpha, words),
    }
