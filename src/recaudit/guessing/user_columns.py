"""Which columns describe a user: their groups, their household and their arm."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from recaudit.guessing.excerpt import SHARED, Excerpt
from recaudit.guessing.measures import is_outcome, is_trait, named_measures
from recaudit.reading.settings import column_key
from recaudit.reading.usual_names import USUAL_NAMES, mentions, named_like, snake_case, words_of

_MOST_VALUES, _MOST_GROUPINGS, _MOST_ARMS = 20, 5, 10
_ARM = (
    r"((is|in|ab|test|exp|experiment|assigned)_)*"
    r"(arm|variant|variation|treatment|treated|treat|control|holdout|holdback)(_(group|name|id))?"
    r"|(ab|ab_test|test|exp|experiment)_(group|bucket|cell|version)"
)
_MAYBE_ARM = r"version|group|bucket|cell|condition|segment|experiment|model|algorithm|policy"
_CONTROL = r"control|ctrl|holdout|holdback|placebo|untreated"
_UNCHANGED = r"baseline|old|current|existing|original|default|legacy|prod|off|false|none|no"
_CHANGED = r"new|test|treatment|treated|candidate|challenger"
_IN_TWO_ARMS = 0.1  # the share of users who may be
_ALIKE = 0.9  # the share of rows
_EVEN = 0.9  # the smallest arm's share of the largest


class Arms(NamedTuple):
    column: str
    control: str
    candidates: list[str]
    why: str  # the control was taken for it


def arm_in(excerpt: Excerpt) -> Arms | None:
    """A column with a control among its values, or named like an arm. A name that could mean
    something else, as `version` can, needs arms of even sizes."""
    sure, likely = [], []
    for name in excerpt.filled:
        if excerpt.rows[name].n_unique() > 3 * _MOST_ARMS:
            continue
        counts = excerpt.counts(name)
        if not 2 <= len(counts) <= _MOST_ARMS or excerpt.varies(name, _IN_TWO_ARMS):
            continue
        even = min(counts.values()) >= _EVEN * max(counts.values())
        if any(map(_is_control, counts)) or re.fullmatch(_ARM, snake_case(name)):
            sure.append(name)
        elif even and re.fullmatch(f"({_MAYBE_ARM})(_id|_name)?", snake_case(name)):
            likely.append(name)
    return next((_arms(name, list(excerpt.counts(name))) for name in (*sure, *likely)), None)


def _arms(column: str, values: list[str]) -> Arms:
    values = sorted(values, key=lambda one: [word.zfill(12) for word in words_of(one)])
    named = list(filter(_is_control, values))
    named += [one for pattern in (_CONTROL, _UNCHANGED) for one in values if mentions(pattern, one)]
    control, why = (named[0], "by its name") if named else (values[0], "only as it sorts first")
    others = [one for one in values if not mentions(_CHANGED, one)]
    if not named and len(others) == 1:
        control, why = others[0], "by the other arms' names"
    yes = [one for one in values if snake_case(one) in ("1", "true", "yes")]
    if yes and len(values) == 2 and mentions(_CONTROL, column):
        control, why = yes[0], "by the column's name"
    return Arms(column, control, [one for one in values if one != control], why)


def _is_control(value: str) -> bool:
    return bool(re.fullmatch(rf"({_CONTROL})(_group|_\d+)?", snake_case(value)))


def aliases(excerpt: Excerpt, arm: str) -> list[str]:
    """The columns that nearly always have one value in each arm, as the name of its page does."""
    found = []
    for name in _few_valued(excerpt) if arm in excerpt.filled else ():
        pairs = excerpt.rows.group_by(arm=arm, value=name).len()
        usual = pairs.sort("len").unique("arm", keep="last")
        if usual["value"].n_unique() > 1 and usual["len"].sum() > _ALIKE * excerpt.rows.height:
            found.append(name)
    return found


def cluster_in(excerpts: Sequence[Excerpt]) -> str | None:
    """An id that several users share."""
    for excerpt in excerpts:
        for name in named_like(f"({SHARED})(_?(id|no|key))?", excerpt.filled):
            rows = excerpt.rows.unique(excerpt.user) if excerpt.user else excerpt.rows
            ids = rows[name].drop_nulls()
            if _MOST_VALUES < ids.n_unique() < len(ids) and not excerpt.varies(name):
                return name
    return None


def groupings(excerpts: Sequence[Excerpt], taken: Collection[str | None]) -> list[str]:
    """Columns with a few values, one to a user, that are no outcomes. Usual traits come first."""
    found = [
        name
        for excerpt in excerpts
        for name in _few_valued(excerpt)
        if name not in taken and not is_outcome(name) and not excerpt.varies(name)
    ]
    return sorted(dict.fromkeys(found), key=lambda name: not is_trait(name))[:_MOST_GROUPINGS]


def _few_valued(excerpt: Excerpt) -> list[str]:
    others = {*named_measures(excerpt), *named_like(USUAL_NAMES["birth_date"], excerpt.filled)}
    return [
        name
        for name in excerpt.filled
        if name not in others
        if column_key(name) == "age"
        or 2 <= excerpt.present(name).n_unique() <= min(_MOST_VALUES, excerpt.users / 2)
    ]
