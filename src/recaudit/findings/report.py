"""All that may be shared of one dataset's audit. Renderers get nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from recaudit.core.table_names import DATA
from recaudit.findings.advice import step_for
from recaudit.findings.causes import causes_of
from recaudit.findings.finding import Finding
from recaudit.findings.outline import GAPS, Outline, outline
from recaudit.findings.release import Decision
from recaudit.findings.results import Results, Tables
from recaudit.findings.wording import CONTROL_CHARACTERS
from recaudit.groups.groupings import IS_EVERYONE

GROUP_KEY = ["grouping", "group", "_kind"]


@dataclass(frozen=True)
class Report(Tables):
    """Its tables are rounded for sharing. Its findings are exact, and round as they are printed."""

    findings: Sequence[Finding]
    outline: Outline
    best: str
    ranks: pl.DataFrame  # each group's `rank` by how much it matters

    @classmethod
    def of(cls, results: Results, found: Sequence[Finding], titles: Mapping[str, str]) -> Self:
        findings = [_advised(results, one, found) for one in found]
        tables = {name: _printable(_published(results, name)) for name in results.tables}
        told = outline(results, findings, titles)
        ranks = _printable(_ranks(results))
        return cls(results.setup, results.scope, tables, findings, told, results.best, ranks)

    @property
    def decision(self) -> Decision | None:
        return self.outline.ruling.decision if self.outline.ruling else None

    @property
    def is_alarming(self) -> bool:
        """Has a gap opened or widened?"""
        return bool(self.outline.news and self.outline.news.is_alarming)

    @property
    def is_rounded(self) -> bool:
        return bool(self.setup.audit.withheld_under)


def _advised(results: Results, finding: Finding, every: Sequence[Finding]) -> Finding:
    if finding.analysis not in GAPS or finding.verdict != "worse":
        return finding
    facts = results.metrics[finding.metric]
    if facts["accuracy"] and not facts["_leads"] and finding.analysis != "segments":
        return finding  # the leading metric's finding speaks for it
    finding = replace(finding, causes=causes_of(results, finding))
    return replace(finding, step=step_for(results, finding, every))


def _published(results: Results, name: str) -> pl.DataFrame:
    table, least = results.with_steps(name), results.policy.min_users
    if name == DATA and least:  # that a row is there would itself tell of those few users
        table = table.filter(
            IS_EVERYONE | ((pl.col("users") >= least) & (pl.col("stage") != "pooled"))
        )
    return results.policy.published(table, results.types[name])


def _printable(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col(pl.String).str.replace_all(CONTROL_CHARACTERS, " "))


def _ranks(results: Results) -> pl.DataFrame:
    """Harms first, then the nearest to one."""
    sign = 1 if results.metrics[results.leading]["higher_is_better"] else -1
    behind = (pl.col("metric") == results.leading) & (sign * pl.col("gap") < 0)
    by_group = (
        results.at_k("findings")
        .group_by(GROUP_KEY, maintain_order=True)
        .agg(
            worse=(pl.col("verdict") == "worse").any(),
            p=pl.col("p_value").filter(behind).min(),
            size=pl.col("users").max(),
        )
    )
    ordered = by_group.sort(
        ~pl.col("worse"), "p", -pl.col("size"), nulls_last=True, maintain_order=True
    )
    return ordered.select(GROUP_KEY).with_row_index("rank")
