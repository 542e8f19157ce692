"""What changed in the latest period, in a few lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from recaudit.evidence.history import Period
from recaudit.findings.finding import Finding
from recaudit.findings.release import Ruling
from recaudit.findings.results import Results
from recaudit.findings.wording import (
    count,
    is_lower,
    listing,
    names_of,
    percent,
    printable,
    signed_change,
    size_of,
    who,
)
from recaudit.groups.group import Group

MOST_LINES = 5
NOTHING = "nothing changed."
ALARMS = ("new", "worse")
_SIZEABLE = 50  # users, of whom chance alone would not take three quarters


@dataclass(frozen=True)
class News:
    heading: str  # the dataset and its period
    changes: Sequence[str]  # the gravest first
    notes: Sequence[str]
    standing: str
    is_alarming: bool


def period_name(results: Results, start: date | str) -> str:
    length = results.setup.period
    return {"week": f"the week of {start}", "month": str(start)[:7]}.get(length or "", str(start))


def news(results: Results, every: Sequence[Finding], ruling: Ruling | None) -> News | None:
    if not (periods := results.scope.periods):
        return None
    latest = ([one for one in periods if one.finished] or periods)[-1]
    own = [one for one in every if one.analysis == "trend"]
    alerts = sorted((one for one in own if one.verdict != "standing"), key=_gravity)
    changes = [*_absent(results, periods), *(_alert(results, one, latest) for one in alerts)]
    if ruling:
        changes = [f"Release check: {ruling.decision}.", *(one.text for one in ruling.lines[:2])]
    standing = _widest([one.group for one in own if one.verdict == "standing"])
    return News(
        printable(f"{results.dataset}, {period_name(results, latest.start)}"),
        list(map(printable, changes)),
        list(_notes(results, periods)),
        printable(f"Gaps that stand from before: {names_of(standing, 4)}." if standing else ""),
        any(one.verdict in ALARMS for one in alerts),
    )


def _widest(groups: Sequence[Group]) -> list[Group]:
    groups = list(dict.fromkeys(groups))
    return [one for one in groups if not any(wider.conditions < one.conditions for wider in groups)]


def _absent(results: Results, periods: Sequence[Period]) -> Iterator[str]:
    """A group that has all but left the log has no gap to raise an alert."""
    starts = [one.start for one in periods if one.finished][-2:]
    if "trend" not in results.tables or len(starts) < 2:
        return
    first = results["trend"]["metric"].first()
    before, now = (
        {row.group: row["users"] for row in results.rows("trend", metric=first, period=start)}
        for start in starts
    )
    sizeable = max(_SIZEABLE, results.setup.audit.min_users)
    gone = [
        group
        for group, users in before.items()
        if group.kind == "named" and users >= sizeable and now.get(group, 0) < users / 4
    ]
    if gone:
        yield (
            f"Missing: the log has under a quarter as many users of {names_of(_widest(gone), 3)} "
            f"as in the {results.setup.period} before."
        )


def _gravity(finding: Finding) -> tuple[bool, int, float]:
    size = abs(finding.relative.value) if finding.relative else 0
    return finding.verdict not in ALARMS, len(finding.group.columns), -size


def _alert(results: Results, finding: Finding, latest: Period) -> str:
    period, since, earlier = (finding.details[name] for name in ("period", "since", "earlier"))
    score, whom = results.score(finding.metric), who(finding.group)
    when = f"since {period_name(results, since)}"
    if since == period:
        when = (
            f"in that {results.setup.period}"
            if period == latest.start
            else f"in {period_name(results, period)}"
        )
    was = f", from {percent(earlier, signed=True)}" if earlier else ""
    if finding.verdict == "resolved":
        return f"Resolved: for {whom}, the gap in {score} is {signed_change(finding)} {when}{was}."
    size = size_of(finding, f"{'lower' if is_lower(finding) else 'higher'} than for other users")
    return f"{finding.verdict.capitalize()}: for {whom}, {score} is {size} {when}{was}."


def _notes(results: Results, periods: Sequence[Period]) -> Iterator[str]:
    for revision, verb in ("restated", "Restated"), ("late", "Arrived late"):
        names = [
            period_name(results, one.start)
            for one in periods
            if one.is_news and one.revised == revision
        ]
        if names:
            yield f"{verb}, and redone: {listing(names, 3)}."
    if not periods[-1].finished:
        yield f"Unfinished, so not judged yet: {period_name(results, periods[-1].start)}."


def digest(study: Sequence[News]) -> list[str]:
    """At most `MOST_LINES`, each of which stands alone."""
    study = sorted(study, key=lambda one: not one.is_alarming)
    changes = [f"{one.heading}. {line}" for one in study for line in one.changes]
    notes = [
        f"{one.heading.rpartition(', ')[0]}: {' '.join(one.notes)}" for one in study if one.notes
    ]
    lines = changes or [f"{listing([one.heading for one in study], 3)}: {NOTHING}"]
    room = MOST_LINES - bool(notes)
    if len(lines) > room:
        lines = [
            *lines[: room - 1],
            f"And {count(len(lines) - room + 1, 'more change')}, in the report.",
        ]
    return [*lines, *([" ".join(notes)] if notes else [])]
