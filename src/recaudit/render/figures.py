"""Charts on their own, with their data and titles: as files, or for a notebook."""

import textwrap
from collections.abc import Iterator
from typing import Any

import polars as pl
import vl_convert

from recaudit.render.chart import Chart
from recaudit.render.results import MARK, MARK_NOTE, Results, file_names
from recaudit.render.sections import registry

_MOST_GROUPS = 60  # past this, a PNG is too tall to read or to hold in memory
_NOTE_WIDTH = 105  # characters


def charts_of(results: Results) -> dict[str, Chart]:
    sections = (section for section in registry.load().values() if section.applies(results))
    return {chart.name: chart for section in sections for chart in section.charts}


def figures(results: Results) -> Iterator[tuple[str, bytes]]:
    """Yield each file's relative path and content. Each folder is a category in Snakemake's
    report."""
    for stem, spec in specs(results):
        svg = to_svg(spec)
        yield f"{stem}.svg", svg.encode()
        yield f"{stem}.png", vl_convert.svg_to_png(svg, scale=2)
        yield f"{stem}.pdf", vl_convert.svg_to_pdf(svg)


def to_svg(spec: dict[str, Any]) -> str:
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def specs(results: Results) -> Iterator[tuple[str, dict[str, Any]]]:
    # Snakemake's report tells files apart by their last name alone.
    prefix = file_names([results.dataset])[results.dataset]
    suffixes = {name: f"-{stem}" for name, stem in file_names(results.groupings).items()}
    for chart in charts_of(results).values():
        if chart.folder:
            view = chart.view(results)
            spec = chart.spec(view)
            metric = results.leading if chart.name == "findings" else results.primary
            for grouping, suffix in (suffixes if "grouping" in chart.by else {"": ""}).items():
                if found := standalone(
                    chart, results, view, spec, {"grouping": grouping, "metric": metric}
                ):
                    yield f"{chart.folder}/{prefix}-{chart.name}{suffix}", found


def best_model(results: Results) -> str:
    """As the views name it."""
    best = results.best
    return str(best["model"] + MARK * best["flagged"])


def standalone(
    chart: Chart,
    results: Results,
    view: pl.DataFrame,
    spec: dict[str, Any],
    choices: dict[str, Any],
) -> dict[str, Any] | None:
    """With the title and notes that the page would set around it. None if it has no rows."""
    chosen: dict[str, Any] = {
        "metric": results.primary,
        "k": results.k,
        "grouping": results.groupings[0],
        "model": best_model(results),
    }
    chosen |= {
        "measure": next(iter(chart.measures.values())).name if chart.measures else ""
    } | choices
    if (rows := chart.pick(view, chosen)).is_empty():
        return None
    chosen |= {
        "dataset": results.dataset,
        "primary": results.score(),
        "at": f" at k = {chosen['k']}" * bool(results.k),
    }
    chosen["score"] = results.score(chosen["metric"], chosen["k"])
    notes = textwrap.wrap(chart.note, _NOTE_WIDTH)
    if (
        "flagged" in rows.columns
        and "model" in {field.name for field in chart.fields}
        and rows["flagged"].any()
    ):
        notes.append(MARK_NOTE)
    if "rank" in rows.columns and (groups := rows["rank"].n_unique()) > _MOST_GROUPS:
        rows = rows.filter(pl.col("rank").rank("dense") <= _MOST_GROUPS)
        notes.append(
            f"These are the {_MOST_GROUPS} of {groups:,} groups that matter most; the "
            "tables have all."
        )
    if "columns" in spec:
        spec = spec | {"columns": min(spec["columns"], rows[spec["facet"]["field"]].n_unique())}
    return spec | {
        "title": {"text": chart.title.format_map(chosen), "subtitle": notes, "frame": "bounds"},
        "params": [{"name": name, "value": chosen[name]} for name in ("score", "measure")],
        "datasets": {"rows": rows.to_dicts()},
    }
