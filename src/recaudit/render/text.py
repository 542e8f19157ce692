"""The outline as text: what a run ends with, and what a result prints."""

import textwrap
from collections.abc import Iterator, Sequence

from recaudit.findings.digest import NOTHING, News
from recaudit.findings.grid import Grid
from recaudit.findings.outline import Outline
from recaudit.findings.release import heading, rulings_of
from recaudit.findings.report import Report
from recaudit.findings.statements import Statement, Topic

_WIDTH = 100


def summary(study: Sequence[Report]) -> str:
    changed = (
        _changed(report.outline.news)
        for report in study
        if report.outline.news and not report.decision
    )
    parts = [
        *changed,
        release(study).rstrip(),
        *("\n".join(_lines(report.outline)) for report in study),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _changed(news: News) -> str:
    lines = [*(news.changes or [NOTHING.capitalize()]), news.standing, *news.notes]
    return "\n".join([news.heading, *(_wrapped(line, "  - ") for line in lines if line)])


def release(study: Sequence[Report]) -> str:
    """Empty if no dataset has a release."""
    if not (rulings := rulings_of(report.outline.ruling for report in study)):
        return ""
    lines = [_wrapped(entry.text, "") for ruling in rulings for entry in ruling.lines]
    return "\n".join([heading(rulings), *lines]) + "\n"


def _lines(outline: Outline) -> Iterator[str]:
    yield outline.scope
    yield _wrapped(outline.headline, "")
    for entry in outline.leading.entries:
        yield ""
        yield from _entry(entry, "")
    for topic in outline.topics:
        yield from _topic(topic)
    if outline.scores:
        yield ""
        yield from _table(outline.scores)


def _topic(topic: Topic) -> Iterator[str]:
    yield f"\n{topic.title}"
    for entry in topic.entries:
        yield from _entry(entry, "  - ")
    if topic.further:
        yield f"  - and {len(topic.further):,} more, in the report"


def _entry(entry: Statement, bullet: str) -> Iterator[str]:
    yield _wrapped(entry.text, bullet)
    indent = " " * (len(bullet) or 2)
    for question, answer in entry.details.items():
        yield _wrapped(f"{question}: {answer}", indent)
    if entry.config:
        yield textwrap.indent(entry.config, f"{indent}    ")


def _table(grid: Grid) -> Iterator[str]:
    rows = [grid.header, *grid.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, grid.numeric, strict=True)
        yield "  ".join(c.rjust(w) if numeric else c.ljust(w) for c, w, numeric in cells).rstrip()


def _wrapped(text: str, opening: str) -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=opening,
        subsequent_indent=" " * len(opening),
        break_on_hyphens=False,
        break_long_words=False,
    )
