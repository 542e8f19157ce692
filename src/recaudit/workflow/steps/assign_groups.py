"""Put each user in a group of every grouping, and count the ledger by those groups."""

from pathlib import Path

import polars as pl

from recaudit.core.files import atomic
from recaudit.datasets.interactions import last_day
from recaudit.datasets.ledger import Ledger
from recaudit.datasets.settings import InteractionsFile, Splitting, UserFile
from recaudit.errors import InputError
from recaudit.groups import accounting
from recaudit.groups.membership import UserSources, assign
from recaudit.groups.settings import GroupSettings
from recaudit.workflow.steps._files import read, read_holdout, write


def run(
    *,
    dataset: str,
    table: InteractionsFile,
    users: UserFile | None,
    settings: GroupSettings,
    cutoff: Splitting | None,
    arm: str | None,
    ledger: Path,
    coded: Path,
    groups: Path,
    intake: Path | None = None,
    people: Path | None = None,
) -> None:
    """A run that reads one grouping asks for `groups` alone."""
    book, holdout = Ledger.from_frame(read(ledger)), read_holdout(coded)
    kept, sources = (
        book.users.places(holdout.users.names),
        UserSources(users, beside=table, arm=arm, day=last_day(book, cutoff)),
    )
    try:
        assigned = assign(sources, book.users, kept, holdout, settings, with_traits=bool(people))
    except InputError as error:
        raise InputError(f"dataset {dataset!r}: {error}") from error
    write(groups, (one.only(kept).to_frame(holdout.users) for one in assigned.people.groupings))
    if intake and people:
        write(
            intake,
            pl.concat(
                [
                    accounting.tally(book, assigned.people.groupings),
                    accounting.remarks(assigned.remarks),
                ]
            ),
        )
        with atomic(people) as scratch:
            assigned.people.only(assigned.population).write(scratch)
    for remark in assigned.remarks:
        if remark.stage == "skipped":
            print(
                f"{dataset}: skipped grouping {' x '.join(remark.about.columns)!r}, as there is "
                f"{remark.reason}"
            )
