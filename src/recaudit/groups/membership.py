"""Every user's group in every grouping. Files and frames both come this way."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from recaudit.datasets.overview import Overview
from recaudit.datasets.settings import UserFile
from recaudit.errors import InputError
from recaudit.groups.accounting import Remark, unsearched
from recaudit.groups.attributes import Attribute, Attributes
from recaudit.groups.behaviour import behaviour, earlier_behaviour
from recaudit.groups.binning import Classified, ages, classify, intersect, user_numbers
from recaudit.groups.clusters import clusters_of
from recaudit.groups.group import Group
from recaudit.groups.groupings import Grouping, everyone
from recaudit.groups.people import People
from recaudit.groups.settings import BEHAVIOURS, GroupSettings, for_column, same_columns
from recaudit.groups.traits import Trait, as_trait, trait_of
from recaudit.reading.ids import Ids
from recaudit.reading.settings import UserRows, column_key

_MOST_TRAITS = 50


@dataclass(frozen=True)
class UserSources:
    own: UserFile | None = None
    frame: Any = None  # in place of the file `own`
    beside: UserRows | None = None  # a table that may hold further columns
    beside_frame: Any = None
    arm: str | None = None  # the column that says which system each user was shown
    day: date | None = None  # on which ages are taken, unless `own` names one
    given: Attributes | None = None  # further columns, already read
    before: tuple[str, ...] = ()  # the columns of measures before a test, the primary one first


@dataclass(frozen=True)
class Assigned:
    people: People  # all users who were read, to show whom the filters fall on
    remarks: list[Remark]
    population: np.ndarray  # the places of those who were kept, and then of any strangers
    before: dict[str, np.ndarray]


def assign(
    sources: UserSources,
    users: Ids,
    kept: np.ndarray,
    holdout: Overview | None,
    settings: GroupSettings,
    with_traits: bool = True,
) -> Assigned:
    """`kept` holds the places of the users who passed the filters, who are those of `holdout`.

    If there are held-out rows alone, only the user file knows of the users who did not return.
    """
    names = list(dict.fromkeys(name for columns in settings.groupings.values() for name in columns))
    asked = list(
        dict.fromkeys([*names, *filter(None, [settings.cluster, sources.arm, *sources.before])])
    )
    found = read_attributes(
        sources, asked, users, settings, bool(holdout and not holdout.has_history)
    )
    count = len(users) + found.strangers
    population = np.append(kept, np.arange(len(users), count))
    columns = {
        name: classify(name, one, count, settings)
        for name, one in found.columns.items()
        if name in names
    }
    clusters = arms = None
    if name := settings.cluster:
        clusters = clusters_of(name, _required(found, name, "cluster"), count, settings)
    if name := sources.arm:
        arms = classify(name, _required(found, name, "arm"), count, settings).grouping
    before = {
        name: user_numbers(name, _required(found, name, "earlier value"), count)
        for name in sources.before
    }
    for reader in found.readers:
        reader.finish()

    def derived(name: str) -> Classified:
        kind, edges = column_key(name), for_column(settings.bins, name)
        if not holdout:
            grouping = earlier_behaviour(kind, before[sources.before[0]], edges)
            return Classified(replace(grouping, name=name), {})
        grouping = behaviour(kind, holdout, edges)
        return Classified(_widened(replace(grouping, name=name), kept, count), {})

    behaviours = (
        BEHAVIOURS if holdout and holdout.has_history else ("activity", "history") * bool(before)
    )
    for name in names if not holdout else ():
        if name not in columns and column_key(name) in {*BEHAVIOURS} - {*behaviours}:
            raise InputError(
                f"groups: {name!r} must come from before the outcomes, or they would choose their "
                "own groups. Give a column of that name or, for activity and history, the "
                "measure's "
                "earlier value in `before`."
            )
    columns |= {n: derived(n) for n in names if n not in columns and column_key(n) in behaviours}
    wanted = {n: parts for n, parts in settings.groupings.items() if set(parts) <= columns.keys()}
    remarks = [Remark("noted", why, number) for why, number in found.notes.items() if number]
    for name, parts in settings.groupings.items():
        if name not in wanted:
            absent = next(part for part in parts if part not in columns)
            whole = Group("named", parts)
            remarks.append(Remark("skipped", f"no column {absent!r}", len(kept), whole))
    if not wanted and (settings.chosen or behaviours or not sources.arm):
        if settings.chosen or not behaviours:
            files = "; ".join(f"{one.table.path} has {one.header}" for one in found.readers)
            raise InputError(
                f"the data have none of the groupings {', '.join(map(repr, settings.groupings))}. "
                f"Choose `groups` from {', '.join([*behaviours, 'their columns'])}: {files}."
            )
        return assign(
            sources, users, kept, holdout, replace(settings, groups=behaviours), with_traits
        )
    groupings = [
        intersect(n, [columns[part].grouping for part in parts]) for n, parts in wanted.items()
    ]
    for grouping, parts in zip(groupings, wanted.values(), strict=True):
        _refuse_crowd(
            grouping, kept, settings.max_groups * (1 if len(parts) == 1 else 10), found, parts[0]
        )
        if len(parts) == 1:
            remarks += _unknowns(grouping, columns[parts[0]], kept)
    people = People(groupings or [everyone(count)], clusters=clusters, arms=arms)
    if not with_traits:
        return Assigned(people, remarks, population, before)

    traits: dict[str, Trait | str] = {
        name: as_trait(one.grouping, for_column(settings.bins, name))
        for name, one in columns.items()
    }
    traits |= {name: trait_of(name, one, count, settings) for name, one in found.others.items()}
    for name in behaviours:
        if name not in same_columns(traits):
            traits[name] = as_trait(derived(name).grouping, for_column(settings.bins, name))
    usable = [name for name, one in traits.items() if isinstance(one, Trait)]
    traits |= dict.fromkeys(usable[_MOST_TRAITS:], f"is past the first {_MOST_TRAITS}")
    remarks += unsearched(
        {name: why for name, why in traits.items() if isinstance(why, str)}, len(kept)
    )
    searched = [one for one in traits.values() if isinstance(one, Trait)]
    return Assigned(replace(people, traits=searched), remarks, population, before)


def _required(found: Attributes, name: str, role: str) -> Attribute:
    if name not in found.columns:
        files = "; ".join(f"{one.table.path} has {one.header}" for one in found.readers)
        raise InputError(f"no column {name!r} gives each user's {role}: {files}")
    return found.columns[name]


def read_attributes(
    sources: UserSources,
    names: list[str],
    users: Ids,
    settings: GroupSettings,
    strangers: bool = False,
) -> Attributes:
    found, own = Attributes(), sources.own
    if own and own.birth_date:
        asked = [name for name in names if column_key(name) == "age"]
        found.read(
            own,
            [*(n for n in names if n not in asked), own.birth_date],
            users,
            sources.frame,
            own=True,
            with_strangers=strangers,
        )
        if own.birth_date not in found.columns:
            raise InputError(
                f"{own.path}: no column {own.birth_date!r}; it has {found.readers[0].header}"
            )
        if not (day := own.age_on or sources.day):
            raise InputError(f"{own.path}: set `age_on`, the day on which ages are to be taken")
        born = (
            found.columns[own.birth_date]
            if own.birth_date in names
            else found.columns.pop(own.birth_date)
        )
        (found.columns if asked else found.others)[(asked or ["age"])[0]] = ages(
            born, settings, day
        )
    elif own:
        found.read(own, names, users, sources.frame, own=True, with_strangers=strangers)
    if sources.beside and set(names) - found.columns.keys():
        found.read(sources.beside, names, users, sources.beside_frame, own=False)
    if given := sources.given:
        found.readers += given.readers
        found.columns = given.columns | found.columns
        found.others |= {
            name: one for name, one in given.others.items() if name not in found.others
        }
    return found


def _widened(grouping: Grouping, kept: np.ndarray, users: int) -> Grouping:
    """Users whom the filters dropped are unknown."""
    codes, numbers = np.full(users, len(grouping.groups) - 1, np.int32), None
    codes[kept] = grouping.codes
    if grouping.numbers is not None:
        numbers = np.full(users, np.nan)
        numbers[kept] = grouping.numbers
    return replace(grouping, codes=codes, numbers=numbers)


def _unknowns(grouping: Grouping, column: Classified, kept: np.ndarray) -> list[Remark]:
    if not grouping.sizes[~grouping.named].any():
        return []
    left = np.zeros(len(grouping.codes), bool)
    left[kept] = ~grouping.known[kept]
    counts = {}
    for reason, users in column.unknown.items():
        before = left.sum()
        left[users] = False
        counts[reason] = before - left.sum()
    counts["no value"] = left.sum()
    return [
        Remark("unknown", why, int(n), Group("unknown", grouping.columns))
        for why, n in sorted(counts.items())
        if n
    ]


def _refuse_crowd(
    grouping: Grouping, kept: np.ndarray, limit: int, found: Attributes, column: str
) -> None:
    """Thousands of groups would leave none large enough to judge, and take hours to audit."""
    if len(grouping.groups) > limit and (count := grouping.only(kept).named.sum()) > limit:
        place = f"{found.columns[column].reader.table.path}: " if column in found.columns else ""
        raise InputError(
            f"{place}grouping {grouping.name!r} has {count:,} values, over the limit of {limit:,} "
            "groups. Give a numeric column edges in `bins`, choose a coarser column, or raise "
            "`max_groups`."
        )
