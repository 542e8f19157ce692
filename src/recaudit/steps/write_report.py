"""Write the report page."""

from pathlib import Path
from typing import Any

from recaudit.auditing.settings import AuditSettings
from recaudit.files import atomic
from recaudit.report.methods import Protocol
from recaudit.report.page import page
from recaudit.runs import read_record
from recaudit.steps._results import read_results, run_of


def run(
    *,
    tables: list[Path],
    curves: list[Path],
    records: list[Path],
    protocols: dict[str, Protocol],
    audit: AuditSettings,
    report: Path,
) -> None:
    runs: dict[str, dict[str, list[dict[str, Any]]]] = {}
    for path in records:
        dataset, model, _ = run_of(path)
        runs.setdefault(dataset, {}).setdefault(model, []).append(read_record(path))
    with atomic(report) as scratch:
        text = page(read_results(tables, curves), runs, protocols, audit)
        scratch.write_text(text, encoding="utf-8")
