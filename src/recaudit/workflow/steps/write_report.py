"""Write the report page."""

from pathlib import Path

from recaudit.render.findings_json import Stamp
from recaudit.render.page import page
from recaudit.workflow.steps._files import write_text
from recaudit.workflow.steps._results import read_reports


def run(*, results: list[Path], findings: Path, report: Path) -> None:
    write_text(report, page(read_reports(results), Stamp.read(findings)))
