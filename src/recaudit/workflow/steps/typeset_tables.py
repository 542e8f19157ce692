"""Write one dataset's main tables, or the one that spans the datasets, as LaTeX and CSV."""

from pathlib import Path

from recaudit.render import latex
from recaudit.render.context import Context
from recaudit.workflow.steps._files import write_folder
from recaudit.workflow.steps._study import read_study


def run(
    *,
    contexts: dict[str, Context],
    tables: list[Path],
    folder: Path | None = None,
    across: Path | None = None,
) -> None:
    study = read_study(tables, contexts)
    if folder:
        write_folder(folder, latex.tables(*study))
    if across:
        write_folder(
            across.parent, latex.files(latex.across([one for one in study if one.has_lists]), "all")
        )
