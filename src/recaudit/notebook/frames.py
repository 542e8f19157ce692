"""From a user's frames to observations, by the same functions as the workflow's steps."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self, TypeVar

import numpy as np
import polars as pl
from pydantic import Field, PositiveInt

from recaudit.config.problems import suggestion, validated
from recaudit.core.roles import Role
from recaudit.core.settings import field_names
from recaudit.datasets.event_reader import EventReader
from recaudit.datasets.holdout import Holdout
from recaudit.datasets.interactions import last_day, prepare
from recaudit.datasets.item_facts import read_items
from recaudit.datasets.overview import Overview
from recaudit.datasets.settings import InteractionsFile, ItemFile, OwnLists, UserFile
from recaudit.datasets.top_lists import TopLists
from recaudit.datasets.user_items import UserItems
from recaudit.errors import InputError
from recaudit.evidence.lists import observe_lists
from recaudit.evidence.observations import Observations
from recaudit.evidence.returns import observe_returns
from recaudit.evidence.runs import Replicate, Run, Runs
from recaudit.evidence.setup import Setup
from recaudit.groups import accounting
from recaudit.groups.membership import UserSources, assign
from recaudit.groups.settings import GroupSettings, for_column
from recaudit.lists.cleaned import Cleaned, clean, joined_books
from recaudit.lists.supplied import ListRows, read_lists
from recaudit.metrics import registry
from recaudit.metrics.base import Metric
from recaudit.metrics.deep_ndcg import DEEPEST, depth_for
from recaudit.metrics.own import own_metric
from recaudit.metrics.scoring import lengths_for, score_users, sorted_by_data
from recaudit.models.registry import BUILT_IN, Family
from recaudit.reading.reader import Reader

Frame = Any  # a Polars or pandas frame; naming pandas here would import it
T = TypeVar("T")
_OF_FILES = {"path", "encoding", "separator", "quote", "escape", "columns", "malformed"}
_OF_FILES |= {"part", "held_out"}
_KEYS = sorted(
    {key for kind in (InteractionsFile, UserFile, ItemFile, OwnLists) for key in field_names(kind)}
    - _OF_FILES
    | {"arm"}
)


@dataclass(frozen=True)
class Naming:
    """The argument `columns`: a file's keys, for every frame that has them."""

    keys: Mapping[str, Any]

    @classmethod
    def of(cls, columns: Mapping[str, Any] | None) -> Self:
        keys = validated(dict[str, Any], columns or {}, "columns")
        if stray := keys.keys() - set(_KEYS):
            raise InputError(f"columns.{min(stray)}: unknown key; {suggestion(min(stray), _KEYS)}")
        return cls(keys)

    def table(self, kind: type[T], name: str, **more: Any) -> T:
        own = {key: value for key, value in self.keys.items() if key in field_names(kind)}
        return validated(kind, own | more | {"path": f"`{name}`"}, "columns")

    def users(self, frame: Frame | None) -> UserFile | None:
        return None if frame is None else self.table(UserFile, "users")

    def lists(self, name: str, frame: Frame) -> OwnLists:
        """They are dated if they have the held-out rows' column of times, or `made_at`."""
        reader, time = Reader(self.table(OwnLists, name), [], frame=frame), self.keys.get("time")
        columns = filter(reader.has, (time, "made_at") if time else ())
        return self.table(OwnLists, name, time=next(columns, None))

    def rows(self, name: str, frame: Frame) -> InteractionsFile:
        """Training rows may lack the ratings and times that the held-out ones have."""
        table = self.table(InteractionsFile, name)
        reader = Reader(table, [], frame=frame)
        absent = [
            key
            for key in ("rating", "time")
            if name != "held_out" and not reader.has(self.keys.get(key) or "")
        ]
        return self.table(InteractionsFile, name, **dict.fromkeys(absent))


def group_settings(**given: Any) -> GroupSettings:
    if isinstance(given.get("groups"), str):
        given["groups"] = [given["groups"]]
    return validated(
        GroupSettings, {key: value for key, value in given.items() if value is not None}
    )


def observe(
    setup: Setup,
    lists: Frame | Mapping[str, Frame],
    frames: Mapping[str, Frame | None],
    naming: Naming,
    *,
    k: int | Sequence[int] | None,
    metrics: Sequence[str | Callable[..., Any]] | None,
    grouping: GroupSettings,
    families: Mapping[str, str],
) -> tuple[Iterator[Observations], pl.DataFrame]:
    """The observations at each k, and the table `data`. The lists give `setup` its roles."""
    settings, filters, repeats = setup.audit, setup.filters, setup.repeats
    lengths: Any = Annotated[list[PositiveInt], Field(min_length=1)]
    ks = (
        None
        if k is None
        else list(dict.fromkeys(validated(lengths, np.atleast_1d(k).tolist(), "k")))
    )
    chosen = _metrics(metrics)
    families = validated(dict[str, Family], families, "families")
    if frames["held_out"] is None:
        raise InputError("`held_out` must be a frame")
    if filters.min_rating is not None and not naming.keys.get("rating"):
        raise InputError("`min_rating` needs the column of ratings: pass columns={'rating': NAME}")
    parts = {"train": "train", "valid": "valid", "held_out": "test"}
    tables = [
        (naming.rows(name, frames[name]), frames[name], part)
        for name, part in parts.items()
        if frames[name] is not None
    ]
    ways: Any = for_column(grouping.values, naming.keys.get("via") or "via")
    source = EventReader(tables, ways)
    events, book = prepare(source, filters, repeats=repeats)
    holdout = Holdout.of(events, repeats)
    del events
    if not len(evaluated := np.flatnonzero(holdout.held_out)):
        raise InputError("`held_out`: no row is left once rejected ones are dropped")
    kept, overview = book.of_stage("kept")[0].users, Overview.of([lambda: holdout])
    people = UserSources(
        naming.users(frames["users"]),
        frames["users"],
        *tables[-1][:2],
        setup.arm_column,
        last_day(book, None),
    )
    assigned = assign(people, source.users, kept, overview, grouping, with_traits=settings.segments)
    known = assigned.people.only(assigned.population)
    members = known.groupings
    items = (
        None
        if frames["items"] is None
        else read_items(naming.table(ItemFile, "items"), holdout.items, frames["items"])
    )
    accounts = [
        accounting.tally(book, assigned.people.groupings),
        accounting.remarks(assigned.remarks),
    ]
    accounts.append(
        accounting.tally(accounting.evaluation_ledger([holdout], items, fixed=True), members)
    )

    runs, roles, supplied = {}, {}, _by_model(lists, naming, holdout)
    for name in list(supplied):
        cleaned = clean(supplied.pop(name), holdout, max([DEEPEST, *(ks or ())]))
        runs[name] = [_scored(cleaned, holdout, chosen, items, ks, name)]
        entry = BUILT_IN.get(name)
        roles[name] = Role(families.get(name) or (entry.family if entry else "other"))
        accounts.append(
            accounting.tally(joined_books([cleaned.book], [cleaned.counts]), members, name)
        )
        del cleaned
    usable, skipped = sorted_by_data(chosen, holdout, items)
    replicate = Replicate(1, None, overview.only(evaluated))
    evidence = Runs([replicate], runs, usable, items, skipped_metrics=skipped)
    setup = replace(setup, roles=roles, has_items=items is not None, chose_k=bool(ks))
    data = accounting.completed(accounts, setup.dataset, settings.withheld_under)
    returns = observe_returns(setup, known, overview)
    return observe_lists(setup, known.only(evaluated), evidence, returns), data


def _scored(
    cleaned: Cleaned,
    holdout: Holdout,
    metrics: Mapping[str, Metric],
    items: pl.DataFrame | None,
    chosen: list[int] | None,
    name: str,
) -> Run:
    lists, servings, counts, _ = cleaned
    ks = lengths_for(chosen, counts["longest"], name)
    depth = depth_for(counts["longest"], ks)
    scores = score_users(holdout, lists, metrics, ks, items, depth=depth, servings=servings)
    top = TopLists(cleaned.one_each.items[:, : max(ks)], lists.names)
    top = top.only(np.flatnonzero(holdout.held_out))

    def shown(k: int) -> UserItems:
        return UserItems.of(top.matrix(k), top.names)

    return Run(lambda: [scores], scores.of_items.__getitem__, shown, supplied=counts)


def _metrics(entries: Sequence[str | Callable[..., Any]] | None) -> dict[str, Metric]:
    entries = [entries] if isinstance(entries, str) else entries
    names = None if entries is None else [one for one in entries if isinstance(one, str)]
    for name in names or ():
        if ":" not in name and name not in registry.BUILT_IN:
            raise InputError(
                f"metrics: unknown metric {name!r}; {suggestion(name, registry.BUILT_IN)}"
            )
    loaded = {registry.name_of(entry): registry.load(entry) for entry in registry.completed(names)}
    own = [own_metric(one) for one in entries or () if not isinstance(one, str)]
    registry.check_own_names(
        [one.label for one in own] + [registry.name_of(name) for name in names or () if ":" in name]
    )
    return loaded | {one.label: one for one in own}


def _by_model(
    lists: Frame | Mapping[str, Frame], naming: Naming, holdout: Holdout
) -> dict[str, ListRows]:
    if not isinstance(lists, Mapping):
        found = read_lists(naming.lists("lists", lists), holdout, lists, by="model")
        return {name or "model": rows for name, rows in found.items()}
    if not lists:
        raise InputError("`lists` names no model")
    return {
        str(name): read_lists(naming.lists(f"lists[{name!r}]", one), holdout, one)[""]
        for name, one in lists.items()
    }
