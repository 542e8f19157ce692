"""What the functions return: tables that also tell, draw and write their findings."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from recaudit.analyses.registry import ANALYSES
from recaudit.api import report_of
from recaudit.core.files import atomic
from recaudit.core.spreadsheet import INTERNAL
from recaudit.errors import InputError
from recaudit.findings.release import Decision
from recaudit.findings.report import Report
from recaudit.findings.results import Results
from recaudit.render import markdown, text
from recaudit.render.findings_json import Stamp, findings_json


class Audit:
    """Every table of docs/outputs.md that applies is an attribute, and `tables` holds them all."""

    def __init__(self, results: Results, arguments: dict[str, Any]) -> None:
        self._results, self._stamp = results, Stamp(arguments)
        self.tables = {name: table.drop(INTERNAL) for name, table in results.tables.items()}
        vars(self).update(self.tables)

    def __getattr__(self, name: str) -> pl.DataFrame:
        if name in ANALYSES:
            needs = " and ".join(ANALYSES[name].needs)
            raise AttributeError(f"this audit has no table {name!r}, which needs {needs}")
        raise AttributeError(name)

    @cached_property
    def _report(self) -> Report:
        return report_of(self._results)

    @property
    def decision(self) -> Decision | None:
        """Of the `release`, if there is one."""
        return self._report.decision

    @property
    def passed(self) -> bool:
        return self.decision == "passed"

    @property
    def markdown(self) -> str:
        """The release's decision and its table."""
        return markdown.release([self._report])

    @property
    def digest(self) -> str:
        """With `period`, what changed in the latest one."""
        return markdown.digest([self._report])

    def __bool__(self) -> bool:
        """False if there is a `release` and it did not pass."""
        return self.decision in (None, "passed")

    def __repr__(self) -> str:
        return text.summary([self._report]).rstrip()

    def _repr_html_(self) -> str:
        from recaudit.render import figures, page

        spec = self._spec("findings", {"metric": self._report.leading})
        return page.first_screen(self._report) + (figures.to_svg(spec) if spec else "")

    def chart(self, name: str = "findings", **choices: Any) -> Any:
        """One of the report's charts, for Altair. Choose by `metric`, `k`, `grouping` or
        `model`."""
        from recaudit.render.figures import for_altair

        if not (spec := self._spec(name, choices)):
            raise InputError(
                f"the chart {name!r} has nothing to show for {choices or 'this audit'}"
            )
        return for_altair(spec)

    def write_report(self, path: str | Path = "report.html") -> Path:
        from recaudit.render.page import page

        return _written(Path(path), page([self._report], self._stamp))

    def write_findings(self, path: str | Path = "findings.json") -> Path:
        return _written(Path(path), findings_json([self._report], self._stamp))

    def _spec(self, name: str, choices: dict[str, Any]) -> dict[str, Any] | None:
        from recaudit.render.figures import charts_of, standalone

        report, charts = self._report, charts_of(self._report)
        if name not in charts:
            raise InputError(f"this audit has no chart {name!r}; it has {', '.join(charts)}")
        if choices.get("metric", report.primary) not in report.metrics:
            raise InputError(f"this audit has the metrics {', '.join(report.metrics)}")
        view = charts[name].view(report)
        return standalone(charts[name], report, view, charts[name].spec(view), choices)


def _written(path: Path, content: str) -> Path:
    with atomic(path) as scratch:
        scratch.write_text(content, encoding="utf-8")
    return path


@dataclass(frozen=True, repr=False)
class Check:
    """True if the release passed."""

    audit: Audit

    @property
    def changes(self) -> pl.DataFrame:
        return self.audit.changes

    @property
    def decision(self) -> Decision | None:
        return self.audit.decision

    @property
    def passed(self) -> bool:
        return self.audit.passed

    @property
    def markdown(self) -> str:
        return self.audit.markdown

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return text.release([self.audit._report]).rstrip()
