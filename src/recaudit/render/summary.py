"""The findings as text: what a run ends with, and what a result prints."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from recaudit.render import advice, release
from recaudit.render.results import Results
from recaudit.render.story import Finding, Story
from recaudit.render.wording import count, number, several

_WIDTH = 100
_MOST = 3  # of each kind; the report has the rest


def summarise(study: Sequence[Results]) -> str:
    checked = [results for results in study if results.has("changes")]
    parts = [release.text(checked).rstrip()] if checked else []
    text = "\n\n".join(parts + ["\n".join(_lines(results)) for results in study])
    return (
        re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text) + "\n"
    )  # names must not drive a terminal


def scope(results: Results) -> str:
    models = f", {count(len(results.models), 'model')}" * results.has_lists
    return (
        f"{results.dataset}: {count(results.users, 'user')}{models}"
        + f", data from {results.period}" * bool(results.period)
    )


def _lines(results: Results) -> Iterator[str]:
    story = Story(results)
    yield from (scope(results), _wrapped(story.headline(), ""))
    worse = story.worse_names()
    for finding in [*story.served_worse(_MOST), *story.harms()[:_MOST]]:
        yield from ("", *_finding(finding))
    if worse[_MOST:]:
        yield "\n" + _wrapped(f"Also served worse: users with {several(worse[_MOST:], 6)}.", "")
    for title, entries in {
        "Found by searching": story.segments(),
        "Between models": story.model_differences(),
        "Remedies": [
            *advice.remedy_lines(results),
            *filter(None, [advice.representation_line(results)]),
        ],
    }.items():
        if entries:
            shown = entries if title == "Remedies" else entries[:_MOST]
            yield from (f"\n{title}", *(_wrapped(one, "  - ") for one in shown))
            yield from [f"  - and {len(entries) - len(shown)} more"] * (len(shown) < len(entries))
    if unsettled := story.unsettled():
        yield "\nNot settled"
        for finding in unsettled:
            yield from _finding(finding, "  - ")
    if notes := [*filter(None, [story.alike()]), *story.cautions(), *story.omissions()]:
        yield from ("\nBear in mind", *(_wrapped(note, "  - ") for note in notes))
    if results.has_lists:
        rows = results["overall"].filter(metric=results.primary, k=results.k)
        width = max(5, *map(len, rows["model"]))
        yield f"\n{'model':{width}}  {results.score():>8}  training"
        for model, mean, health in rows.select("model", "mean", "health").iter_rows():
            yield f"{model:{width}}  {number(mean, '.4f'):>8}  {health}"


def _finding(finding: Finding, bullet: str = "") -> Iterator[str]:
    yield _wrapped(finding.claim, bullet)
    indent = " " * (len(bullet) or 2)
    answers = finding.details | ({"Next": finding.step.text} if finding.step else {})
    yield from (_wrapped(f"{question}: {answer}", indent) for question, answer in answers.items())
    if finding.step and finding.step.config:
        yield textwrap.indent(finding.step.config, f"{indent}    ")


def _wrapped(text: str, opening: str) -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=opening,
        subsequent_indent=" " * len(opening),
        break_on_hyphens=False,
        break_long_words=False,
    )
