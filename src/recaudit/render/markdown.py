"""A release's decision, and what changed, as Markdown."""

import re
from collections.abc import Iterable, Sequence

from recaudit.findings.digest import digest as digest_lines
from recaudit.findings.grid import Grid
from recaudit.findings.release import heading, rulings_of
from recaudit.findings.report import Report
from recaudit.findings.statements import Statement
from recaudit.findings.wording import count


def release(study: Sequence[Report]) -> str:
    rulings = rulings_of(report.outline.ruling for report in study)
    parts = [f"### {heading(rulings)}"]
    for ruling in rulings:
        parts += [_bullets(ruling.lines), _table(ruling.table)]
        if ruling.table.left_out:
            parts.append(f"`results/changes.csv` has {count(ruling.table.left_out, 'more row')}.")
    return "\n\n".join(parts) + "\n"


def digest(study: Sequence[Report]) -> str:
    """For a chat channel."""
    news = [report.outline.news for report in study if report.outline.news]
    return "".join(f"- {_escaped(line)}\n" for line in digest_lines(news)) if news else ""


def _bullets(entries: Iterable[Statement]) -> str:
    return "\n".join(f"- {_escaped(entry.text)}" for entry in entries)


def _table(grid: Grid) -> str:
    rule = ["---:" if numeric else "---" for numeric in grid.numeric]
    header, *rows = ([*map(_escaped, row)] for row in (grid.header, *grid.rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _escaped(words: str) -> str:
    """Names stay text: no markup, links or mentions."""
    plain = re.sub(r"([\\`*_\[\]<>|~#&!$])", r"\\\1", " ".join(words.split()))
    return plain.replace("@", "@\u2060")
