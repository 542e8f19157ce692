"""Reading and writing plain tables, text and arrays."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from recaudit.core.files import atomic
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
    with atomic(path) as scratch, _named(path):
        if isinstance(rows, pl.DataFrame):
            rows.write_parquet(scratch, compression_level=1)
        elif isinstance(rows, pl.LazyFrame):
            rows.sink_parquet(scratch, compression_level=1)
        else:
            from polars.io.plugins import register_io_source

            frames = iter(rows)
            first = next(frames)

            def source(*_: object) -> Iterator[pl.DataFrame]:
                yield first
                yield from frames

            register_io_source(source, schema=first.schema).sink_parquet(
                scratch, compression_level=1
            )


@contextmanager
def _named(path: Path) -> Iterator[None]:
    """Polars hides the system's error if it comes while a file's footer is written."""
    try:
        yield
    except pl.exceptions.ComputeError as error:
        if "transport error" not in str(error):
            raise
        raise OSError(f"{path} could not be written. Is the disk full?") from None


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_folder(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files:
        with atomic(folder / name) as scratch:
            scratch.write_bytes(content)


def as_row(arrays: Mapping[str, Any]) -> pl.DataFrame:
    """Arrays of any lengths, and frames, as one row of lists."""
    return pl.DataFrame(
        (one.to_struct(name) if isinstance(one, pl.DataFrame) else pl.Series(name, one)).implode()
        for name, one in arrays.items()
        if one is not None
    )


def from_row(row: pl.DataFrame) -> dict[str, Any]:
    arrays = {column.name: column[0] for column in row}
    return {n: one.struct.unnest() if one.dtype == pl.Struct else one for n, one in arrays.items()}


def write_arrays(path: Path, arrays: Mapping[str, Any], *, packed: bool = False) -> None:
    with atomic(path) as scratch:
        as_row(arrays).write_ipc(scratch, compression="zstd" if packed else "uncompressed")


def read_arrays(path: Path, *names: str) -> dict[str, Any]:
    """By default, all."""
    return from_row(pl.scan_ipc(path, glob=False).select(names or pl.all()).collect())
