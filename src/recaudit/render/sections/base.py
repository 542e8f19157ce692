"""What a section is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from recaudit.findings.report import Report
from recaudit.render.chart import Chart


@dataclass(frozen=True)
class Section:
    title: str
    # Jinja, rendered for each dataset that it applies to. It sees `report`, `audit`, `helpers` and
    # the macros of templates/macros.html.
    template: str
    charts: tuple[Chart, ...] = ()
    applies: Callable[[Report], bool] = lambda _: True
    helpers: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
