"""Reading and writing the files that several steps share."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl

from recaudit.core.files import atomic
from recaudit.datasets.events import Events
from recaudit.datasets.holdout import Holdout
from recaudit.datasets.ids import Coder
from recaudit.datasets.near_misses import own_ids
from recaudit.datasets.top_lists import TopLists
from recaudit.datasets.values import PARTS
from recaudit.errors import InputError


def scan(path: Path) -> pl.LazyFrame:
    rows = pl.scan_parquet(path, glob=False)
    try:
        rows.collect_schema()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} is damaged ({error}). Delete it and run again.") from error
    return rows


def read(path: Path) -> pl.DataFrame:
    return scan(path).collect()


def read_if_given(paths: list[Path]) -> pl.DataFrame | None:
    return read(paths[0]) if paths else None


def write(path: Path, rows: pl.DataFrame | pl.LazyFrame | Iterable[pl.DataFrame]) -> None:
    """Frames that come one at a time are never all in memory."""
    with atomic(path) as scratch:
        if isinstance(rows, pl.DataFrame):
            rows.write_parquet(scratch, compression_level=1)
        elif isinstance(rows, pl.LazyFrame):
            rows.sink_parquet(scratch, compression_level=1)
        else:
            from polars.io.plugins import register_io_source

            frames = iter(rows)
            first = next(frames)

            def source(*_: object) -> Iterable[pl.DataFrame]:
                yield first
                yield from frames

            register_io_source(source, schema=first.schema).sink_parquet(
                scratch, compression_level=1
            )  # type: ignore[arg-type]


def write_tables(paths: Iterable[Path], tables: Mapping[str, pl.DataFrame]) -> None:
    """Each path is named for its table."""
    for path in paths:
        write(path, tables[path.stem])


def write_folder(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files:
        with atomic(folder / name) as scratch:
            scratch.write_bytes(content)


def read_holdout(split: Path, repeats: bool = False, interactions: Path | None = None) -> Holdout:
    """`interactions` has the same rows, and gives their ratings."""
    coders, parts = {"user": Coder(), "item": Coder()}, []
    for batch in scan(split).collect_batches(chunk_size=1 << 20):
        parts.append(batch["part"].cast(PARTS))
        for name, coder in coders.items():
            coder.add(batch[f"{name}_id"])
    ids, rows = [], pl.concat(parts).to_frame()
    for name, coder in coders.items():
        column = coder.finish()
        found, places, _ = own_ids(column, "exact")
        ids, rows = [*ids, found], rows.with_columns(**{name: column.spread(places)})
    if interactions and "rating" in scan(interactions).collect_schema():
        rows = rows.hstack(scan(interactions).select("rating").collect())
    return Holdout.of(Events(ids[0], ids[1], rows), repeats)


def read_top_lists(
    path: Path, holdout: Holdout, depth: int | None = None, scores: bool = False
) -> TopLists:
    return TopLists.from_rows(scan(path), holdout.users, holdout.items, depth, scores)
