"""Read, merge and filter a dataset's interactions."""

from pathlib import Path

from recaudit.datasets.events import EventReader
from recaudit.datasets.interactions import prepare
from recaudit.datasets.settings import Filters, InteractionsFile, Splitting
from recaudit.datasets.ways import Named
from recaudit.workflow.steps._files import write


def run(
    *,
    table: InteractionsFile,
    ways: Named | None,
    filters: Filters,
    cutoff: Splitting | None,
    repeats: bool,
    interactions: Path,
    ledger: Path,
) -> None:
    events, book = prepare(EventReader([(table, None, None)], ways), filters, cutoff, repeats)
    write(interactions, events.named())
    write(ledger, book.to_frame())
    print(f"{table.path}: kept {events.rows.height:,} pairs of {len(events.users):,} users")
