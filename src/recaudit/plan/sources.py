"""The user's files that a plan reads."""

from pathlib import Path

from recaudit.config.data import EXTRACTED
from recaudit.errors import InputError
from recaudit.plan.compiler import Plan
from recaudit.plan.runs import Import
from recaudit.reading.parts import parts_of
from recaudit.reading.settings import TableFile


def files_of(*tables: TableFile | None) -> list[str]:
    """Each table's parts, or the file that `fetch` will extract."""
    paths = [table.path for table in tables if table]
    return [str(part) for path in paths for part in parts_of(path) or [path]]


def check_files(plan: Plan) -> None:
    """Snakemake would overlook a missing file for as long as something made from it is left."""
    study = plan.study
    named: dict[str, TableFile | None] = {
        f"sources.{name}.{role}": table
        for name in study.datasets
        for role, table in study.tables(name).items()
    }
    for name, run in plan.runs.items():
        if isinstance(run.source, Import):
            named[f"variants.{name}.recommendations"] = run.source.lists
            named[f"variants.{name}.validation"] = run.source.validation
    absent = [
        f"{place}.path: there is no file {'in ' * table.path.is_dir()}{Path.cwd() / table.path}"
        for place, table in named.items()
        if table and not table.path.is_relative_to(EXTRACTED) and not parts_of(table.path)
    ]
    if absent:
        raise InputError("\n".join(absent))
