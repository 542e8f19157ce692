"""What was measured, and what was skipped."""

import polars as pl

from recaudit.analyses.base import Analysis
from recaudit.evidence.observations import Observations
from recaudit.findings.publishing import grain
from recaudit.statistics.cohorts import linearised

_SCHEMA = pl.Schema(
    dict.fromkeys(["metric", "label", "reading", "basis"], pl.String())
    | dict.fromkeys(["higher_is_better", "accuracy"], pl.Boolean())
    | {
        "skipped": pl.String(),
        "_leads": pl.Boolean(),
        "_at_k": pl.Boolean(),
        "_grain": pl.Float64(),
    }
)


def metrics(observed: Observations, _: float) -> pl.DataFrame:
    rows: list[dict] = [
        {
            "metric": name,
            "label": measure.label,
            "reading": measure.reading,
            "basis": measure.basis,
            "higher_is_better": measure.higher_is_better,
            "accuracy": measure.accuracy,
            "_leads": measure.leads,
            "_at_k": measure.at_k,
            "_grain": _grain(observed, at),
        }
        for at, (name, measure) in enumerate(observed.measures.items())
    ]
    skipped = observed.lists.runs.skipped_metrics if observed.lists else {}
    rows += [{"metric": name, "skipped": f"no {need}"} for name, need in skipped.items()]
    return pl.DataFrame(rows, _SCHEMA)


def _grain(observed: Observations, column: int) -> float:
    if not (min_users := observed.setup.audit.withheld_under):
        return 0.0
    observed = observed.experiment or observed
    bottom = observed.denominators.get(column)
    return max(grain(linearised(one, bottom), min_users) for one in observed.values[:, column].T)


ANALYSIS = Analysis(metrics, {})
