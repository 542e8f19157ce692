"""Write one dataset's main tables, or the one that spans the datasets, as LaTeX and CSV."""

from pathlib import Path

from recaudit.render import latex
from recaudit.workflow.steps._files import write_folder
from recaudit.workflow.steps._results import read_reports


def run(*, results: list[Path], folder: Path | None = None, across: Path | None = None) -> None:
    study = read_reports(results)
    if folder:
        write_folder(folder, latex.tables(*study))
    if across:
        write_folder(across.parent, latex.files(latex.across(study), "all"))
