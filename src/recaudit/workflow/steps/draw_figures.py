"""Draw one dataset's figures as SVG, PNG and PDF."""

from pathlib import Path

from recaudit.render.figures import figures
from recaudit.workflow.steps._files import write_folder
from recaudit.workflow.steps._results import read_reports


def run(*, results: Path, folder: Path) -> None:
    write_folder(folder, figures(*read_reports([results])))
