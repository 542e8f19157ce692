"""Join the datasets' tables into the study's, and print their findings."""

from pathlib import Path
from typing import Any

import polars as pl

from recaudit.api import report_of
from recaudit.core.spreadsheet import INTERNAL, write_table
from recaudit.render import markdown, text
from recaudit.render.findings_json import Stamp, findings_json
from recaudit.workflow.steps._files import write_text
from recaudit.workflow.steps._results import read_results


def run(
    *,
    names: list[str],
    config: dict[str, Any],
    results: list[Path],
    tables: list[Path],
    summary: Path,
    findings: Path,
    digest: Path | None = None,
    release_text: Path | None = None,
    release_markdown: Path | None = None,
) -> None:
    """`names` are those of `tables`."""
    exact = list(map(read_results, results))
    for name, path in zip(names, tables, strict=True):
        parts = [one[name].drop(INTERNAL) for one in exact if name in one.tables]
        write_table(pl.concat(parts, how="diagonal_relaxed"), path)
    study = list(map(report_of, exact))
    write_text(summary, text.summary(study))
    write_text(findings, record := findings_json(study, stamp := Stamp(config)))
    if digest:
        write_text(digest, markdown.digest(study))
        moment = stamp.created.removesuffix("+00:00").replace(":", "-")
        write_text(findings.parent / "history" / moment / findings.name, record)
    if release_text and release_markdown:
        write_text(release_text, text.release(study))
        write_text(release_markdown, markdown.release(study))
