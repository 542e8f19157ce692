"""The data that the page carries: only what its charts read, and no more than it can bear."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from recaudit.findings.report import GROUP_KEY, Report
from recaudit.findings.results import distinct
from recaudit.groups.groupings import IS_EVERYONE
from recaudit.render.chart import Chart, Field
from recaudit.render.views import COMPARED, opening_metric, opening_model, words

_MOST_BYTES = 3_500_000  # for all datasets; the scripts take another million
# Of a view. The first that fits is used.
_ROW_LIMITS = (24_000, 12_000, 8000, 5000, 3500, 2500, 1500, 500)
_ALWAYS_KEPT = 6  # groups of each grouping


def payload(study: Sequence[Report], charts: Mapping[str, Sequence[Chart]]) -> list[dict[str, Any]]:
    """`charts` are by dataset. If all is too much, the largest groupings lose the groups that
    matter least, and the page says so."""
    described = [_described(report, charts[report.dataset]) for report in study]
    for most in _ROW_LIMITS:
        found = [
            facts | {"views": [_carried(view, report, most) for view in views]}
            for report, (facts, views) in zip(study, described, strict=True)
        ]
        if len(json.dumps(found, separators=(",", ":"))) <= _MOST_BYTES:
            break
    return found


def _described(
    report: Report, charts: Sequence[Chart]
) -> tuple[dict[str, Any], list[pl.DataFrame]]:
    """A dataset's facts, and its charts' views with only the columns that they read."""
    views = {
        make: make(report).with_columns(pl.col("^k$").fill_null(0))
        for make in dict.fromkeys(chart.view for chart in charts)
    }
    read = {make: {"rank", "grouping", "group", "metric", "k"} for make in views}
    described = {}
    for chart in charts:
        view = views[chart.view]
        filled = {column.name for column in view if column.count()}
        spec = chart.spec(view)
        fields = [field for field in chart.fields if field.name in filled]
        footnotes = [one for one in chart.footnotes(report) if one.fits(view)]
        read[chart.view].update(
            re.findall(r"\w+", json.dumps({**spec, "config": None})),
            [*chart.by, chart.only or ""],
            (field.name for field in fields),
            (one.column for one in footnotes),
        )
        described[chart.name] = {
            "by": chart.by,
            "choices": {
                "measure": chart.measures_in(view),
                "model": distinct(view["model"]) if "model" in chart.by else [],
            },
            "empty": chart.empty,
            "fields": [_trimmed(field, report)._asdict() for field in fields],
            "footnotes": [one._asdict() for one in footnotes],
            "most": chart.most_groups,
            "note": chart.note,
            "only": chart.only,
            "spec": spec,
            "title": chart.title,
            "view": list(views).index(chart.view),
        }
    facts = {
        "name": report.dataset,
        "charts": described,
        "grouping": report.ranks["grouping"][0],
        "groupings": report.groupings,
        "groups": _groups(report),
        "lengths": distinct(report["overall"]["k"].fill_null(0)),
        "metrics": [(name, facts["label"]) for name, facts in report.metrics.items()],
        "atK": [name for name, facts in report.metrics.items() if facts["_at_k"]],
        "model": opening_model(report),
        "metric": opening_metric(report),
        "foremost": {"metric": _foremost_metrics(report), "k": [report.k or 0]},
        "words": words(report),
    }
    return facts, [
        view.select(name for name in view.columns if name in read[make])
        for make, view in views.items()
    ]


def _groups(report: Report) -> list[tuple[str, str, bool]]:
    """Each group's grouping and name, and whether it can be judged on any metric."""
    rows = report["findings"].filter(~IS_EVERYONE, pl.col("metric").is_in(list(report.metrics)))
    return rows.group_by(GROUP_KEY, maintain_order=True).agg(COMPARED.any()).drop("_kind").rows()


def _trimmed(field: Field, report: Report) -> Field:
    """A rounded figure gets no zeros that would pass for digits."""
    if not (report.is_rounded and field.format):
        return field
    return field._replace(format=re.sub(r"(\.\d)([f%r])$", r"\1~\2", field.format))


def _foremost_metrics(report: Report) -> list[str]:
    return [report.primary, opening_metric(report)]


def _carried(view: pl.DataFrame, report: Report, most: int) -> dict[str, Any]:
    """The rows of the foremost metrics at the first k have a limit of their own. `cut` names the
    groupings that lost groups, among those rows and among the others."""
    if "rank" not in view.columns:
        return {"columns": _columns(view)}
    is_foremost = pl.lit(True)
    if "metric" in view.columns:
        is_foremost = pl.col("metric").is_in(_foremost_metrics(report))
    if "k" in view.columns:
        is_foremost &= pl.col("k") == (report.k or 0)
    place = pl.col("_place")
    first_out = place.sort().slice(most, 1).first().over("_is_foremost")
    view = view.with_columns(
        _is_foremost=is_foremost, _place=pl.col("rank").rank("dense").over("grouping")
    ).with_columns(_kept=first_out.is_null() | (place < first_out) | (place <= _ALWAYS_KEPT))
    return {
        "columns": _columns(view.filter("_kept").drop("_is_foremost", "_place", "_kept")),
        "groupings": distinct(view["grouping"]),
        "cut": {
            name: distinct(view.filter(_kept=False, _is_foremost=side)["grouping"])
            for name, side in {"foremost": True, "others": False}.items()
        },
    }


def _columns(view: pl.DataFrame) -> dict[str, Any]:
    """Columns as JSON. Where values repeat, each is stored once and referred to by number."""
    columns: dict[str, Any] = {}
    for column in view.with_columns(pl.col(pl.Float64).fill_nan(None).round_sig_figs(6)):
        if column.dtype.is_float() and 2 * column.n_unique() > len(column):
            columns[column.name] = {"values": column.to_list()}
        else:
            codes = {value: code for code, value in enumerate(distinct(column))}
            columns[column.name] = {
                "values": list(codes),
                "codes": [codes[v] for v in column.to_list()],
            }
    return columns
