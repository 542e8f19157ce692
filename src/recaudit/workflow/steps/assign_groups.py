"""Put each user in a group of every grouping, and count the ledger by those groups."""

from pathlib import Path

import polars as pl

from recaudit.core.files import atomic
from recaudit.datasets.interactions import last_day
from recaudit.datasets.ledger import Ledger
from recaudit.datasets.overview import Overview
from recaudit.datasets.settings import InteractionsFile, Splitting, UserFile
from recaudit.errors import InputError
from recaudit.groups import accounting
from recaudit.groups.membership import UserSources, assign
from recaudit.groups.settings import GroupSettings
from recaudit.reading.ids import Ids
from recaudit.workflow.steps._files import write
from recaudit.workflow.steps._named import read_named, write_named
from recaudit.workflow.steps._splits import holdout_readers


def run(
    *,
    dataset: str,
    table: InteractionsFile,
    users: UserFile | None,
    settings: GroupSettings,
    cutoff: Splitting | None,
    arm: str | None,
    ledgers: list[Path],
    coded: list[Path],
    censuses: list[Path],
    groups: Path,
    intake: Path | None = None,
    people: Path | None = None,
) -> None:
    """A run that reads one grouping asks for `groups` alone."""
    holdout = Overview.of(holdout_readers(coded, censuses), with_test_rows=False)
    book, read = _ledger(ledgers)
    kept = book.of_stage("kept")[0].users
    sources = UserSources(users, beside=table, arm=arm, day=last_day(book, cutoff))
    try:
        assigned = assign(sources, read, kept, holdout, settings, with_traits=bool(people))
    except InputError as error:
        raise InputError(f"dataset {dataset!r}: {error}") from error
    frames = (frame for one in assigned.people.groupings for frame in one.only(kept).frames(kept))
    write_named(groups, frames, {"user": read.names})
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


def _ledger(shards: list[Path]) -> tuple[Ledger, Ids]:
    """With the ids of all users who were read."""
    books, names = [], []
    for rows, ids in (read_named(path, "user") for path in shards):
        rows = rows.with_columns(pl.col("user").replace(-1, None))
        books.append(Ledger.from_frame(rows, len(ids["user"])))
        names.append(ids["user"].names)
    return Ledger.joined(books), Ids(pl.concat(names, rechunk=True))
