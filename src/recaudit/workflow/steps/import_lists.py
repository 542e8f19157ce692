"""Turn a user's own lists into a run like any other."""

import time
from pathlib import Path

from recaudit.core.checksums import checksum
from recaudit.core.record import Record
from recaudit.core.run_files import EPOCHS, LISTS, write_empty
from recaudit.datasets.settings import OwnLists
from recaudit.errors import InputError
from recaudit.lists.cleaned import clean
from recaudit.lists.supplied import read_lists
from recaudit.workflow.steps._files import read_holdout, write, write_servings


def run(
    *,
    table: OwnLists,
    validation_table: OwnLists | None,
    repeats: bool,
    family: str,
    split: Path,
    coded: Path,
    seed: int,
    depth: int,
    recommendations: Path,
    validation: Path,
    training: Path,
    record: Path,
    ledger: Path,
    dated: Path | None = None,
) -> None:
    started, holdout = time.perf_counter(), read_holdout(coded, repeats)
    cleaned = clean(read_lists(table, holdout)[""], holdout, depth)
    lists, servings, counts, book = cleaned
    print(f"{table.path}:", ", ".join(f"{name} {n:,}" for name, n in counts.items() if n))
    write(recommendations, cleaned.one_each.frames(holdout.users))
    if dated and servings:
        write_servings(dated, lists, servings)
    write(ledger, book.to_frame())
    if not validation_table:
        write_empty(validation, LISTS)
    elif not holdout.valid.nnz:
        raise InputError(
            f"{validation_table.path}: the split has no `valid` rows for these lists; set "
            "`valid_from`"
        )
    else:
        trial = holdout.for_validation(seed)
        write(
            validation,
            clean(read_lists(validation_table, trial)[""], trial, depth).lists.frames(trial.users),
        )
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
