"""The figure files of one dataset, for the primary metric."""

import textwrap
from collections.abc import Iterator
from functools import cache
from typing import Any

import polars as pl
import vl_convert

from recaudit.report import glossary
from recaudit.report.charts import accuracy, gaps, mitigation, population
from recaudit.report.charts.chart import Chart
from recaudit.report.results import MARK_NOTE, Results, file_names
from recaudit.report.views import VIEWS

# Each folder is a category in Snakemake's report.
FOLDERS = {
    "users": (population.SIZES,),
    "accuracy": (accuracy.OVERALL, accuracy.TRADEOFF, accuracy.TRAINING),
    "groups": (gaps.OVERVIEW, gaps.MEANS, gaps.GAPS, mitigation.TRADEOFF),
}
_MOST_GROUPS = 60  # past this, a PNG is too tall to read or to hold in memory
_NOTE_WIDTH = 105  # characters


def figures(results: Results) -> Iterator[tuple[str, bytes]]:
    """Yield each file's relative path and content."""
    for stem, spec in specs(results):
        svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
        yield f"{stem}.svg", svg.encode()
        yield f"{stem}.png", vl_convert.svg_to_png(svg, scale=2)
        yield f"{stem}.pdf", vl_convert.svg_to_pdf(svg)


def specs(results: Results) -> Iterator[tuple[str, dict[str, Any]]]:
    (dataset,) = results.datasets
    primary = {"dataset": dataset, "metric": "ndcg", "k": results.k, "score": results.score}
    primary["measure"] = glossary.MEASURES["difference"].name
    view_of = cache(lambda name: VIEWS[name](results))
    # Snakemake's report tells files apart by their last name alone.
    prefix = file_names([dataset])[dataset]
    suffixes = {name: f"-{stem}" for name, stem in file_names(results.groupings).items()}
    for folder, charts in FOLDERS.items():
        for chart in (chart for chart in charts if results.covers(chart.view)):
            view = view_of(chart.view)
            spec = chart.spec(view)
            for grouping, suffix in (suffixes if "grouping" in chart.by else {"": ""}).items():
                chosen = primary | {"grouping": grouping}
                rows = chart.pick(view, chosen)
                if not rows.is_empty():
                    stem = f"{folder}/{prefix}-{chart.name}{suffix}"
                    yield stem, _standalone(chart, spec, rows, chosen)


def _standalone(
    chart: Chart, spec: dict[str, Any], rows: pl.DataFrame, chosen: dict[str, Any]
) -> dict[str, Any]:
    """The chart with its data, and with the title and notes that the page would set around it."""
    notes = textwrap.wrap(chart.note, _NOTE_WIDTH)
    if "flagged" in rows.columns and rows["flagged"].any():
        notes.append(MARK_NOTE)
    if "position" in rows.columns and (groups := rows["position"].n_unique()) > _MOST_GROUPS:
        sizes = rows.unique("position").sort("users", "position", descending=[True, False])
        rows = rows.filter(pl.col("position").is_in(sizes["position"][:_MOST_GROUPS].implode()))
        notes.append(
            f"These are the {_MOST_GROUPS} largest of {groups} groups; the report has all."
        )
    if "columns" in spec:
        spec = spec | {"columns": min(spec["columns"], rows[spec["facet"]["field"]].n_unique())}
    return spec | {
        "title": {"text": chart.title.format_map(chosen), "subtitle": notes, "frame": "bounds"},
        "params": [{"name": name, "value": chosen[name]} for name in ("score", "measure")],
        "datasets": {"rows": rows.to_dicts()},
    }
