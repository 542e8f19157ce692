"""Turn a user's own lists into a run like any other."""

import time
from pathlib import Path

import polars as pl

from recaudit.datasets.lists import clean_lists, read_lists
from recaudit.datasets.settings import OwnLists
from recaudit.errors import InputError
from recaudit.files import atomic
from recaudit.runs import checksum, write_record

_NO_TRAINING = pl.Schema(
    {"epoch": pl.Int64()} | dict.fromkeys(["loss", "valid_ndcg", "seconds"], pl.Float64())
)


def run(
    *,
    table: OwnLists,
    split: Path,
    seed: int,
    depth: int,
    recommendations: Path,
    training: Path,
    record: Path,
) -> None:
    start = time.perf_counter()
    rows, skipped = read_lists(table)
    try:
        lists, counts = clean_lists(rows, pl.read_parquet(split, glob=False), depth)
    except InputError as error:
        raise InputError(f"{table.path}: {error}") from error
    counts["skipped_lines"] = skipped
    print(f"{table.path}:", ", ".join(f"{name} {n:,}" for name, n in counts.items() if n))
    with atomic(recommendations) as scratch:
        lists.write_parquet(scratch)
    with atomic(training) as scratch:
        _NO_TRAINING.to_frame().write_parquet(scratch)
    write_record(
        record,
        data_checksum=checksum(split),
        model="recommendations",
        family="other",
        seed=seed,
        settings={},
        evaluation={"depth": depth, "negatives": None},
        device="cpu",
        seconds=time.perf_counter() - start,
        health=None,
        lists=counts,
    )
