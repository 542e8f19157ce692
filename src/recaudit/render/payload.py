"""The data that the page carries: only what its charts read, and no more than it can bear."""

import json
import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from recaudit.findings.report import Report
from recaudit.findings.results import distinct
from recaudit.render.chart import Chart, Field
from recaudit.render.views import opening_model, subject

_MOST_BYTES = 3_500_000  # for all datasets; the scripts take another million
_MOST_ROWS = 8000  # of a view, beside those of the primary metric
_MOST_PRIMARY_ROWS = 12_000


def payload(report: Report, charts: Sequence[Chart], datasets: int) -> dict[str, Any]:
    """With fewer and fewer of the groups that matter least, until it fits."""
    for divisor in (1, 1.5, 2.5, 4, 8):
        found = _payload(report, charts, datasets * divisor)
        if len(json.dumps(found, separators=(",", ":"))) * datasets <= _MOST_BYTES:
            break
    return found


def _payload(report: Report, charts: Sequence[Chart], divisor: float) -> dict[str, Any]:
    views: dict[Any, pl.DataFrame] = {}
    read: dict[Any, set[str]] = {}
    described = {}
    for chart in charts:
        if chart.view not in views:
            views[chart.view] = _bearable(chart.view(report), report, divisor).with_columns(
                pl.col("^k$").fill_null(0)
            )
        spec = chart.spec(views[chart.view])
        wanted = {
            *re.findall(r"\w+", json.dumps({**spec, "config": None})),
            *chart.by,
            chart.only or "",
            "rank",
            "flagged",
            "grouping",
        }
        read.setdefault(chart.view, set()).update(wanted, (field.name for field in chart.fields))
        described[chart.name] = {
            "by": chart.by,
            "fields": [_trimmed(field, report)._asdict() for field in chart.fields],
            "only": chart.only,
            "spec": spec,
            "title": chart.title,
            "view": list(views).index(chart.view),
        }
    return {
        "name": report.dataset,
        "charts": described,
        "grouping": report.ranks["grouping"][0],
        "groupings": report.groupings,
        "groups": report.ranks.height,
        "lengths": distinct(report["overall"]["k"].fill_null(0)),
        "metrics": [(name, facts["label"]) for name, facts in report.metrics.items()],
        "model": opening_model(report),
        "subject": subject(report),
        "primary": report.score(),
        "views": [
            _columns(view.select(name for name in view.columns if name in read[key]))
            for key, view in views.items()
        ],
    }


def _trimmed(field: Field, report: Report) -> Field:
    """A rounded figure gets no zeros that would pass for digits."""
    if not (report.is_rounded and field.format):
        return field
    return field._replace(format=re.sub(r"(\.\d)([f%r])$", r"\1~\2", field.format))


def _bearable(view: pl.DataFrame, report: Report, divisor: float) -> pl.DataFrame:
    """Past a limit, keep the groups that matter most. The primary metric has a limit of its own."""
    if "rank" not in view.columns:
        return view

    def within(rows: pl.DataFrame, most: int) -> pl.Expr:
        first_out = rows["rank"].sort().slice(int(most / divisor), 1)
        return pl.col("rank") < max(first_out[0], 3) if len(first_out) else pl.lit(True)

    kept = within(view, _MOST_ROWS)
    if {"metric", "k"} <= set(view.columns) and view["metric"].n_unique() > 1:
        primary = (pl.col("metric") == report.primary) & pl.col("k").eq_missing(report.k)
        kept |= primary & within(view.filter(primary), _MOST_PRIMARY_ROWS)
    return view.filter(kept)


def _columns(view: pl.DataFrame) -> dict[str, Any]:
    """Columns as JSON. Values repeat, so each is stored once and referred to by number."""
    columns: dict[str, Any] = {}
    for column in view.with_columns(pl.col(pl.Float64).fill_nan(None).round_sig_figs(6)):
        if column.dtype.is_float():
            columns[column.name] = {"values": column.to_list()}
        else:
            codes = {value: code for code, value in enumerate(distinct(column))}
            columns[column.name] = {
                "values": list(codes),
                "codes": [codes[v] for v in column.to_list()],
            }
    return columns
