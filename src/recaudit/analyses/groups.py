"""Each group's gap under each system."""

import numpy as np
import polars as pl

from recaudit.analyses import verdicts
from recaudit.analyses.base import Analysis
from recaudit.analyses.explanation import Explainer
from recaudit.evidence.observations import Observations
from recaudit.findings.publishing import Mean
from recaudit.statistics.arrays import Columns, tabulate


def groups(observed: Observations, _: float) -> pl.DataFrame:
    """A lone subject's rows are those of `findings`, so that the two tables cannot disagree."""
    systems, labels = observed.systems, observed.cohorts.labels.drop("users")
    found = observed.tables["findings"].filter(pl.col("metric").is_in(list(observed.measures)))
    found = found.select("users", "others", *verdicts.columns_in(found), "verdict")
    if len(systems) > 1:
        each = tabulate(
            [systems, observed.metrics, labels], observed.shared(verdicts.of_each_system)
        )
        parts = each.select(found.columns).iter_slices(found.height)
        found = pl.concat(
            found if [at] == observed.subjects else one for at, one in enumerate(parts)
        )
    table = tabulate([systems, observed.metrics, labels], _of_lists(observed)).hstack(found)
    return table.with_columns(
        pl.when(pl.col("p_value").is_not_null()).then(pl.col("^adjusted_gap.*$"))
    )


def _of_lists(observed: Observations) -> Columns:
    if not observed.lists:
        return {}
    adjusted = np.full((3, len(observed.cohorts), *observed.measured.shape[1:]), np.nan)
    if observed.lists.runs.has_history:
        adjusted = observed.shared(Explainer).adjusted()
    names = ("adjusted_gap", "adjusted_gap_low", "adjusted_gap_high")
    return {
        "gap_seed_sd": observed.lists.seed_spread[1, 1:],
        **dict(zip(names, adjusted, strict=True)),
    }


ANALYSIS = Analysis(
    groups,
    {
        **verdicts.COLUMNS,
        "gap_seed_sd": verdicts.GAP,
        "adjusted_gap": Mean("adjusted_gap", ("users", "others")),
    },
)
