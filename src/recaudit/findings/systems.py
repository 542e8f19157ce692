"""Which system is measurably best, and under which a group's gap differs."""

from collections.abc import Iterator, Sequence

from recaudit.findings.finding import Finding
from recaudit.findings.grid import Grid, grid
from recaudit.findings.results import Results
from recaudit.findings.wording import figure, is_lower, listing, sentence, who
from recaudit.groups.group import EVERYONE, Group


def best_systems(results: Results, every: Sequence[Finding]) -> Iterator[str]:
    best, score = results.best, results.score()
    rivals = [
        name for name, role in results.setup.roles.items() if not role.remedy and name != best
    ]
    wins = [one for one in every if one.analysis == "comparisons"]
    if not rivals:
        return
    if results.basis == "shaped":
        if not results.setup.release:
            yield "The systems are not ranked, as a log favours the one whose lists made it."
        return
    beaten = {one.against for one in wins if (one.group, one.subject) == (EVERYONE, (best,))}
    if close := [name for name in rivals if name not in beaten]:
        yield (
            f"{best} has the highest {score}, but is not measurably better than "
            f"{listing(close, 4)}."
        )
    else:
        yield f"{best} is measurably best overall, by {score}."
    exceptions: dict[Group, list[str]] = {}
    for one in wins:
        if one.against == best:
            exceptions.setdefault(one.group, []).append(one.subject[0])
    for group, names in sorted(exceptions.items(), key=lambda pair: len(pair[0].columns)):
        verb = "does" if len(names) == 1 else "do"
        yield sentence(
            f"for {who(group)}, {listing(names, 3)} {verb} measurably better than {best}"
        )


def differing_gaps(judged: Sequence[Finding]) -> Iterator[str]:
    """For groups that the pooled models together do not serve worse."""
    for one in judged:
        pair = [other for other in judged if other.group.columns == one.group.columns]
        mirrored = len(pair) == 2 and not is_lower(one)  # the other's side tells the same
        if "worse_under" in one.details and one.verdict != "worse" and not mirrored:
            yield sentence(
                f"beside other users, {who(one.group)} fare worse under "
                f"{listing(one.details['worse_under'])} than under the other models"
            )


def scores(results: Results) -> Grid:
    trained = "training" in results.setup.offers
    return grid(
        results.rows("overall", metric=results.primary),
        {"model": "model"},
        {results.score(): lambda row: figure(row.amount("mean"))},
        {"training": "health"} if trained else {},
    )
