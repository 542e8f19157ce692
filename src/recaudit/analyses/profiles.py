"""Who is in the data."""

import numpy as np
import polars as pl

from recaudit.analyses.base import Analysis
from recaudit.evidence.observations import Observations
from recaudit.findings.publishing import UNSHARED, Summary
from recaudit.statistics.arrays import tabulate

_QUARTILES = {"profile_q1": 0.25, "profile_median": 0.5, "profile_q3": 0.75}


def profiles(observed: Observations, _: float) -> pl.DataFrame:
    cohorts = observed.with_everyone
    if not observed.lists:
        return cohorts.labels
    runs = observed.lists.runs
    quartiles = pl.concat(
        pl.DataFrame({"code": one.codes, "size": runs.profile_size})
        .group_by("code")
        .agg(**{name: pl.col("size").quantile(at, "linear") for name, at in _QUARTILES.items()})
        .sort("code")
        for one in cohorts.groupings
    )
    facts = np.column_stack([runs.profile_size, runs.mainstreamness, runs.held_out])
    mean, mainstreamness, held_out = cohorts.means(facts)[0].T
    history = {"profile_mean": mean} | {name: quartiles[name].to_numpy() for name in _QUARTILES}
    history["mainstreamness"] = mainstreamness
    columns = {name: np.where(runs.has_history, one, np.nan) for name, one in history.items()}
    return tabulate([cohorts.labels], columns | {"held_out": held_out})


ANALYSIS = Analysis(
    profiles,
    dict.fromkeys([*_QUARTILES, "mainstreamness", "held_out"], Summary())
    | {"profile_mean": UNSHARED},  # one very busy user would show in it
)
