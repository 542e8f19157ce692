"""Tables that set models against each other. `scores` has the axes user, metric, model."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from recaudit.auditing.arrays import Floats, divide, tabulate
from recaudit.auditing.gaps import Columns, group_gaps
from recaudit.auditing.groupings import Grouping, labels
from recaudit.auditing.multiplicity import holm
from recaudit.auditing.paired import gap_change, mean_change
from recaudit.auditing.settings import AuditSettings
from recaudit.group_names import UNKNOWN
from recaudit.metrics import METRICS

METRIC = pl.Series("metric", METRICS)


def model_pairs(
    scores: Floats, models: pl.DataFrame, groupings: Sequence[Grouping], settings: AuditSettings
) -> pl.DataFrame:
    """Each pair of models on each group."""
    parts = [
        mean_change(scores[..., [at]] - scores[..., at + 1 :], groupings, settings.min_users)
        for at in range(len(models))
    ]
    columns = {name: np.concatenate([part[name] for part in parts], axis=2) for name in parts[0]}
    columns |= _decide(columns["p_value"], columns["difference"], ("better", "worse"), settings)
    first, second = np.triu_indices(len(models), 1)
    others = models[second].select(other="model", other_health="health", other_flagged="flagged")
    pairs = models[first].hstack(others)
    table = tabulate(
        [pairs, METRIC, labels(groupings)], {name: column.T for name, column in columns.items()}
    )
    return table.filter(pl.col("group") != UNKNOWN)


def families(
    scores: Floats, models: pl.DataFrame, groupings: Sequence[Grouping], settings: AuditSettings
) -> pl.DataFrame:
    """Is each group's gap further from zero under the GNN models than under CF and MF?"""
    gnn, other = (models["family"].is_in(side).to_numpy() for side in (["GNN"], ["CF", "MF"]))
    # Each user's mean score on either side.
    a, b = (scores @ divide(side, side.sum(), 0) for side in (gnn, other))
    columns: Columns = {}
    for side, values in (("gnn", a), ("other", b)):
        gap, others_mean = group_gaps(values, groupings)
        columns |= {f"{side}_gap": gap, f"{side}_relative_gap": divide(gap, others_mean)}
    columns |= gap_change(a - b, groupings, settings.min_users)
    # |A| > |B| exactly when A - B and A + B have one sign, so both signs must be certain.
    both = gap_change(a + b, groupings, settings.min_users, signed=False)
    columns["p_value"] = np.maximum(columns["p_value"], both["p_value"])
    wider = np.abs(columns["gnn_gap"]) - np.abs(columns["other_gap"])
    columns |= _decide(columns["p_value"], wider, ("larger", "smaller"), settings)

    table = tabulate([METRIC, labels(groupings)], {name: c.T for name, c in columns.items()})
    flagged = (gnn | other) & models["flagged"].to_numpy()
    names = {"gnn_models": gnn, "other_models": other, "flagged_models": flagged}
    return table.filter(
        pl.col("gnn_gap").is_not_null(), bool(gnn.any() & other.any())
    ).with_columns(
        **{name: pl.lit(", ".join(models["model"].filter(rows))) for name, rows in names.items()},
        flagged=bool(flagged.any()),
    )


def _decide(p: Floats, sign: Floats, words: tuple[str, str], settings: AuditSettings) -> Columns:
    """Correct within each metric, and name the outcome."""
    adjusted = np.stack([holm(p[:, metric]) for metric in range(p.shape[1])], axis=1)
    found = adjusted <= settings.alpha
    verdict = np.select(
        [np.isnan(p), found & (sign > 0), found], ["too few", *words], "inconclusive"
    )
    return {"p_adjusted": adjusted, "verdict": verdict}
