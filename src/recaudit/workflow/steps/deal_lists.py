"""Read a large study's own lists once, and deal the rows out to the shards."""

from dataclasses import replace
from pathlib import Path

import polars as pl
from pydantic import TypeAdapter

from recaudit.datasets.settings import OwnLists
from recaudit.datasets.shards import dealt_out
from recaudit.lists.list_reader import ListReader, Reading
from recaudit.lists.supplied import require_valid_rows
from recaudit.reading.ids import Ids
from recaudit.reading.times import units_in_a_second
from recaudit.workflow.steps._dealt import conclude, deal, dealing
from recaudit.workflow.steps._splits import read_census, read_names, require_test_rows


def run(
    *,
    table: OwnLists,
    validation_table: OwnLists | None,
    coded: list[Path],
    censuses: list[Path],
    dealt: list[Path],
) -> None:
    census, names = read_census(censuses), [read_names(path, "users") for path in coded]
    require_test_rows(census, censuses[0].parents[2])
    users, items = Ids(pl.concat(names, rechunk=True)), Ids(read_names(coded[0], "items"))
    span = census.tested.times
    tables = [(table, span[1] / units_in_a_second(span[1]) if span else None)]
    if validation_table:
        require_valid_rows(validation_table, bool(census.by_item[1].any()))
        tables.append((validation_table, None))
    with dealing(dealt) as files:
        for own, last_test in tables:
            source = ListReader(own, users, items, last_test, scratch=dealt[0].parents[1])
            _deal(source, list(map(len, names)), files)
            del source


def _deal(source: ListReader, sizes: list[int], files: list[Path]) -> None:
    strangers, reading = source.unknown["user"], source.reading
    deal(files, dealt_out(source.blocks(), sizes, len(strangers)))
    uncounted = replace(reading, counts=dict.fromkeys(reading.counts, 0))  # shards' counts add up
    beside = (
        {
            "facts": [TypeAdapter(Reading).dump_json(uncounted if shard else reading).decode()],
            "user": strangers.gather_every(len(files), shard),
            "item": source.unknown["item"],
        }
        for shard in range(len(files))
    )
    conclude(files, beside)
