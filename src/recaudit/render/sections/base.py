"""What a section is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from recaudit.findings.report import Report
from recaudit.render.chart import Chart


def always(_: Report) -> bool:
    return True


def outside_research(report: Report) -> bool:
    return not report.setup.audit.research


@dataclass(frozen=True)
class Section:
    title: str
    # Jinja, rendered for each dataset that it applies to. It sees `report`, `audit`, `helpers` and
    # the macros of templates/macros.html. If it comes out blank, the section is left out.
    template: str
    charts: tuple[Chart, ...] = ()
    applies: Callable[[Report], bool] = always
    is_folded: Callable[[Report], bool] = lambda _: False  # until the reader opens it
    helpers: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
