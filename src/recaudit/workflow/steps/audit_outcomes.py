"""Audit one dataset of outcomes that were measured elsewhere."""

from pathlib import Path

from recaudit.api import analyse
from recaudit.core.table_names import DATA
from recaudit.datasets.settings import ItemFile, UserFile
from recaudit.evidence import inputs
from recaudit.evidence.outcomes import OutcomeSources, observe_outcomes
from recaudit.evidence.setup import Setup
from recaudit.groups.membership import UserSources
from recaudit.groups.settings import GroupSettings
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
) -> None:
    observed, data = observe_outcomes(OutcomeSources(setup, groups, UserSources(users), items))
    described = [inputs.of_file(source, content) for source in sources]
    write_results(results, analyse([observed], {DATA: data}, described))
    write(accounting, data)
