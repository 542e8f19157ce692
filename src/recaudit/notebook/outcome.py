"""What the functions return: tables that also tell, draw and write their findings."""

from collections import namedtuple
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl

from recaudit.core.files import atomic
from recaudit.core.table_names import AUDITED
from recaudit.errors import InputError
from recaudit.render import release
from recaudit.render.context import Context
from recaudit.render.results import Results, by_dataset
from recaudit.render.summary import summarise

_UNPACKED = AUDITED[: AUDITED.index("health") + 1]  # programs unpack the result into nine names


class Audit(namedtuple("Tables", _UNPACKED)):  # type: ignore[misc]
    """Every table of docs/outputs.md is an attribute, and `tables` holds them all by name."""

    tables: dict[str, pl.DataFrame]
    _dataset: str
    _context: Context

    @classmethod
    def of(cls, dataset: str, tables: dict[str, pl.DataFrame], context: Context) -> Self:
        found = cls(*(tables[name] for name in _UNPACKED))
        vars(found).update(tables, tables=tables, _dataset=dataset, _context=context)
        return found

    @cached_property
    def _results(self) -> Results:
        return by_dataset(self.tables, {self._dataset: self._context})[self._dataset]

    def __repr__(self) -> str:
        return summarise([self._results]).rstrip()

    def _repr_html_(self) -> str:
        from recaudit.render import figures, page

        spec = self._spec("findings", {"metric": self._results.leading})
        return page.first_screen(self._results) + (figures.to_svg(spec) if spec else "")

    def chart(self, name: str = "findings", **choices: Any) -> Any:
        """One of the report's charts, for Altair. Choose by `metric`, `k`, `grouping` or
        `model`."""
        import altair as alt

        if not (spec := self._spec(name, choices)):
            raise InputError(
                f"the chart {name!r} has nothing to show for {choices or 'this audit'}"
            )
        return alt.Chart.from_dict(spec, validate=False)

    def write_report(self, path: str | Path = "report.html") -> Path:
        from recaudit.render.page import page

        with atomic(Path(path)) as scratch:
            scratch.write_text(page([self._results]), encoding="utf-8")
        return Path(path)

    def _spec(self, name: str, choices: dict[str, Any]) -> dict[str, Any] | None:
        from recaudit.render.figures import charts_of, standalone

        charts = charts_of(self._results)
        if name not in charts:
            raise InputError(f"this audit has no chart {name!r}; it has {', '.join(charts)}")
        if choices.get("metric", self._results.primary) not in self._results.metrics:
            raise InputError(f"this audit has the metrics {', '.join(self._results.metrics)}")
        view = charts[name].view(self._results)
        return standalone(charts[name], self._results, view, charts[name].spec(view), choices)


@dataclass(frozen=True, repr=False)
class Check:
    """True if the release passed."""

    audit: Audit
    changes: pl.DataFrame

    @property
    def passed(self) -> bool:
        return release.passed([self.audit._results])

    @property
    def markdown(self) -> str:
        return release.markdown([self.audit._results])

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return release.text([self.audit._results]).rstrip()
