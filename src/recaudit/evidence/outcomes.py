"""From outcomes that were measured elsewhere to observations."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from recaudit.datasets.outcomes import read_outcomes
from recaudit.datasets.settings import OutcomeFile
from recaudit.evidence.observations import MEASURED, Measure, Observations
from recaudit.evidence.setup import Setup
from recaudit.groups import accounting
from recaudit.groups.membership import UserSources, assign
from recaudit.groups.settings import GroupSettings


def observe_outcomes(
    setup: Setup, table: OutcomeFile, frame: Any, sources: UserSources, groups: GroupSettings
) -> tuple[Observations, pl.DataFrame]:
    """With the table `data`."""
    users, rows, book = read_outcomes(table, frame)
    everyone = np.arange(len(users))
    sources = replace(sources, beside=table, beside_frame=frame)
    assigned = assign(sources, users, everyone, None, groups)
    measures = {
        name: Measure(
            name,
            "Measured elsewhere, and given for each user.",
            "observed",
            name not in table.lower_is_better,
            leads=True,
            weight=None if at else 0.6,
        )
        for at, name in enumerate(table.measures)
    }
    observed = Observations(
        setup,
        assigned.people.only(everyone),
        MEASURED,
        measures,
        list(measures),
        rows.to_numpy()[:, :, None],
    )
    parts = [
        accounting.tally(book, assigned.people.groupings),
        accounting.remarks(assigned.remarks),
    ]
    return observed, accounting.completed(parts, setup.dataset, setup.audit.withheld_under)
