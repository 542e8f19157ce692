"""Each gap in the primary metric, as parts that add up to it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from recaudit.analyses import context
from recaudit.analyses.base import Analysis
from recaudit.analyses.explanation import Explainer
from recaudit.analyses.segments import segment_of
from recaudit.core.cause_names import CAUSES
from recaudit.evidence.observations import Observations
from recaudit.findings.publishing import UNSHARED, Mean
from recaudit.groups.groupings import Grouping
from recaudit.groups.traits import members_of
from recaudit.statistics.arrays import Axes, Columns, tabulate
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.segment_search import as_confirming_grouping, confirming_users


def causes(observed: Observations, _: float) -> pl.DataFrame:
    every, segments = list(range(len(observed.systems))), list(_segments(observed))
    if observed.lists:
        tables = [_rows(observed.shared(Explainer).parts(every), observed, observed.cohorts, every)]
        for system, grouping in segments:
            cohorts = observed.cohorts.regrouped([grouping])
            parts = Explainer(observed, cohorts).parts([system])
            tables.append(_rows(parts, observed, cohorts, [system]))
    else:  # one pass over the log serves all
        cohorts = observed.cohorts.regrouped([*observed.groupings, *(one for _, one in segments)])
        tables = [_rows(context.parts(observed, cohorts), observed, cohorts, every)]
    rest_of_a_segment = (pl.col("_kind") == "named") & (pl.col("_columns").list.len() == 0)
    return (
        pl.concat(tables)
        .filter(~rest_of_a_segment)
        .with_columns(metric=pl.lit(observed.metrics[0]))
    )


def _rows(
    columns: Columns, observed: Observations, cohorts: Cohorts, systems: list[int]
) -> pl.DataFrame:
    judged = cohorts.judged(observed.setup.audit.min_users)[:, None] & ~np.isnan(columns["gap"])
    labels = cohorts.labels.with_columns(others=cohorts.other_users)
    names = CAUSES if observed.lists else context.causes_of(observed)
    axes: Axes = [observed.systems[systems], labels, pl.Series("cause", names)]
    return tabulate(axes, columns | {"judged": judged}).filter("judged").drop("judged")


def _segments(observed: Observations) -> Iterator[tuple[int, Grouping]]:
    """Each with its system, among the users who confirmed it, as its other figures are."""
    if "segments" not in observed.tables:
        return
    people = observed.people
    confirming = confirming_users(people, observed.setup.audit.seed)
    for row in observed.tables["segments"].iter_rows(named=True):
        segment = segment_of(row)
        members = members_of(segment, people.traits, len(people))
        yield observed.place_of(row["model"]), as_confirming_grouping(segment, members, confirming)


_PART = Mean("part", ("users", "others"))
ANALYSIS = Analysis(causes, {"part": _PART, "gap": UNSHARED, "share": UNSHARED})
