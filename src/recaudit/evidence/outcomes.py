"""From outcomes, impressions or an experiment to observations."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from recaudit.datasets.item_facts import Labelling
from recaudit.datasets.outcome_rows import MOST_OTHERS, OutcomeRows
from recaudit.datasets.outcomes import Log, Totals, totals_of
from recaudit.datasets.settings import ItemFile, OutcomeFile
from recaudit.datasets.shown import Shown
from recaudit.errors import InputError
from recaudit.evidence.arms import arm_named, armless, without_later_traits
from recaudit.evidence.heavy_tails import capped
from recaudit.evidence.observations import MEASURED, Impressions, Measure, Observations
from recaudit.evidence.setup import Setup
from recaudit.groups import accounting
from recaudit.groups.attributes import NOT_PLAIN, Attribute, Attributes
from recaudit.groups.membership import Assigned, UserSources, assign
from recaudit.groups.settings import GroupSettings, same_columns
from recaudit.metrics.diversity import DIVERSITY, diversity_of
from recaudit.reading.ids import Ids
from recaudit.statistics.arrays import Floats, Ints

_PRIMARY_WEIGHT = 0.6
Accounts = Callable[[], pl.DataFrame]  # makes the table `data`


@dataclass(frozen=True)
class OutcomeSources:
    """The table itself is the setup's. A frame stands in for its file."""

    setup: Setup
    groups: GroupSettings
    users: UserSources
    items: ItemFile | None = None
    frame: Any = None
    item_frame: Any = None

    @property
    def table(self) -> OutcomeFile:
        table = self.setup.outcomes
        assert table
        return replace(table, item=table.item or "item_id") if self.items else table

    @property
    def asked(self) -> list[str]:
        """The user columns that the config names."""
        table, groups = self.table, self.groups
        names = [name for columns in groups.groupings.values() for name in columns]
        if table.arm and self.setup.release and same_columns([table.arm])[0] in same_columns(names):
            raise InputError(
                f"groups: take {table.arm!r} out. Each group is set against its own control anyway."
            )
        names += filter(None, [groups.cluster, table.arm, *table.before.values()])
        return list(dict.fromkeys(names))

    def rows(self, only: Collection[Path] | None = None) -> OutcomeRows:
        rows = OutcomeRows(self.table, self.asked, self.frame, only)
        if self.users.own and not rows.has_ids:
            rows.reader.require([self.table.user])
        return rows

    def assigned(self, users: Ids, kept: Ints, given: Attributes, with_traits: bool) -> Assigned:
        table = self.table
        before = tuple(table.before[name] for name in table.quotients if name in table.before)
        sources = replace(self.users, given=given, arm=table.arm, before=before)
        return assign(sources, users, kept, None, self.groups, with_traits)


class Column(NamedTuple):
    measure: Measure
    values: Floats
    denominators: Floats | None = None
    before: Floats | None = None


def observe_outcomes(sources: OutcomeSources) -> tuple[Observations, pl.DataFrame]:
    """With the table `data`. An experiment's gaps are those in the subject's arm."""
    log = Log.of(sources.rows(), as_names=bool(sources.users.own))
    totals, users = totals_of(log), log.index.users
    shown = Shown.of(log, sources.items, sources.item_frame) if sources.items else None
    impressions = Impressions(log.owned, len(users), np.arange(len(users)), shown)
    everyone, data = observe_totals(sources, users, totals, attributes_of(log, totals), impressions)
    return in_the_subjects_arm(everyone), data()


def observe_totals(
    sources: OutcomeSources, users: Ids, totals: Totals, given: Attributes, impressions: Impressions
) -> tuple[Observations, Accounts]:
    setup, table, kept = sources.setup, sources.table, totals.kept
    assigned = sources.assigned(users, kept, given, setup.audit.segments)
    people, remarks = assigned.people, assigned.remarks
    if table.arm and setup.release:
        people, later = without_later_traits(people, kept)
        remarks += later + armless(people, kept, setup.release.sides)
    columns = _columns(table, totals, assigned.before)
    if shown := impressions.shown:
        columns = _of_items(shown) | columns
        columns = dict(sorted(columns.items(), key=lambda pair: not pair[1].measure.leads))
    listed = list(columns.values())
    observed = Observations(
        setup,
        people,
        MEASURED,
        {name: column.measure for name, column in columns.items()},
        list(columns),
        np.stack([column.values for column in listed]).T[:, :, None],
        {at: one.denominators for at, one in enumerate(listed) if one.denominators is not None},
        before={at: one.before for at, one in enumerate(listed) if one.before is not None},
        impressions=impressions,
    )

    def data() -> pl.DataFrame:
        parts = [accounting.tally(totals.book, people.groupings), accounting.remarks(remarks)]
        return accounting.completed(parts, setup.dataset, setup.audit.withheld_under)

    return observed.only(kept), data


def in_the_subjects_arm(everyone: Observations) -> Observations:
    """For the gaps. That an earlier value predicts the present one is no finding."""
    traits, groups = everyone.people.traits, [one.name for one in everyone.groupings]
    circular = {"activity"} - set(groups) if everyone.before else set()
    people = replace(
        everyone.people, traits=[one for one in traits if one.grouping.name not in circular]
    )
    gaps = replace(everyone, people=people, experiment=everyone)
    if not (subjects := everyone.setup.subjects):
        return gaps
    rows: Ints = np.flatnonzero(arm_named(everyone.people, subjects[0]))
    systems = MEASURED.with_columns(model=pl.lit(subjects[0]))
    return replace(gaps.only(rows), systems=systems)


def attributes_of(log: Log, totals: Totals) -> Attributes:
    source, found = log.source, Attributes(readers=[log.source.reader])
    for name, rows in totals.attributes.items():
        if name in source.asked:
            found.columns[name] = Attribute(source.reader, rows)
        elif source.is_unreadable(name):
            found.others[name] = NOT_PLAIN
        else:
            found.others[name] = Attribute(source.reader, rows)
    found.others |= dict.fromkeys(totals.varying, "differs among a user's rows")
    found.others |= dict.fromkeys(source.unread, f"is past the first {MOST_OTHERS}")
    return found


def _columns(table: OutcomeFile, totals: Totals, before: dict[str, Floats]) -> dict[str, Column]:
    columns = {}
    for at, (name, parts) in enumerate(table.quotients.items()):
        values, denominators = totals.tops[at], totals.bottoms.get(at)
        reading = "Measured elsewhere, and given for each user."
        if denominators is not None:
            divisor = f"that of {parts[1]}" if parts[1:] else "their number of impressions or rows"
            reading = f"The sum of {parts[0]} over a group's users, divided by {divisor}."
        twin = capped(values, denominators)
        measure = Measure(
            name,
            reading,
            "observed",
            name not in table.lower_is_better,
            leads=True,
            weight=None if at else _PRIMARY_WEIGHT / (1 + bool(twin)),
        )
        columns[name] = Column(
            measure, values, denominators, before.get(table.before.get(name, ""))
        )
        if twin and f"{name}_capped" not in table.quotients:
            measure = replace(
                measure,
                label=f"{name} (capped at {twin.cap:,.12g})",
                reading=f"The same, with each user's {name} cut off at the 99th percentile. It can "
                "show a gap that a few large values hide, and it can differ where the means do "
                "not.",
                steadies=name,
            )
            columns[f"{name}_capped"] = columns[name]._replace(measure=measure, values=twin.values)
    return columns


def _of_items(shown: Shown) -> dict[str, Column]:
    reading = "The share of all users who were shown an item, averaged over impressions."
    popularity = Measure("Popularity", reading, "observed", higher_is_better=False)
    columns = {"popularity": Column(popularity, shown.shown @ shown.popularity, shown.impressions)}
    if categories := Labelling.of(shown.table, "category", shown.names):
        diversity = Measure(DIVERSITY.label, DIVERSITY.reading, "observed")
        columns["diversity"] = Column(diversity, diversity_of(shown.shown, categories))
    return columns
