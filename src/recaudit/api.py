"""From observations to tables, and from those to a report. Jobs and notebooks both come this
way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from recaudit.analyses import registry
from recaudit.core.record import Record
from recaudit.core.run_files import EPOCHS
from recaudit.core.table_names import DATA, TRAINING
from recaudit.evidence.observations import Observations
from recaudit.evidence.scope import Input, Scope, scope_of
from recaudit.evidence.setup import Setup
from recaudit.findings.publishing import PLAIN, ROWS, ColumnTypes, withheld
from recaudit.findings.report import Report
from recaudit.findings.results import Results

_FIRST = (
    "dataset",
    "model",
    "other",
    "plain",
    "method",
    "strength",
    "metric",
    "k",
    "grouping",
    "group",
    "period",
)
_LAST = ("family", "health", "flagged", "other_health", "other_flagged")
_OF_NO_ANALYSIS: Mapping[str, ColumnTypes] = {
    DATA: {"rows": ROWS},
    TRAINING: dict.fromkeys([*EPOCHS.names, "run"], PLAIN),
}


def analyse(
    observations: Iterable[Observations],
    given: Mapping[str, pl.DataFrame],
    inputs: Sequence[Input] = (),
    records: Mapping[str, list[Record]] | None = None,
) -> Results:
    """Run every analysis that applies. `observations` come one for each k, and `given` holds the
    tables that were made elsewhere, `data` among them."""
    parts: dict[str, list[pl.DataFrame]] = {}
    scope = None
    for observed in observations:
        setup = observed.setup
        for name in registry.tables_of(setup):
            entry, analysis = registry.ANALYSES[name], registry.load(name)
            if scope and not entry.every_k:
                continue
            table = given.get(name)
            if analysis.tabulate:
                share = registry.share_of_alpha(name, setup) * observed.look_share
                table = analysis.tabulate(observed, share)
            assert table is not None
            observed.tables[name] = table
            table = withheld(table, analysis.columns, setup.audit.withheld_under)
            parts.setdefault(name, []).append(_arranged(name, table, observed, first_k=not scope))
        scope = scope or scope_of(observed, given[DATA])
    assert scope
    tables = {**given, **{name: pl.concat(own) for name, own in parts.items()}}
    return results_of(
        setup, replace(scope, inputs=list(inputs), records=dict(records or {})), tables
    )


def _arranged(
    name: str, table: pl.DataFrame, observed: Observations, first_k: bool
) -> pl.DataFrame:
    table = table.with_columns(dataset=pl.lit(observed.setup.dataset))
    if registry.ANALYSES[name].every_k or (
        "metric" in table.columns and "label" not in table.columns
    ):
        table = table.with_columns(k=pl.lit(observed.k, pl.Int64))
    if name in ("findings", "groups"):
        table = table.with_columns(primary=(pl.col("metric") == observed.metrics[0]) & first_k)
    leading = [*_FIRST, "position", "users"] if "group" in table.columns else _FIRST
    first, last = ([one for one in names if one in table.columns] for names in (leading, _LAST))
    return table.select(*first, pl.exclude(*first, *last), *last)


def results_of(setup: Setup, scope: Scope, tables: Mapping[str, pl.DataFrame]) -> Results:
    types = {name: registry.load(name).columns for name in registry.tables_of(setup)}
    return Results(setup, scope, tables, {**_OF_NO_ANALYSIS, **types})


def report_of(results: Results) -> Report:
    analyses = {name: registry.load(name) for name in registry.tables_of(results.setup)}
    found = [one for analysis in analyses.values() for one in analysis.findings(results)]
    titles = {name: analysis.title for name, analysis in analyses.items() if analysis.title}
    return Report.of(results, found, titles)
