"""One dataset's exact results in one file, which only the workflow reads."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl
from pydantic import TypeAdapter

from recaudit.api import report_of, results_of
from recaudit.core.files import atomic
from recaudit.evidence.scope import Scope
from recaudit.evidence.setup import Setup
from recaudit.findings.report import Report
from recaudit.findings.results import Results

_FACTS = TypeAdapter(tuple[Setup, Scope])


def write_results(path: Path, results: Results) -> None:
    """As one row, in which each table is a list of records."""
    tables = [table.to_struct(name).implode() for name, table in results.tables.items()]
    facts = _FACTS.dump_json((results.setup, results.scope)).decode()
    with atomic(path) as scratch:
        pl.DataFrame(tables).with_columns(_facts=pl.lit(facts)).write_ipc(
            scratch, compression="zstd"
        )


def read_results(path: Path) -> Results:
    row = pl.scan_ipc(path, glob=False).collect()
    tables = {column.name: column[0].struct.unnest() for column in row.drop("_facts")}
    return results_of(*_FACTS.validate_json(row["_facts"][0]), tables)


def read_reports(paths: Iterable[Path]) -> list[Report]:
    return [report_of(read_results(path)) for path in paths]
