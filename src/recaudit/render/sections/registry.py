"""The sections below the report's first screen, in order. A new one is a file and a line here."""

from pkgutil import resolve_name

from recaudit.render.sections.base import Section

SECTIONS = {
    "trend": "recaudit.render.sections.trend:SECTION",
    "changes": "recaudit.render.sections.changes:SECTION",
    "verdicts": "recaudit.render.sections.findings:SECTION",
    "causes": "recaudit.render.sections.causes:SECTION",
    "segments": "recaudit.render.sections.segments:SECTION",
    "remedies": "recaudit.render.sections.remedies:SECTION",
    "representation": "recaudit.render.sections.representation:SECTION",
    "gaps": "recaudit.render.sections.gaps:SECTION",
    "accuracy": "recaudit.render.sections.accuracy:SECTION",
    "providers": "recaudit.render.sections.providers:SECTION",
    "population": "recaudit.render.sections.population:SECTION",
    "popularity": "recaudit.render.sections.notions:POPULARITY_SECTION",
    "notions": "recaudit.render.sections.notions:SECTION",
    "searches": "recaudit.render.sections.searches:SECTION",
    "training": "recaudit.render.sections.training:SECTION",
    "method": "recaudit.render.sections.method:SECTION",
}


def load() -> dict[str, Section]:
    return {name: resolve_name(place) for name, place in SECTIONS.items()}
