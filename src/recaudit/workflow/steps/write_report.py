"""Write the report page."""

from pathlib import Path

from recaudit.core.files import atomic
from recaudit.render.context import Context
from recaudit.render.page import page
from recaudit.workflow.steps._study import read_study


def run(
    *,
    contexts: dict[str, Context],
    tables: list[Path],
    curves: list[Path],
    records: list[Path],
    report: Path,
) -> None:
    with atomic(report) as scratch:
        scratch.write_text(page(read_study(tables, contexts, curves, records)), encoding="utf-8")
