"""The report: one HTML file that holds its own data, styles and scripts."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import jinja2
import platformdirs
import vl_convert
from markupsafe import Markup

from recaudit.core.files import atomic
from recaudit.render import advice, release, summary, wording
from recaudit.render.payload import payload
from recaudit.render.results import MARK_NOTE, Results
from recaudit.render.sections import registry
from recaudit.render.story import Story

_SHOWN = 2  # findings of each kind on the first screen, so that it prints as one page
_MACROS = (
    '{% from "macros.html" import bullets, card, figure, glossary, table, when with context %}'
)


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("recaudit.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    modules = {"advice": advice, "release": release, "summary": summary, "wording": wording}
    environment.globals |= modules | {"mark": MARK_NOTE, "shown": _SHOWN, "Story": Story}
    return environment


def page(study: Sequence[Results]) -> str:
    environment, sections = _environment(), registry.load()
    bodies: dict[str, dict[str, Markup]] = {}
    drawn: dict[str, list] = {results.dataset: [] for results in study}
    for name, section in sections.items():
        template = environment.from_string(_MACROS + textwrap.dedent(section.template))
        charts = {chart.name: chart for chart in section.charts}
        for results in filter(section.applies, study):
            body = template.render(
                results=results, audit=results.context.audit, charts=charts, **section.helpers
            )
            bodies.setdefault(name, {})[results.dataset] = Markup(body)
            drawn[results.dataset] += [
                one for one in section.charts if f'data-chart="{one.name}"' in body
            ]
    return environment.get_template("report.html").render(
        bodies=bodies,
        checked=[results for results in study if results.has("changes")],
        libraries=Markup(_libraries()),
        payload=[payload(results, drawn[results.dataset], len(study)) for results in study],
        sections=sections,
        study=study,
    )


def first_screen(results: Results) -> str:
    """As a fragment of HTML, for a notebook."""
    return _environment().get_template("first_screen.html").render(results=results, study=[results])


@cache
def _libraries() -> str:
    """Vega's script takes seconds to build, so it is kept."""
    kept = platformdirs.user_cache_path("recaudit") / f"vega-{vl_convert.__version__}.js"  # type: ignore[attr-defined]
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    script: str = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(OSError), atomic(kept) as scratch:
        scratch.write_text(script, encoding="utf-8")
    return script
