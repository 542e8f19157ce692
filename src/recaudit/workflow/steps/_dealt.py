"""One shard's rows of a user's table: blocks of rows, and then a row of what goes with them.

A file may hold several tables in turn.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from recaudit.core.files import atomic
from recaudit.errors import InputError
from recaudit.reading.spool import append_frame, frames_in
from recaudit.workflow.steps._files import as_row, from_row


@contextmanager
def dealing(paths: Sequence[Path]) -> Iterator[list[Path]]:
    with ExitStack() as stack:
        yield [stack.enter_context(atomic(path)) for path in paths]


def deal(files: Sequence[Path], blocks: Iterable[tuple[int, pl.DataFrame]]) -> None:
    for shard, rows in blocks:
        with files[shard].open("ab") as file:
            append_frame(file, rows)


def conclude(files: Sequence[Path], beside: Iterable[Mapping[str, Any]]) -> None:
    """`beside` has each shard's arrays, `facts` among them."""
    deal(files, enumerate(map(as_row, beside)))


def read_dealt(path: Path) -> Iterator[tuple[pl.DataFrame, dict[str, Any]]]:
    blocks: list[pl.DataFrame] = []
    with path.open("rb") as file:
        for frame in frames_in(file):
            if "facts" in frame.columns:
                yield _joined(blocks), from_row(frame)
            else:
                blocks.append(frame)


def _joined(blocks: list[pl.DataFrame]) -> pl.DataFrame:
    rows = pl.concat(blocks, how="diagonal_relaxed", rechunk=True)
    blocks.clear()
    return rows


@contextmanager
def counted_in(dealt: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} Any count is of {dealt.parent.name} alone.") from error
