"""Turn a user's own lists, or one shard of them, into a run like any other."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import TypeAdapter

from recaudit.core.checksums import checksum
from recaudit.core.record import Record
from recaudit.core.run_files import EPOCHS, LISTS, write_empty
from recaudit.datasets.holdout import Holdout
from recaudit.datasets.settings import OwnLists
from recaudit.lists.cleaned import clean
from recaudit.lists.list_reader import Reading
from recaudit.lists.supplied import ListRows, in_order, read_lists, require_valid_rows
from recaudit.workflow.steps._dealt import read_dealt
from recaudit.workflow.steps._files import write
from recaudit.workflow.steps._runs import write_lists, write_servings, write_unknown
from recaudit.workflow.steps._splits import holdout_readers


def run(
    *,
    table: OwnLists,
    validation_table: OwnLists | None,
    repeats: bool,
    family: str,
    split: Path,
    coded: Path,
    censuses: list[Path],
    dealt: list[Path],
    seed: int,
    depth: int,
    recommendations: Path,
    validation: Path,
    training: Path,
    record: Path,
    ledger: Path,
    unknown: Path,
    dated: Path | None = None,
) -> None:
    """A shard's rows were `dealt` to it. With one shard, this reads the tables itself."""
    started = time.perf_counter()
    holdout = holdout_readers([coded], censuses, repeats)[0]()
    tables = read_dealt(dealt[0]) if dealt else None
    cleaned = clean(_rows(table, holdout, tables), holdout, depth)
    counts = cleaned.counts
    print(f"{table.path}:", ", ".join(f"{name} {n:,}" for name, n in counts.items() if n))
    write_lists(recommendations, cleaned.one_each, holdout)
    if dated and cleaned.servings is not None:
        write_servings(dated, cleaned.lists, cleaned.servings)
    write(ledger, cleaned.book.to_frame())
    names = [cleaned.lists.names]
    del cleaned
    if validation_table:
        require_valid_rows(validation_table, holdout.has_valid)
        trial = holdout.for_validation(seed)
        cleaned = clean(_rows(validation_table, trial, tables), trial, depth)
        write_lists(validation, cleaned.lists, trial)
        names.append(cleaned.lists.names)
        counts["deepest_validation"] = cleaned.counts["deepest"]
    else:
        write_empty(validation, LISTS)
    write_unknown(unknown, holdout, *names)
    write_empty(training, EPOCHS)
    Record(
        model="recommendations",
        family=family,
        seed=seed,
        evaluation={"depth": depth, "negatives": None},
        data_checksum=checksum(split),
        seconds=round(time.perf_counter() - started, 2),
        lists=counts,
    ).write(record)


def _rows(
    table: OwnLists, holdout: Holdout, dealt: Iterator[tuple[pl.DataFrame, dict[str, Any]]] | None
) -> ListRows:
    if dealt is None:
        return read_lists(table, holdout)[""]
    rows, beside = next(dealt)
    return in_order(rows, holdout, beside, TypeAdapter(Reading).validate_json(beside["facts"][0]))
