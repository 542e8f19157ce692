"""Read a dataset's table of items."""

from pathlib import Path

from recaudit.datasets.item_facts import read_items
from recaudit.datasets.settings import ItemFile
from recaudit.reading.ids import Ids
from recaudit.workflow.steps._files import write
from recaudit.workflow.steps._splits import read_census, read_names


def run(*, table: ItemFile, coded: Path, censuses: list[Path], item_table: Path) -> None:
    names = read_names(coded, "items").filter(read_census(censuses).used_items)
    write(item_table, read_items(table, Ids(names)))
