"""A config that audits outcomes, impressions or an experiment."""

from datetime import UTC, date, datetime
from typing import Any

from recaudit.errors import InputError
from recaudit.groups.settings import DEFAULT_MISSING
from recaudit.guessing.draft import SURFACE, Draft, entry, written
from recaudit.guessing.excerpt import Excerpt
from recaudit.guessing.file_roles import FileLook
from recaudit.guessing.measures import (
    earlier_values,
    is_earlier,
    is_harm,
    named_measures,
    quantities,
)
from recaudit.guessing.user_columns import Arms, aliases, arm_in, cluster_in, groupings
from recaudit.reading.usual_names import mentions, named_like

_MOST_MEASURES, _MOST_CONTEXTS, _MOST_CONTEXT_VALUES = 8, 4, 100
_CONTEXT = rf"{SURFACE}|position|pos|rank|slot|device|platform"
_IMPRESSIONS = r"((n|num|total)_)?impressions|impression_count"


def draft_outcomes(table: FileLook, users: FileLook | None, items: FileLook | None) -> Draft:
    draft, looks = Draft(), [table, *filter(None, [users])]
    excerpts = [look.excerpt for look in looks]
    is_log = table.excerpt.repeats() and "time" in table.keys
    arms, cluster = next(filter(None, map(arm_in, excerpts)), None), cluster_in(excerpts)
    if not is_log and table.excerpt.rows.height > 2 * table.excerpt.users:
        raise InputError(
            f"{table.path}: a user has several rows, but no column looks like their items or "
            f"their time; it has {table.excerpt.reader.header}. Write the config by hand."
        )
    context = _context(table.excerpt) if is_log else []
    taken = [cluster, *context, *table.keys.values()]
    if arms:
        taken += [arms.column, *(name for one in excerpts for name in aliases(one, arms.column))]
    measures = _measures(table, taken)
    steady = [name for one in excerpts for name in quantities(one) if not one.varies(name)]
    earlier = {name: found for name in measures if (found := earlier_values(name, steady))}
    taken += [*measures, *(name for names in earlier.values() for name in names)]
    unnamed = [name for name in quantities(table.excerpt) if name not in taken]
    taken += unnamed  # any may be an outcome
    _add_groups(draft, looks, groupings(excerpts, taken), is_experiment=bool(arms))
    draft.set(0, "cluster", cluster, "a guess: users who share it are not independent")
    if arms:
        _add_release(draft, arms)

    draft.add(0, "\nsources:\n  own:\n    outcomes:")
    keys = entry(table, "user") | (entry(table, "time") if is_log else {})
    for key, value in keys.items():
        draft.set(3, key, value)
    if table.role == "impressions" and (items or table.keys["item"] in table.excerpt.arrays):
        draft.set(3, "item", table.keys["item"])
    if arms:
        sentence = f"Guessed that {arms.column!r} was assigned at random. If not, this is no test."
        draft.set_and_tell(3, "arm", arms.column, sentence)
    _add_measures(draft, table, measures, "decides the release" if arms else "is the primary one")
    if others := [*measures[_MOST_MEASURES:], *unnamed]:
        draft.add(3, f"# Other numbers, which may be measures or groups: {written(others)}")
    before = {name: earlier[name][0] for name in measures[:_MOST_MEASURES] if name in earlier}
    draft.set(3, "before", before, "a guess: these must date from before any test")
    draft.set(3, "context", context, "a guess: columns whose mix may explain a gap")
    draft.set(2, "users", users and entry(users, "user"))
    draft.set(2, "items", items and entry(items, "item", "categories", "provider"))
    return draft


def _context(excerpt: Excerpt) -> list[str]:
    return [
        name
        for name in excerpt.filled
        if mentions(_CONTEXT, name) and name not in named_measures(excerpt) and excerpt.varies(name)
        if excerpt.rows[name].n_unique() <= _MOST_CONTEXT_VALUES
    ][:_MOST_CONTEXTS]


def _measures(table: FileLook, taken: list[Any]) -> list[str]:
    """Clicks first, then other flags, then amounts, and harms last.

    If no name shows a measure, any number in a user's only row may be one.
    """
    excerpt = table.excerpt
    names = [*filter(None, [table.clicks]), *named_measures(excerpt)]
    if not names and not excerpt.repeats():
        names = [name for name in quantities(excerpt) if not is_earlier(name)]
    if not (names := [name for name in dict.fromkeys(names) if name not in taken]):
        raise InputError(
            f"{table.path}: no column looks like items or outcomes; it has "
            f"{excerpt.reader.header}. Name a log of interactions too, or write the config by hand."
        )

    def place(name: str) -> tuple[bool, ...]:
        is_amount = name in excerpt.filled and excerpt.present(name).n_unique() > 2
        return name != table.clicks, is_harm(name), is_amount

    return sorted(names, key=place)


def _add_measures(draft: Draft, table: FileLook, measures: list[str], first_does: str) -> None:
    sentence = f"Guessed from their names. The first, {measures[0]!r}, {first_does}."
    draft.set_and_tell(3, "measures", measures[:_MOST_MEASURES], sentence)
    if table.clicks and (shown := named_like(_IMPRESSIONS, table.excerpt.filled)):
        draft.set(3, "ratios", {"per_impression": [table.clicks, shown[0]]})
    if harms := [name for name in measures[:_MOST_MEASURES] if is_harm(name)]:
        sentence = f"Guessed that less is better only of {', '.join(map(repr, harms))}."
        draft.set_and_tell(3, "lower_is_better", harms, sentence)
    else:
        draft.told.append("lower_is_better: Guessed that more is better of every measure.")
        draft.add(3, "lower_is_better: []", "name the measures that count a harm")


def _add_groups(
    draft: Draft, looks: list[FileLook], groups: list[str], *, is_experiment: bool
) -> None:
    bins = {
        name: edges
        for look in looks
        if (name := look.keys.get("birth_date", "")) in look.excerpt.filled
        if (edges := _birth_edges(look.excerpt, name))
    }
    groups = [*groups, *bins]
    if groups:
        fixed = " Each must have been fixed before the test." if is_experiment else ""
        draft.add(0, f"# A guess at the columns to compare users by.{fixed}")
        draft.set(0, "groups", groups)
        draft.set(0, "bins", bins)
    elif is_experiment:
        draft.told.append("groups: No column looks like one, so all users are judged together.")
    else:
        raise InputError(
            f"{looks[0].path} looks like outcomes, but no column has a few values, one for each "
            "user, to compare users by. Name a table of users too, or write the config by hand."
        )


def _birth_edges(excerpt: Excerpt, name: str) -> list[int] | list[date]:
    """The quartiles, to the nearest five years."""
    seconds, years = excerpt.seconds(name), excerpt.numbers(name)
    values = years if seconds is None else seconds
    quartiles = [] if values is None else [values.quantile(at) or 0 for at in (0.25, 0.5, 0.75)]
    if seconds is not None:
        quartiles = [datetime.fromtimestamp(one, UTC).year for one in quartiles]
    edges = sorted({5 * round(one / 5) for one in quartiles})
    return edges if seconds is None else [date(year, 1, 1) for year in edges]


def _add_release(draft: Draft, arms: Arms) -> None:
    column, control, candidates, why = arms
    if clashes := {one.lower() for one in (control, *candidates)} & {*DEFAULT_MISSING}:
        missing = [word for word in DEFAULT_MISSING if word not in clashes]
        draft.set(0, "missing", missing, "the default, less the name of an arm")
    sentence = (
        f"Took {column} = {control!r} for the control, {why}. If it is not, swap it: a wrong "
        "control turns gains into losses."
    )
    candidate = candidates if len(candidates) > 1 else candidates[0]
    release = {"baseline": control, "candidate": candidate, "tolerance": 0.05}
    draft.set_and_tell(0, "release", release, sentence)
