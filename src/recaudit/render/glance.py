"""The picture beside a first screen's words. It is plain HTML, so it needs no script and prints."""

from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple

from recaudit.findings.cards import label
from recaudit.findings.finding import Finding
from recaudit.findings.outline import MOST_PICTURED
from recaudit.findings.report import Report
from recaudit.findings.wording import (
    name_of,
    percent,
    printable,
    relative_of,
    setting_percent,
    systems_of,
)
from recaudit.render import theme
from recaudit.render.views import CUT_NOTE, DRAWN_REACH, opening_metric


class Bar(NamedTuple):
    """Its places are percents of the picture's width."""

    name: str
    aside: str  # its metric or system, where the title does not speak for it
    text: str
    verdict: str
    look: theme.Look
    value: float
    low: float
    high: float
    limit: float | None


class Glance(NamedTuple):
    title: str
    bars: Sequence[Bar]
    zero: float
    legend: dict[str, theme.Look]
    note: str


def of_gaps(report: Report) -> Glance | None:
    return _glance(
        report,
        report.outline.pictured,
        "{score}, against all other users",
        report.leading,
        tuple(report.setup.subjects),
        lambda one: (one.verdict, theme.VERDICTS[one.verdict]),
    )


def of_release(report: Report) -> Glance | None:
    assert report.outline.ruling
    assert report.setup.release
    pictured, release = report.outline.ruling.pictured, report.setup.release
    return _glance(
        report,
        pictured,
        "Change in {score}",
        opening_metric(report),
        tuple(release.candidates),
        lambda one: (one.details["loss"], theme.LOSSES[one.details["loss"]]),
        release.tolerance,
    )


def _glance(
    report: Report,
    findings: Sequence[Finding],
    title: str,
    metric: str,
    subject: tuple[str, ...],
    verdict_of: Callable[[Finding], tuple[str, theme.Look]],
    tolerance: float | None = None,
) -> Glance | None:
    shown = []
    for finding in findings:
        if (share := relative_of(finding)) and share.low is not None and share.high is not None:
            rounded = share.rounded()
            ends = [end or 0 for end in (rounded.value, rounded.low, rounded.high)]
            shown.append((finding, share, ends))
    if not (shown := shown[:MOST_PICTURED]):
        return None
    farthest = [max(map(abs, ends)) for *_, ends in shown]
    reach = DRAWN_REACH * max(median(farthest), *(abs(ends[0]) for *_, ends in shown))
    limits = {}
    if tolerance is not None:
        for finding, *_ in shown:
            is_gain = report.metrics[finding.metric]["higher_is_better"]
            limits[finding.metric] = -tolerance if is_gain else tolerance
    reach = max([reach, *map(abs, limits.values())])
    every = [0, *limits.values(), *(end for *_, ends in shown for end in ends)]
    start, stop = max(min(every), -reach), min(max(every), reach)

    def place(share: float) -> float:
        return round(5 + 90 * (max(start, min(share, stop)) - start) / ((stop - start) or 1), 1)

    bars = []
    for finding, share, (value, low, high) in shown:
        asides = [] if finding.metric == metric else [label(report, finding)]
        if finding.subject != subject:
            asides.append(f"under {systems_of(finding.subject)}")
        limit = place(limits[finding.metric]) if limits else None
        text = percent(share, signed=True)
        name = printable(name_of(finding.group))
        places = place(value), place(low), place(high)
        aside = printable(", ".join(asides))
        bars.append(Bar(name, aside, text, *verdict_of(finding), *places, limit))
    notes = ["Lines are 95% intervals."]
    if max(farthest) > reach:
        notes.append(CUT_NOTE)
    if tolerance is not None:
        notes.append(f"Dashes mark the {setting_percent(tolerance)} loss that is allowed.")
    if more := len(findings) - len(bars):
        notes.append(f"See below for {more:,} more.")
    legend = {bar.verdict: bar.look for bar in bars}
    return Glance(title.format(score=report.score(metric)), bars, place(0), legend, " ".join(notes))
