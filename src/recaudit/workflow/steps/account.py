"""Complete a dataset's accounting with who is evaluated, and what supplied lists lack."""

from pathlib import Path

from recaudit.datasets.ledger import Ledger
from recaudit.groups import accounting as accounts
from recaudit.groups.people import People
from recaudit.workflow.steps._files import read, read_holdout, read_if_given, write


def run(
    *,
    dataset: str,
    fixed: bool,
    withheld_under: int | None,
    imported: list[str],
    intake: Path,
    people: Path,
    coded: list[Path],
    item_table: list[Path],
    ledgers: list[Path],
    accounting: Path,
) -> None:
    """`coded` are the first seed's holdouts, and `ledgers` those of the `imported` runs."""
    holdouts = [read_holdout(split) for split in coded]
    users = holdouts[0].users
    members = People.read(people).groupings
    book = accounts.evaluation_ledger(holdouts, read_if_given(item_table), fixed=fixed)
    parts = [read(intake), accounts.tally(book, members)]
    for model, path in zip(imported, ledgers, strict=True):
        parts.append(accounts.tally(Ledger.from_frame(read(path), users), members, model))
    write(accounting, accounts.completed(parts, dataset, withheld_under))
