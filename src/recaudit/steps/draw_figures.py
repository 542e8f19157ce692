"""Draw one dataset's figures as SVG, PNG and PDF."""

from pathlib import Path

from recaudit.report.figures import figures
from recaudit.steps._results import read_results, write_files


def run(*, tables: list[Path], curves: list[Path], folder: Path) -> None:
    write_files(folder, figures(read_results(tables, curves)))
