"""How the study was run, and where each model's lists came from."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from recaudit.render.paragraph import paragraph
from recaudit.render.results import Results
from recaudit.render.sections.base import Section


def _pairs(settings: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{k}: {json.dumps(v, ensure_ascii=False, default=str)}" for k, v in settings.items()
    )


def _protocol(results: Results) -> Iterator[tuple[str, str]]:
    context = results.context
    records = [run for runs in context.records.values() for run in runs]
    if results.has_lists:
        yield "Filters", _pairs(asdict(context.filters))
        yield "Split", _pairs(asdict(context.split)) if context.split else "fixed by the source"
    yield "Audit", _pairs(asdict(context.audit))
    if versions := sorted({item for run in records for item in run.versions.items()}):
        yield "Versions", ", ".join(map(" ".join, versions))
    for seed, checksum in dict.fromkeys((run.seed, run.data_checksum) for run in records):
        yield f"Split of seed {seed}", f"sha256 {checksum}"


def _settings(results: Results) -> Iterator[tuple[str, str]]:
    """For supplied lists, the counts of what was cleaned."""
    for name, (first, *_) in results.context.records.items():
        made = first.rerank and {"of": first.rerank.of, "method": first.rerank.method}
        yield name, _pairs({"model": first.model, **(made or first.lists or first.settings)})


SECTION = Section(
    "Method and provenance",
    """
    <p class="intro">A methods paragraph for {{ results.dataset }}. One click selects it.</p>
    <blockquote>{{ paragraph(results) }}</blockquote>
    {% for title, entries in [("Protocol", protocol(results) | list),
    ("Model settings, for the first seed", settings(results) | list)] if entries %}
    <h3>{{ title }}</h3>
    <dl>{% for name, text in entries %}<dt>{{ name }}</dt><dd><code>{{ text }}</code></dd>{% endfor
    %}</dl>
    {% endfor %}
    """,
    helpers={"paragraph": paragraph, "protocol": _protocol, "settings": _settings},
)
