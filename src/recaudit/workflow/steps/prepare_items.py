"""Read a dataset's table of items."""

from pathlib import Path

import polars as pl

from recaudit.datasets.item_facts import read_items
from recaudit.datasets.settings import ItemFile
from recaudit.reading.ids import Ids
from recaudit.workflow.steps._files import scan, write


def run(*, table: ItemFile, interactions: Path, item_table: Path) -> None:
    names = scan(interactions).select(pl.col("item_id").unique()).collect(engine="streaming")
    write(item_table, read_items(table, Ids.of(names["item_id"])))
