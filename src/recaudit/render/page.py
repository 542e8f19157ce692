"""The report: one HTML file that holds its own data, styles and scripts."""

import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import jinja2
import platformdirs
import vl_convert
from markupsafe import Markup, escape

from recaudit.core.files import atomic
from recaudit.findings import release, wording
from recaudit.findings.report import Report
from recaudit.render import glance
from recaudit.render.findings_json import Stamp
from recaudit.render.payload import payload
from recaudit.render.sections import registry

_MACROS = '{% from "macros.html" import bullets, card, figure, table, when with context %}'


def _prose(text: str) -> Markup:
    """With the config's keys, which sentences put in backticks, as code."""
    return Markup(re.sub(r"`([a-z][a-z_.: ]*)`", r"<code>\1</code>", str(escape(text))))


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("recaudit.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {"wording": wording, "glance": glance}
    environment.filters["prose"] = _prose
    return environment


def page(study: Sequence[Report], stamp: Stamp) -> str:
    environment, sections = _environment(), registry.load()
    bodies: dict[str, dict[str, Markup]] = {}
    drawn: dict[str, list] = {report.dataset: [] for report in study}
    for name, section in sections.items():
        template = environment.from_string(_MACROS + textwrap.dedent(section.template))
        charts = {chart.name: chart for chart in section.charts}
        for report in filter(section.applies, study):
            body = template.render(
                report=report,
                audit=report.setup.audit,
                stamp=stamp,
                charts=charts,
                **section.helpers,
            )
            if body.strip():
                bodies.setdefault(name, {})[report.dataset] = Markup(body)
            drawn[report.dataset] += [
                one for one in section.charts if f'data-chart="{one.name}"' in body
            ]
    checked = [report for report in study if report.decision]
    return environment.get_template("report.html").render(
        bodies=bodies,
        checked=checked,
        folded=[name for name, one in sections.items() if all(map(one.is_folded, study))],
        monitored=[one.outline.news for one in study if one.outline.news and not one.decision],
        decision=release.gravest(report.decision for report in study),
        heading=release.heading(release.rulings_of(report.outline.ruling for report in checked)),
        title="Who is served worse?" if all(one.shows_harm for one in study) else "Who is behind?",
        stamp=stamp,
        libraries=Markup(_libraries()),
        payload=payload(study, drawn),
        sections=sections,
        study=study,
    )


def first_screen(report: Report) -> str:
    """As a fragment of HTML, for a notebook."""
    return _environment().get_template("first_screen.html").render(report=report, pictured=False)


@cache
def _libraries() -> str:
    """Vega's script takes seconds to build, so it is kept."""
    kept = platformdirs.user_cache_path("recaudit") / f"vega-{vl_convert.__version__}.js"  # type: ignore[attr-defined]
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    # With no snippet this starts a JavaScript engine, which cannot run under `ulimit -v`.
    script: str = vl_convert.javascript_bundle(
        "window.vegaEmbed = vegaEmbed; window.vega = vega; window.vegaLite = vegaLite;"
    )
    with suppress(OSError), atomic(kept) as scratch:
        scratch.write_text(script, encoding="utf-8")
    return script
