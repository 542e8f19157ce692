"""Audit one dataset of outcomes that were measured elsewhere."""

from pathlib import Path

import polars as pl

from recaudit.analyses.monitoring import monitored_outcomes
from recaudit.api import analyse
from recaudit.core.fingerprint import release_digest
from recaudit.core.table_names import DATA
from recaudit.datasets.settings import ItemFile, UserFile
from recaudit.evidence import inputs
from recaudit.evidence.outcomes import OutcomeSources, observe_outcomes
from recaudit.evidence.setup import Setup
from recaudit.evidence.shelf import FolderShelf
from recaudit.groups.membership import UserSources
from recaudit.groups.settings import GroupSettings
from recaudit.reading.parts import DataFile, data_files
from recaudit.workflow.receipts import content
from recaudit.workflow.steps._files import write
from recaudit.workflow.steps._results import write_results


def run(
    *,
    setup: Setup,
    items: ItemFile | None,
    users: UserFile | None,
    groups: GroupSettings,
    sources: list[inputs.Counted],
    results: Path,
    accounting: Path,
    periods: Path | None = None,
) -> None:
    outcomes = OutcomeSources(setup, groups, UserSources(users), items)
    rows = None  # of the log, if they are known without reading all of it
    if periods:
        shelf = FolderShelf(periods)
        parts = {str(one.path): _checksum(one) for one in data_files(outcomes.table.path)}
        observed, data = monitored_outcomes(outcomes, shelf, parts, release_digest())
        rows = sum(part.get("rows", 0) for part in shelf.index["parts"].values())
    else:
        observed, data = observe_outcomes(outcomes)
    described = [inputs.of_file(sources[0], content, rows)]
    described += [inputs.of_file(source, content) for source in sources[1:]]
    write_results(results, analyse([observed], {DATA: data}, described))
    write(accounting, data)


def _checksum(file: DataFile) -> str | None:
    """A commit to a Delta table can delete rows from a file without touching it."""
    deleted = file.table.kept_rows(file.path) if file.table else None
    return f"{content(str(file.path))}{'' if deleted is None else pl.Series(deleted).sum()}"
