"""The report: one HTML file that holds its own data, styles and scripts."""

from collections.abc import Mapping
from typing import Any

import jinja2
import polars as pl
import vl_convert

from recaudit.auditing.settings import AuditSettings
from recaudit.report import exclusions, methods, wording
from recaudit.report.charts import accuracy, gaps, mitigation, notions, population
from recaudit.report.charts.chart import Chart
from recaudit.report.findings import KINDS, Findings
from recaudit.report.results import MARK_NOTE, METRICS, Results, distinct
from recaudit.report.views import VIEWS

# Each is templates/sections/NAME.html, and shows its charts with the macro `figure`.
SECTIONS = {
    "gaps": "Gaps",
    "accuracy": "Accuracy and disparity",
    "population": "Who is in the data",
    "notions": "Other notions of fairness",
    "mitigation": "Mitigations",
    "training": "Training",
    "method": "Method and provenance",
}
CHARTS = (
    gaps.OVERVIEW,
    gaps.VERDICTS,
    gaps.GAPS,
    gaps.MEANS,
    accuracy.TRADEOFF,
    accuracy.OVERALL,
    population.SIZES,
    population.PROFILES,
    notions.NOTIONS,
    notions.POPULARITY,
    mitigation.TRADEOFF,
    accuracy.TRAINING,
)


def page(
    results: Results,
    records: Mapping[str, methods.Records],
    protocols: Mapping[str, methods.Protocol],
    audit: AuditSettings,
    libraries: str | None = None,
) -> str:
    """Render the report. `records` and `protocols` are by dataset.

    `libraries` is Vega's script, which takes seconds to build: pass it when making many pages.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("recaudit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {"charts": {chart.name: chart for chart in CHARTS}, "mark": MARK_NOTE}
    datasets = {name: results.of(name) for name in results.datasets}
    return environment.get_template("report.html").render(
        audit=audit,
        datasets=datasets,
        exclusions=exclusions,
        findings={name: Findings(part, audit) for name, part in datasets.items()},
        kinds=KINDS,
        lengths=distinct(results["overall"]["k"]),
        libraries=libraries or vl_convert.javascript_bundle(),  # type: ignore[call-arg]
        methods=methods,
        metrics=METRICS,
        payload=_payload(results, datasets),
        protocols=protocols,
        records=records,
        results=results,
        sections={name: title for name, title in SECTIONS.items() if results.covers(name)},
        wording=wording,
    )


def _payload(results: Results, datasets: Mapping[str, Results]) -> dict[str, Any]:
    views = {name: build(results) for name, build in VIEWS.items() if results.covers(name)}
    charts = {
        chart.name: _describe(chart, views[chart.view]) for chart in CHARTS if chart.view in views
    }
    return {
        "charts": charts,
        "groupings": [(name, part.groupings) for name, part in datasets.items()],
        "metrics": METRICS,
        "views": {name: _columns(view) for name, view in views.items()},
    }


def _describe(chart: Chart, view: pl.DataFrame) -> dict[str, Any]:
    return {
        "by": chart.by,
        "fields": [field._asdict() for field in chart.fields],
        "only": chart.only,
        "spec": chart.spec(view),
        "title": chart.title,
        "view": chart.view,
    }


def _columns(view: pl.DataFrame) -> dict[str, Any]:
    """Columns as JSON. Text repeats, so it is stored once and referred to by number."""
    columns: dict[str, Any] = {}
    for column in view.with_columns(pl.col(pl.Float64).round_sig_figs(7)):
        if column.dtype.is_numeric():
            columns[column.name] = {"values": column.to_list()}
        else:
            values = distinct(column)
            codes = {value: code for code, value in enumerate(values)}
            columns[column.name] = {"values": values, "codes": [codes[v] for v in column.to_list()]}
    return columns
