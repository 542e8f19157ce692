"""The sections below the report's first screen, in order. A new one is a file and a line here."""

from pkgutil import resolve_name

from recaudit.report.sections.base import Section

SECTIONS = {
    "verdicts": "recaudit.report.sections.findings:SECTION",
    "causes": "recaudit.report.sections.causes:SECTION",
    "segments": "recaudit.report.sections.segments:SECTION",
    "remedies": "recaudit.report.sections.remedies:SECTION",
    "representation": "recaudit.report.sections.representation:SECTION",
    "gaps": "recaudit.report.sections.gaps:SECTION",
    "accuracy": "recaudit.report.sections.accuracy:SECTION",
    "providers": "recaudit.report.sections.providers:SECTION",
    "population": "recaudit.report.sections.population:SECTION",
    "notions": "recaudit.report.sections.notions:SECTION",
    "searches": "recaudit.report.sections.searches:SECTION",
    "training": "recaudit.report.sections.training:SECTION",
    "method": "recaudit.report.sections.method:SECTION",
}


def load() -> dict[str, Section]:
    return {name: resolve_name(place) for name, place in SECTIONS.items()}
