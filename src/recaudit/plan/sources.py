"""The user's files that a plan reads."""

from pathlib import Path

from recaudit.config.data import EXTRACTED
from recaudit.core.files import atomic
from recaudit.core.fingerprint import STATE, short_hash
from recaudit.errors import InputError
from recaudit.plan.compiler import Plan
from recaudit.plan.runs import Import
from recaudit.reading.parts import parts_of
from recaudit.reading.settings import TableFile


def files_of(*tables: TableFile | None) -> list[str]:
    """As a rule's inputs: each table's parts, or the file that `fetch` will extract."""
    paths = [table.path for table in tables if table]
    return [str(_without_braces(part)) for path in paths for part in parts_of(path) or [path]]


def _without_braces(file: Path) -> Path:
    """Snakemake takes `{a}` for a wildcard and has no escape, so it is given a link to watch."""
    if "{" not in str(file):
        return file
    link = STATE / "inputs" / short_hash(bytes(file))
    if link.resolve() != file.resolve():
        with atomic(link) as scratch:
            scratch.symlink_to(file.absolute())
    return link


def users_files(plan: Plan) -> dict[str, Path]:
    """Each file, folder or pattern that the user supplies, by its key in the config."""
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
    return {
        f"{place}.path": table.path
        for place, table in named.items()
        if table and not table.path.is_relative_to(EXTRACTED)
    }


def check_files(plan: Plan) -> None:
    """Snakemake would overlook a missing file for as long as something made from it is left."""
    absent = []
    for place, path in users_files(plan).items():
        if not parts_of(path):
            what = "no file in" if path.is_dir() else "no file"
            absent.append(f"{place}: there is {what} {Path.cwd() / path}")
    if absent:
        raise InputError("\n".join(absent))
