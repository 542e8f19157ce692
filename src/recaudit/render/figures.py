"""Charts on their own, with their data and titles: as files, or for a notebook."""

import textwrap
from collections.abc import Iterator
from typing import Any

import altair as alt
import polars as pl
import vl_convert

from recaudit.findings.report import Report
from recaudit.render import views
from recaudit.render.chart import Chart
from recaudit.render.sections import registry
from recaudit.render.views import file_names

_MOST_GROUPS = 60  # past this, a PNG is too tall to read or to hold in memory
_NOTE_WIDTH = 105  # characters


def charts_of(report: Report) -> dict[str, Chart]:
    sections = (section for section in registry.load().values() if section.applies(report))
    return {chart.name: chart for section in sections for chart in section.charts}


def figures(report: Report) -> Iterator[tuple[str, bytes]]:
    """Yield each file's relative path and content. Each folder is a category in Snakemake's
    report."""
    for stem, spec in specs(report):
        svg = to_svg(spec)
        yield f"{stem}.svg", svg.encode()
        yield f"{stem}.png", vl_convert.svg_to_png(svg, scale=2)
        yield f"{stem}.pdf", vl_convert.svg_to_pdf(svg)


def to_svg(spec: dict[str, Any]) -> str:
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def for_altair(spec: dict[str, Any]) -> Any:
    kind = alt.FacetChart if "facet" in spec else alt.LayerChart
    return kind.from_dict(spec)


def specs(report: Report) -> Iterator[tuple[str, dict[str, Any]]]:
    # Snakemake's report tells files apart by their last name alone.
    prefix = file_names([report.dataset])[report.dataset]
    suffixes = {name: f"-{stem}" for name, stem in file_names(report.groupings).items()}
    for chart in charts_of(report).values():
        if chart.folder:
            view = chart.view(report)
            spec = chart.spec(view)
            metric = report.leading if chart.name == "findings" else report.primary
            for grouping, suffix in (suffixes if "grouping" in chart.by else {"": ""}).items():
                if found := standalone(
                    chart, report, view, spec, {"grouping": grouping, "metric": metric}
                ):
                    yield f"{chart.folder}/{prefix}-{chart.name}{suffix}", found


def _titled(spec: Any, words: dict[str, Any]) -> Any:
    """With its axes' titles filled in."""
    if isinstance(spec, list):
        return [_titled(part, words) for part in spec]
    if not isinstance(spec, dict):
        return spec
    filled = {key: _titled(part, words) for key, part in spec.items()}
    if isinstance(title := (filled.get("axis") or {}).get("title"), str):
        filled["axis"]["title"] = title.format_map(words)
    return filled


def standalone(
    chart: Chart,
    report: Report,
    view: pl.DataFrame,
    spec: dict[str, Any],
    choices: dict[str, Any],
) -> dict[str, Any] | None:
    """With the title and notes that the page would set around it. None if it has no rows."""
    chosen: dict[str, Any] = {
        "metric": report.primary,
        "k": report.k,
        "grouping": report.groupings[0],
        "model": views.opening_model(report),
    }
    chosen |= {"measure": next(iter(chart.measures_in(view)), "")} | choices
    if "model" in chart.by and "model" not in choices and chosen["model"] not in view["model"]:
        chosen["model"] = view["model"].first()
    if (rows := chart.pick(view, chosen)).is_empty():
        return None
    chosen |= views.words(report) | {
        "at": f" at k = {chosen['k']}" if report.k else "",
        "score": report.score(chosen["metric"], chosen["k"]),
    }
    most, cut = chart.most_groups or _MOST_GROUPS, []
    if "rank" in rows.columns and (groups := rows["rank"].n_unique()) > most:
        rows = rows.filter(pl.col("rank").rank("dense") <= most)
        cut = [f"These are the {most} of {groups:,} groups that matter most; the tables have all."]
    footnotes = dict.fromkeys(one.text for one in chart.footnotes(report) if one.fits(rows))
    notes = [
        line for note in (chart.note, *footnotes, *cut) for line in textwrap.wrap(note, _NOTE_WIDTH)
    ]
    if "columns" in spec:
        spec = spec | {"columns": min(spec["columns"], rows[spec["facet"]["field"]].n_unique())}
    return _titled(spec, chosen) | {
        "title": {"text": chart.title.format_map(chosen), "subtitle": notes, "frame": "bounds"},
        "datasets": {"rows": rows.to_dicts()},
    }
