"""How the study was run, and where each model's lists came from."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from recaudit.findings.report import Report
from recaudit.findings.wording import count
from recaudit.render.findings_json import Stamp
from recaudit.render.paragraph import paragraph
from recaudit.render.sections.base import Section, always


def _pairs(settings: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{k}: {json.dumps(v, ensure_ascii=False, default=str)}" for k, v in settings.items()
    )


def _protocol(report: Report, stamp: Stamp) -> Iterator[tuple[str, str]]:
    context = report.setup
    records = [run for runs in report.scope.records.values() for run in runs]
    if report.has_lists:
        yield "Filters", _pairs(asdict(context.filters))
        yield "Split", _pairs(asdict(context.split)) if context.split else "fixed by the source"
    yield "Audit", _pairs(asdict(context.audit))
    yield "Made", stamp.created
    if report.period:
        yield "Data period", report.period
    yield "Versions", ", ".join(map(" ".join, stamp.versions.items()))
    if trained_with := sorted(
        {item for run in records if run.health for item in run.versions.items()}
    ):
        yield "Trained with", ", ".join(map(" ".join, trained_with))
    for one in report.scope.inputs:
        digest = f", sha256 {one.sha256}" if one.sha256 else ""
        yield "Input", f"{one.path}: {count(one.rows, 'row')}{digest}"
    for seed, checksum in dict.fromkeys((run.seed, run.data_checksum) for run in records):
        yield f"Split of seed {seed}", f"sha256 {checksum}"


def _settings(report: Report) -> Iterator[tuple[str, str]]:
    for name, (first, *_) in report.scope.records.items():
        made = first.rerank and {"of": first.rerank.of, "method": first.rerank.method}
        yield name, _pairs({"model": first.model, **(made or first.settings)})


SECTION = Section(
    "Method and provenance",
    """
    <p class="intro">A methods paragraph for {{ report.dataset }}. One click selects it.</p>
    <blockquote>{{ paragraph(report) }}</blockquote>
    {% for title, entries in [("Protocol", protocol(report, stamp) | list),
    ("Model settings, for the first seed", settings(report) | list)] if entries %}
    <h3>{{ title }}</h3>
    <dl>{% for name, text in entries %}<dt>{{ name }}</dt><dd><code>{{ text }}</code></dd>{% endfor
    %}</dl>
    {% endfor %}
    """,
    is_folded=always,
    helpers={"paragraph": paragraph, "protocol": _protocol, "settings": _settings},
)
