"""Is each group's gap further from zero under the GNN models than under CF and MF?"""

import numpy as np
import polars as pl

from recaudit.analyses.base import Analysis
from recaudit.analyses.verdicts import claims_of, mean_over_systems
from recaudit.evidence.observations import Observations
from recaudit.findings.publishing import P_VALUE, UNSHARED, Mean
from recaudit.statistics.arrays import Columns, divide, tabulate
from recaudit.statistics.paired import changes, decided_within_metrics


def families(observed: Observations, _: float) -> pl.DataFrame:
    """Remedies are left out, and so are models that trained badly, unless a side has no other."""
    cohorts, systems, settings = observed.cohorts, observed.systems, observed.setup.audit
    original = np.array([not role.remedy for role in observed.setup.roles.values()])
    flagged, sides = systems["flagged"].to_numpy(), {}
    for side, names in {"gnn": ["GNN"], "other": ["CF", "MF"]}.items():
        members = systems["family"].is_in(names).to_numpy() & original
        sides[side] = members & ~flagged if (members & ~flagged).any() else members
    a, b = (mean_over_systems(observed.values[:, :, side])[..., 0] for side in sides.values())
    columns: Columns = {}
    for side, values in (("gnn", a), ("other", b)):
        mean, others_mean = cohorts.means(values)
        columns[f"{side}_gap"] = mean - others_mean
        columns[f"{side}_relative_gap"] = divide(mean - others_mean, np.abs(others_mean))
    columns |= changes(a - b, cohorts, settings.min_users)[1]
    # |A| > |B| exactly when A - B and A + B have one sign, so both signs must be certain.
    together = changes(a + b, cohorts, settings.min_users, signed=False)[1]
    p = np.maximum(columns["p_value"], together["p_value"])
    wider = np.sign(np.abs(columns["gnn_gap"]) - np.abs(columns["other_gap"]))
    columns["p_value"] = checked = p.copy()
    for claim in claims_of(observed):
        for check in claim.checks:
            borne_out = np.where(wider[:, check] == wider[:, claim.column], p[:, check], 1)
            checked[:, claim.column] = np.maximum(checked[:, claim.column], borne_out)
    count = len(observed.measures)
    columns = {name: column[:, :count] for name, column in columns.items()}
    columns |= decided_within_metrics(
        columns["p_value"], wider[:, :count], settings.alpha, ("larger", "smaller")
    )
    labels = cohorts.labels.with_columns(others=cohorts.other_users)
    table = tabulate([observed.metrics, labels], columns).filter(pl.col("gnn_gap").is_not_null())
    used = {f"{side}_models": members for side, members in sides.items()}
    used["flagged_models"] = (sides["gnn"] | sides["other"]) & flagged
    return table.with_columns(
        **{name: pl.lit(", ".join(systems["model"].filter(rows))) for name, rows in used.items()},
        flagged=bool(used["flagged_models"].any()),
    )


ANALYSIS = Analysis(
    families,
    dict.fromkeys(["gnn_gap", "other_gap", "difference"], Mean("difference", ("users", "others")))
    | dict.fromkeys(["gnn_relative_gap", "other_relative_gap"], UNSHARED)
    | dict.fromkeys(["p_value", "p_adjusted"], P_VALUE),
)
