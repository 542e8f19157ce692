"""Each system's scores over all users."""

import numpy as np
import polars as pl

from recaudit.analyses.base import Analysis
from recaudit.evidence.observations import Observations
from recaudit.findings.publishing import PLAIN, Mean
from recaudit.statistics.arrays import Columns, tabulate
from recaudit.statistics.verdicts import means_of


def overall(observed: Observations, _: float) -> pl.DataFrame:
    everyone = observed.cohorts.regrouped(observed.with_everyone.groupings[:1])
    gap, scale = everyone.contrast(observed.measured, denominators=observed.denominators)
    found = means_of(gap.group, scale, observed.setup.audit.min_users)
    columns: Columns = {"users": gap.group.users[0].astype(int)}
    columns |= {name: one[0] for name, one in found.items()}
    if lists := observed.lists:
        seeds = len({replicate.seed for replicate in lists.runs.replicates})
        columns |= {"seeds": np.array(seeds), "seed_sd": lists.seed_spread[0, 0]}
    return tabulate([observed.systems, observed.metrics], columns)


ANALYSIS = Analysis(overall, {"mean": Mean("mean"), "seeds": PLAIN, "seed_sd": Mean("mean")})
