"""Each gap in the primary metric, as parts that add up to it."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from recaudit.analyses.base import Analysis
from recaudit.analyses.explanation import Explainer
from recaudit.analyses.segments import segment_of
from recaudit.core.cause_names import CAUSES
from recaudit.evidence.observations import Observations
from recaudit.findings.publishing import UNSHARED, Mean
from recaudit.groups.traits import members_of
from recaudit.statistics.arrays import Axes, tabulate
from recaudit.statistics.segment_search import as_confirming_grouping, confirming_users


def causes(observed: Observations, _: float) -> pl.DataFrame:
    every = list(range(len(observed.systems)))
    table = pl.concat([_rows(observed.shared(Explainer), every), *_of_segments(observed)])
    return table.with_columns(metric=pl.lit(observed.metrics[0]))


def _rows(explainer: Explainer, systems: Sequence[int]) -> pl.DataFrame:
    observed, cohorts = explainer.observed, explainer.cohorts
    columns = explainer.parts(systems)
    judged = cohorts.judged(observed.setup.audit.min_users)[:, None] & ~np.isnan(columns["gap"])
    labels = cohorts.labels.with_columns(others=cohorts.other_users)
    axes: Axes = [observed.systems[list(systems)], labels, pl.Series("cause", CAUSES)]
    return tabulate(axes, columns | {"judged": judged}).filter("judged").drop("judged")


def _of_segments(observed: Observations) -> Iterator[pl.DataFrame]:
    """From the users who confirmed each, as its other figures are."""
    if "segments" not in observed.tables:
        return
    people = observed.people
    confirming = confirming_users(people, observed.setup.audit.seed)
    for row in observed.tables["segments"].iter_rows(named=True):
        segment = segment_of(row)
        members = members_of(segment, people.traits, len(people))
        grouping = as_confirming_grouping(segment, members, confirming)
        explainer = Explainer(observed, observed.cohorts.regrouped([grouping]))
        yield _rows(explainer, [observed.place_of(row["model"])]).filter(_kind="segment")


_PART = Mean("part", ("users", "others"))
ANALYSIS = Analysis(causes, {"part": _PART, "gap": UNSHARED, "share": UNSHARED})
