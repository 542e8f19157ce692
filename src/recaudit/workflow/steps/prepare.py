"""Merge and filter a dataset's interactions, or one shard's."""

from pathlib import Path

from pydantic import TypeAdapter

from recaudit.datasets.event_facts import EventFacts
from recaudit.datasets.event_reader import EventReader
from recaudit.datasets.events import Events
from recaudit.datasets.interactions import filtered, prepare
from recaudit.datasets.ledger import Ledger
from recaudit.datasets.settings import Filters, InteractionsFile, Splitting
from recaudit.datasets.shards import Census
from recaudit.datasets.ways import Named
from recaudit.reading.ids import Ids
from recaudit.workflow.steps._dealt import counted_in, read_dealt
from recaudit.workflow.steps._named import write_named
from recaudit.workflow.steps._splits import write_census, write_events


def run(
    *,
    table: InteractionsFile,
    ways: Named | None,
    filters: Filters,
    cutoff: Splitting | None,
    repeats: bool,
    dealt: list[Path],
    interactions: Path,
    ledger: Path,
    coded: Path,
    census: Path,
) -> None:
    """A shard's rows were `dealt` to it. With one shard, this reads the table itself."""
    if dealt:
        with counted_in(dealt[0]):
            users, events, book = _of_shard(dealt[0], filters, bool(cutoff), repeats)
    else:
        source = EventReader([(table, None, None)], ways)
        users, (events, book) = source.users, prepare(source, filters, cutoff, repeats)
    write_named(interactions, events.rows, events.names)
    write_named(ledger, book.to_frame(), {"user": users.names})
    write_events(coded, events)
    write_census(census, Census.of(events))
    print(f"{table.path}: kept {events.rows.height:,} pairs of {len(events.users):,} users")


def _of_shard(
    path: Path, filters: Filters, cutoff: bool, repeats: bool
) -> tuple[Ids, Events, Ledger]:
    ((rows, beside),) = read_dealt(path)
    facts = TypeAdapter(EventFacts).validate_json(beside["facts"][0])
    users = Ids(beside["users"])
    book = Ledger.from_frame(beside["ledger"], len(users))
    events = Events(users, Ids(beside["items"]), rows)
    return users, filtered(events, book, facts, filters, cutoff=cutoff, repeats=repeats), book
