"""Write one dataset's main tables as LaTeX and CSV."""

from pathlib import Path

from recaudit.report import latex
from recaudit.steps._results import read_results, write_files


def run(*, tables: list[Path], folder: Path) -> None:
    write_files(folder, latex.tables(read_results(tables)))
