"""What a release's decision must add when it rests on an experiment's arms."""

from collections.abc import Iterator, Sequence

from recaudit.core.cause_names import SAMPLE_RATIO
from recaudit.core.table_names import DATA
from recaudit.datasets.ledger import Reason
from recaudit.findings.finding import Finding
from recaudit.findings.results import Results
from recaudit.findings.wording import count, how_many, movement, name_of, several, these
from recaudit.groups.group import EVERYONE
from recaudit.groups.groupings import IS_EVERYONE

_LEFT_OUT = {
    Reason.TWO_ARMS: "being in two arms",
    Reason.NO_KNOWN_ARM: "having no known arm",
    Reason.OTHER_ARM: "being in an arm that `release` does not name",
    Reason.NO_ROWS: "being in the user file but not in the outcomes",
}


def lines(results: Results, gating: Sequence[Finding], every: Sequence[Finding]) -> Iterator[str]:
    """For one candidate."""
    if results.has_lists:
        return
    mismatched = [one for one in gating if one.details["holds"] == SAMPLE_RATIO]
    overall = next(one for one in (*mismatched, *gating) if one.group == EVERYONE)
    yield _sizes(results, overall)
    if groups := {one.group: one for one in mismatched if one.group != EVERYONE}:
        counts = [f"({name_of(group)}), {_arms(one)}" for group, one in groups.items()]
        yield (
            f"The arms are out of proportion for {several(counts, 3)}. Users were lost from one "
            "arm, or the test itself moved them between groups."
        )
    losses = [
        one
        for one in every
        if (one.analysis, one.subject, one.verdict) == ("changes", overall.subject, "worse")
        if not one.details["gates"]
    ]
    told = [
        f"for {these(one)}, {movement(one, results.score(one.metric))}"
        for metric in dict.fromkeys(one.metric for one in losses)
        for one in _most_telling([one for one in losses if one.metric == metric])
    ]
    if told:
        yield f"Worse on measures that do not decide: {several(told, 4)}."


def _most_telling(losses: Sequence[Finding]) -> list[Finding]:
    """Of one measure: all users' loss, and the group's that is largest, unless it is just
    theirs."""
    overall = [one for one in losses if one.group == EVERYONE]
    apart = [
        one
        for one in losses
        if one.group != EVERYONE and (one.details["lift"] == "worse" or not overall)
    ]
    apart.sort(key=lambda one: -abs(one.relative.value) if one.relative else 0)
    return overall + apart[:1]


def _arms(finding: Finding) -> str:
    sizes = (how_many(finding.details[f"{side}_users"]) for side in ("baseline", "candidate"))
    return " against ".join(sizes)


def _sizes(results: Results, overall: Finding) -> str:
    assert results.setup.outcomes
    share = 100 * overall.details["planned_share"]
    split, stated = f"{100 - share:.3g}/{share:.3g}", results.setup.outcomes.shares
    split = f"the planned split of {split}" if stated else f"a split of {split}"
    sizes = f"The arms have {_arms(overall)} users"
    if overall.details["holds"] != SAMPLE_RATIO:
        if stated or share == 50:
            return f"{sizes}, which fits {split}."
        return (
            f"{sizes}, which fits {split}. That split is a guess, so state the planned one in "
            "`shares`: if it was another, users were lost from one arm."
        )
    advice = "" if stated else " If another split was planned, state it in `shares`."
    return (
        f"{sizes}, which does not fit {split}. Users were lost from one arm, so find out how "
        f"before trusting any figure here.{advice}"
    )


def cautions(results: Results) -> Iterator[str]:
    if results.has_lists:
        return
    for reason, why in _LEFT_OUT.items():
        for row in results.rows(DATA, IS_EVERYONE, reason=str(reason)):
            yield f"Left out for {why}: {count(row.count(), 'user')}."
    if results["changes"]["_kind"].ne("everyone").any():
        yield "A group's result is biased if the group was defined after the test began."
