"""Read a large dataset's interactions once, and deal the rows out to the shards."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from recaudit.datasets.event_facts import EventFacts
from recaudit.datasets.event_reader import EventReader
from recaudit.datasets.interactions import parts_in, require_parts, with_parts
from recaudit.datasets.settings import InteractionsFile, Splitting
from recaudit.datasets.shards import dealt_out, even_cuts
from recaudit.datasets.ways import Named
from recaudit.workflow.steps._dealt import conclude, deal, dealing


def run(
    *, table: InteractionsFile, ways: Named | None, cutoff: Splitting | None, dealt: list[Path]
) -> None:
    source = EventReader([(table, None, None)], ways, scratch=dealt[0].parents[1])
    cuts, parts = even_cuts(source.sizes, len(dealt)), set[str]()

    def blocks() -> Iterator[pl.DataFrame]:
        for block in with_parts(source, cutoff):
            parts.update(parts_in(block))
            yield block
        require_parts(parts, source, cutoff)

    facts = TypeAdapter(EventFacts).dump_json(source.facts).decode()
    beside = (
        {
            "facts": [facts],
            "users": source.users.names[first:end],
            "items": source.items.names,
            "ledger": source.book.shard(first, end, with_unowned=not shard).to_frame(),
        }
        for shard, (first, end) in enumerate(pairwise(cuts.tolist()))
    )
    with dealing(dealt) as files:
        deal(files, dealt_out(blocks(), np.diff(cuts).tolist()))
        conclude(files, beside)
    print(f"{table.path}: dealt {len(source.users):,} users to {len(dealt)} shards")
