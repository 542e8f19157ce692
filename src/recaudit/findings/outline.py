"""The one outline that chooses, orders and words a dataset's findings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from recaudit.findings import cards, doubts, remedies, systems
from recaudit.findings.cautions import cautions
from recaudit.findings.digest import News, news
from recaudit.findings.finding import Finding
from recaudit.findings.grid import Grid
from recaudit.findings.release import Ruling, ruling
from recaudit.findings.remedies import Trade
from recaudit.findings.results import Results
from recaudit.findings.statements import Statement, Topic
from recaudit.findings.wording import count, printable, setting_percent, systems_of
from recaudit.groups.group import Group
from recaudit.metrics.list_length import LIST_LENGTH
from recaudit.metrics.registry import DEEP

GAPS = ("findings", "segments")  # the analyses that set a group against the other users
_CARDS, _FURTHER_CARDS, _LINES = 2, 6, 3  # so that the first screen prints as one page
MOST_PICTURED = 12
Harms = list[list[Finding]]  # for each group, its findings


@dataclass(frozen=True)
class Outline:
    scope: str
    headline: str
    ruling: Ruling | None
    news: News | None
    leading: Topic  # the groups that are worst off, each in full
    topics: Sequence[Topic]
    pictured: Sequence[Finding]  # beside the words, the most telling first
    scores: Grid | None  # of each system
    remedies: Mapping[str, str]  # how each fared
    trades: Mapping[str, Trade]  # by remedy
    strengths: Sequence[str]  # which to take
    representation: str  # whether more of a group's data would help it


def outline(results: Results, every: Sequence[Finding], titles: Mapping[str, str]) -> Outline:
    """`titles` head the findings of the analyses that the outline has no words of its own for."""
    worse = [one for one in every if one.analysis in GAPS and one.verdict == "worse"]
    foremost, minor = _by_weight(results, worse, every)
    leading, elsewhere = _leading(results, foremost)
    harms = _other_harms(results, minor, leading)
    judged = [one for one in every if (one.analysis, one.metric) == ("findings", results.leading)]
    subject = set(results.setup.subjects)
    told = [one.group for one in worse if subject.issuperset(one.subject)]
    lead_groups = [own[0].group for own in leading]
    withheld = doubts.withheld(results, every, lead_groups)
    unsettled = [*withheld.values(), *doubts.unsettled(results, judged, [*lead_groups, *withheld])]
    fared = remedies.lines(results, every)
    shares = list(remedies.representation(results))
    trades = remedies.trades(results, every)
    strengths = list(remedies.chosen_strengths(results, trades))
    on_remedies = [*strengths, *shares, *fared.values()]
    other = "Other harms" if results.has_lists else "What they are shown"
    topics = [
        Topic.of(
            f"Also {results.behind}",
            [cards.brief(results, own) for own in leading[_CARDS:]],
            _LINES,
        ),
        Topic.of(other, [_harm(results, own, every) for own in harms], _LINES),
        *(_plain_topic(results, every, name, title) for name, title in titles.items()),
        Topic.of("Found by searching", [cards.brief(results, own) for own in elsewhere], _LINES),
        Topic.of(
            "Between systems",
            [*systems.best_systems(results, every), *systems.differing_gaps(judged)],
            _LINES,
        ),
        replace(Topic.of("Remedies", on_remedies, _LINES), has_section=True),
        Topic.of("Came back less often", list(doubts.returns(every)), _LINES - 1),
        Topic.of("Not settled", unsettled, _LINES),
        Topic.of("Alike", list(doubts.alike(results, judged, told)), 1),
        Topic.of("Bear in mind", cautions(results), 3 * _LINES),
    ]
    topics = [topic for topic in topics if topic.entries]
    in_full = [cards.card(results, own, every) for own in leading[: _CARDS + _FURTHER_CARDS]]
    decided = ruling(results, every)
    return Outline(
        printable(_scope(results)),
        printable(_span(results) + _headline(results, leading, harms, judged, bool(elsewhere))),
        decided,
        news(results, every, decided),
        Topic.of(results.behind.capitalize(), in_full, _CARDS),
        topics,
        _pictured(results, [*(leading or harms), *elsewhere], judged),
        systems.scores(results) if results.has_lists else None,
        fared,
        trades,
        list(map(printable, strengths)),
        printable(" ".join(shares)),
    )


def _pictured(results: Results, told: Harms, judged: Sequence[Finding]) -> list[Finding]:
    """Those that the words lead with, and then the other groups. Of these, the nearest to a harm
    fill the picture, in the order of their gaps."""
    firsts = [min(own, key=lambda one: one.metric != results.leading) for own in told]
    shown = {(one.group.conditions, one.metric, one.subject) for one in firsts}
    sign = 1 if results.metrics[results.leading]["higher_is_better"] else -1

    def gap(finding: Finding) -> float:
        return sign * finding.relative.rounded().value if finding.relative else 0

    def clearness(finding: Finding) -> float:
        least, most = _loss(finding)
        return gap(finding) / ((most - least) or 1)

    rest = [one for one in judged if (one.group.conditions, one.metric, one.subject) not in shown]
    rest.sort(key=clearness)
    room = max(0, MOST_PICTURED - len(firsts))
    return [*firsts, *sorted(rest[:room], key=gap), *rest[room:]]


def _by_weight(
    results: Results, worse: Sequence[Finding], every: Sequence[Finding]
) -> tuple[list[Finding], list[Finding]]:
    """Those that say who is worst off, and the others. The lists' depth speaks for a group only
    where their top is not settled."""
    tops = [one for one in every if (one.analysis, one.metric) == ("findings", results.leading)]
    settled = {one.group for one in tops if one.verdict != "inconclusive"}
    foremost, minor = list[Finding](), list[Finding]()
    for one in sorted(worse, key=lambda one: one.metric not in LIST_LENGTH):
        leads = one.analysis == "segments" or results.metrics[one.metric]["_leads"]
        repeats = results.has_lists and one.metric == DEEP and one.group in settled
        (foremost if leads and not repeats else minor).append(one)
    return foremost, minor


def _leading(results: Results, worse: Sequence[Finding]) -> tuple[Harms, Harms]:
    """The subject's worst-off groups in order, and the segments of other systems or of a few."""
    by_group: dict[Group, list[Finding]] = {}
    for one in worse:
        by_group.setdefault(one.group, []).append(one)
    subject = set(results.setup.subjects)
    named = {group.conditions for group in by_group if group.kind == "named"}
    leading, elsewhere = [], []
    for group, found in by_group.items():
        own = [one for one in found if subject.issuperset(one.subject)]
        if group.kind == "segment":
            if subject and 2 * len(own) <= len(subject):
                own = []
            originals = [one for one in found if not _is_remedy(results, one)]
            if originals and not own and group.conditions not in named:
                elsewhere.append(originals)
        if own and not (group.kind == "segment" and group.conditions in named):
            leading.append(own)
    firsts = [own[0] for own in leading]
    return sorted(
        leading, key=lambda own: (_is_secondary(results, own[0]), _order(own[0], firsts))
    ), elsewhere


def _is_secondary(results: Results, finding: Finding) -> bool:
    """Of a team's own measures, the first comes first."""
    return not results.has_lists and finding.metric not in (
        results.primary,
        f"{results.primary}_capped",
    )


def _is_remedy(results: Results, finding: Finding) -> bool:
    return results.has_lists and any(results.setup.roles[name].remedy for name in finding.subject)


def _order(finding: Finding, others: Sequence[Finding]) -> tuple[bool, float]:
    """By the least loss that each interval allows. A part of a group that is itself worse off
    comes after all broader ones, unless it is clearly worse still."""
    least, _ = _loss(finding)
    within = any(
        other.group.conditions < finding.group.conditions
        and other.group.values
        and least < _loss(other)[1]
        for other in others
    )
    return within, -least


def _loss(finding: Finding) -> tuple[float, float]:
    share = finding.relative
    if share is None or share.low is None or share.high is None:
        return 0.0, 0.0
    return (-share.high, -share.low) if share.value < 0 else (share.low, share.high)


def _other_harms(results: Results, worse: Sequence[Finding], leading: Harms) -> Harms:
    """For each metric that the leading ones do not speak for, its findings."""
    told = {own[0].group.conditions for own in leading}
    by_metric: dict[str, list[Finding]] = {}
    for one in worse:
        if not (results.metrics[one.metric]["accuracy"] and one.group.conditions in told):
            by_metric.setdefault(one.metric, []).append(one)
    return [sorted(own, key=lambda one: _order(one, own)) for own in by_metric.values()]


def _harm(results: Results, own: Sequence[Finding], every: Sequence[Finding]) -> Statement:
    details = {
        "Likewise": cards.others_alike(own[1:]),
        "Remedies tried": remedies.for_group(results, own[0], every),
    }
    return cards.with_step(cards.brief(results, own[:1]), own[0], details)


def _plain_topic(results: Results, every: Sequence[Finding], analysis: str, title: str) -> Topic:
    own = [one for one in every if (one.analysis, one.verdict) == (analysis, "worse")]
    return Topic.of(
        title, [cards.with_step(cards.brief(results, [one]), one, {}) for one in own], _LINES
    )


def _scope(results: Results) -> str:
    parts = [count(results.count(results.scope.users), "user"), *_about(results)]
    if finished := [one for one in results.scope.periods if one.finished]:
        parts.append(
            f"{count(len(finished), str(results.setup.period))} together from {finished[0].start}"
        )
    elif results.period:
        parts.append(f"data from {results.period}")
    return f"{results.dataset}: {', '.join(parts)}"


def _span(results: Results) -> str:
    """Findings on pooled periods stand below the latest one's alerts, which may differ."""
    finished = sum(one.finished for one in results.scope.periods)
    return f"All {count(finished, str(results.setup.period))} together: " if finished > 1 else ""


def _about(results: Results) -> Iterator[str]:
    subject = results.setup.subjects
    if results.has_lists:
        whose = f"{systems_of(subject)} together" if len(subject) > 1 else subject[0]
        yield f"the top {results.k} of {whose}"
    elif subject:
        yield f"those in the arm {subject[0]}"


def _headline(
    results: Results, leading: Harms, harms: Harms, judged: Sequence[Finding], elsewhere: bool
) -> str:
    if leading:
        more = len(leading) - 1
        also = (
            f" {count(more, 'other group')} {'is' if more == 1 else 'are'} {results.behind} too."
            if more
            else ""
        )
        return cards.headline(results, leading[0]) + also
    if harms:
        return cards.claim(results, harms[0][0])
    if not results.has_groups:
        return "No groups are compared, as the data have none of the columns in `groups`."
    if not judged:
        return "No group can be judged: each is too small, or has no other to compare with."
    under = f" under {systems_of(judged[0].subject)}" if judged[0].subject else ""
    if elsewhere or any("worse_under" in one.details for one in judged):
        return (
            f"No group is shown to be {results.behind}{under}, but there are findings on single "
            "systems."
        )
    if unsettled := sum(one.verdict == "inconclusive" for one in judged):
        return (
            f"No group is shown to be {results.behind}{under}, but for {unsettled} of "
            f"{count(len(judged), 'group')} the data cannot tell."
        )
    margin = setting_percent(results.setup.audit.margin)
    return (
        f"No group is {results.behind}{under} by more than {margin} in "
        f"{results.score(results.leading)}."
    )
