"""Complete a dataset's accounting with who is evaluated, and what supplied lists lack."""

from pathlib import Path

from recaudit.core.record import read_record
from recaudit.datasets.ledger import Ledger
from recaudit.groups import accounting as accounts
from recaudit.groups.people import People
from recaudit.lists.cleaned import joined_books
from recaudit.workflow.steps._files import read, read_if_given, write
from recaudit.workflow.steps._splits import holdout_readers, in_runs_of, read_censuses


def run(
    *,
    dataset: str,
    fixed: bool,
    withheld_under: int | None,
    imported: list[str],
    shards: int,
    intake: Path,
    people: Path,
    coded: list[Path],
    censuses: list[Path],
    item_table: list[Path],
    ledgers: list[Path],
    records: list[Path],
    accounting: Path,
) -> None:
    """`coded` are the first seed's splits, and `ledgers` and `records` those of the `imported`
    runs."""
    folds = map(holdout_readers, in_runs_of(shards, coded), in_runs_of(shards, censuses))
    members, items = People.read(people).groupings, read_if_given(item_table)
    book = Ledger.joined(
        accounts.evaluation_ledger([holdout() for holdout in shard], items, fixed=fixed)
        for shard in zip(*folds, strict=True)
    )
    parts = [read(intake), accounts.tally(book, members)]
    sizes = [one.users for one in read_censuses(censuses[:shards])]
    runs = zip(imported, in_runs_of(shards, ledgers), in_runs_of(shards, records), strict=True)
    for model, own_ledgers, own_records in runs:
        books = map(Ledger.from_frame, map(read, own_ledgers), sizes)
        book = joined_books(books, [read_record(path).lists or {} for path in own_records])
        parts.append(accounts.tally(book, members, model))
    write(accounting, accounts.completed(parts, dataset, withheld_under))
