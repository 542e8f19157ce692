"""The audit of outcomes that were measured elsewhere. Files and frames both come this way."""

from dataclasses import replace
from typing import Any

import numpy as np

from recaudit.auditing.evidence import Evidence, Replicate, Run
from recaudit.auditing.whole_audit import Tables, audit
from recaudit.core.roles import Role
from recaudit.core.table_names import DATA
from recaudit.datasets.outcomes import read_outcomes
from recaudit.datasets.settings import OutcomeFile
from recaudit.groups import accounting
from recaudit.groups.membership import UserSources, assign
from recaudit.groups.settings import GroupSettings
from recaudit.metrics.base import Metric
from recaudit.metrics.scoring import UserScores
from recaudit.statistics.settings import AuditSettings

MODEL = "measured"


def audit_outcomes(
    dataset: str,
    table: OutcomeFile,
    frame: Any,
    people: UserSources,
    groups: GroupSettings,
    settings: AuditSettings,
) -> Tables:
    users, rows, book = read_outcomes(table, frame)
    everyone = np.arange(len(users))
    assigned = assign(
        replace(people, beside=table, beside_frame=frame), users, everyone, None, groups
    )
    scores = UserScores(users, {0: {column.name: column.to_numpy() for column in rows}})
    reading = "Measured elsewhere, and given for each user."
    metrics = {
        name: Metric(name, reading, lambda *_: np.empty(0), name not in table.lower_is_better)
        for name in table.measures
    }
    evidence = Evidence(
        dataset,
        users,
        [Replicate(0, None, None)],
        {MODEL: Role()},
        {MODEL: [Run(lambda: scores)]},
        metrics,
        [grouping.only(everyone) for grouping in assigned.groupings],
        settings,
        assigned.traits,
    )
    parts = [accounting.tally(book, assigned.groupings), accounting.remarks(assigned.remarks)]
    return audit(evidence) | {DATA: accounting.completed(parts, dataset, settings.withheld_under)}
