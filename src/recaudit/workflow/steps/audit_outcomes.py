"""Audit one dataset of outcomes that were measured elsewhere."""

from pathlib import Path

from recaudit.auditing.measured import audit_outcomes
from recaudit.core.table_names import DATA
from recaudit.datasets.settings import OutcomeFile, UserFile
from recaudit.groups.membership import UserSources
from recaudit.groups.settings import GroupSettings
from recaudit.statistics.settings import AuditSettings
from recaudit.workflow.steps._files import write, write_tables


def run(
    *,
    dataset: str,
    table: OutcomeFile,
    users: UserFile | None,
    groups: GroupSettings,
    settings: AuditSettings,
    tables: list[Path],
    accounting: Path,
) -> None:
    found = audit_outcomes(dataset, table, None, UserSources(users), groups, settings)
    write_tables(tables, found)
    write(accounting, found[DATA])
