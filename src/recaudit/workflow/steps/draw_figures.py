"""Draw one dataset's figures as SVG, PNG and PDF."""

from pathlib import Path

from recaudit.render.context import Context
from recaudit.render.figures import figures
from recaudit.workflow.steps._files import write_folder
from recaudit.workflow.steps._study import read_study


def run(
    *, contexts: dict[str, Context], tables: list[Path], curves: list[Path], folder: Path
) -> None:
    write_folder(folder, figures(*read_study(tables, contexts, curves)))
