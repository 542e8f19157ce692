"""Join the datasets' tables into the study's, and put their findings into words."""

from pathlib import Path

import polars as pl

from recaudit.core.files import atomic
from recaudit.core.spreadsheet import write_table
from recaudit.render import release as verdicts
from recaudit.render.context import Context
from recaudit.render.summary import summarise
from recaudit.workflow.steps._files import read
from recaudit.workflow.steps._study import read_study


def run(
    *,
    contexts: dict[str, Context],
    parts: list[Path],
    data: Path,
    tables: list[Path],
    summary: Path,
    release: list[Path],
) -> None:
    for path in tables:
        write_table(
            pl.concat(
                [read(part) for part in parts if part.name == path.name], how="vertical_relaxed"
            ),
            path,
        )
    study = read_study([*tables, data], contexts)
    checked = [results for results in study if results.has("changes")]
    for path, text in zip(
        [summary, *release],
        [summarise(study), verdicts.text(checked), verdicts.markdown(checked)],
        strict=False,
    ):
        with atomic(path) as scratch:
            scratch.write_text(text, encoding="utf-8")
