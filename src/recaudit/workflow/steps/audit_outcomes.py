"""Audit one dataset of outcomes that were measured elsewhere."""

from pathlib import Path

from recaudit.auditing.measured import audit_outcomes
from recaudit.auditing.settings import AuditSettings
from recaudit.core.table_names import DATA
from recaudit.datasets.assigning import UserSources
from recaudit.datasets.group_settings import GroupSettings
from recaudit.datasets.settings import OutcomeFile, UserFile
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
