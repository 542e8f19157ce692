"""What an analysis is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import polars as pl

from recaudit.evidence.observations import Observations
from recaudit.findings.finding import Finding
from recaudit.findings.publishing import ColumnTypes
from recaudit.findings.results import Results


@dataclass(frozen=True)
class Analysis:
    """One table, and the findings that are read from it.

    Attributes:
        tabulate: makes the table from the observations and the share of `audit.alpha` that its
            claims may use. It is None for a table that a job of its own makes.
        columns: the type of each column of numbers, which says how finely it may be shared.
        findings: reads the findings from the exact tables.
        title: heads its findings in the outline.
    """

    tabulate: Callable[[Observations, float], pl.DataFrame] | None
    columns: ColumnTypes
    findings: Callable[[Results], Iterable[Finding]] = lambda _: ()
    title: str = ""
