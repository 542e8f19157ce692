"""Reading and writing the files that several steps share."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from recaudit.core.files import atomic
from recaudit.datasets.events import Events
from recaudit.datasets.holdout import PER_ENTRY, Holdout, pairs
from recaudit.datasets.servings import Servings
from recaudit.datasets.top_lists import TopLists
from recaudit.errors import InputError
from recaudit.reading.ids import Coder, Ids
from recaudit.reading.near_misses import own_ids
from recaudit.reading.values import PARTS

_OF_HOLDOUT = ("popularity", "passed_over", *PER_ENTRY)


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


def read_events(path: Path) -> Events:
    """Prepared interactions, or a split."""
    coders, rest = {"user": Coder(), "item": Coder()}, []
    rows = scan(path).with_columns(pl.col("^part$").cast(PARTS))
    for batch in rows.collect_batches(chunk_size=1 << 20):
        rest.append(batch.drop("user_id", "item_id"))
        for name, coder in coders.items():
            coder.add(batch[f"{name}_id"])
    ids: list[Ids] = []
    places = {}
    for name, coder in coders.items():
        column = coder.finish()
        found, of_values, _ = own_ids(column, "exact")
        ids, places[name] = [*ids, found], column.spread(of_values)
    return Events(ids[0], ids[1], pl.DataFrame(places).hstack(pl.concat(rest, rechunk=True)))


def write_holdout(path: Path, holdout: Holdout) -> None:
    """As one row of arrays, which later steps read instead of decoding ids again."""
    arrays: dict[str, Any] = {"users": holdout.users.names, "items": holdout.items.names}
    arrays |= {name: getattr(holdout, name) for name in _OF_HOLDOUT}
    arrays |= {"in_order": [holdout.in_order]}
    for part in PARTS.categories:
        matrix = getattr(holdout, part)
        arrays |= {f"{part} starts": matrix.indptr, part: matrix.indices}
    _write_arrays(path, arrays)


def read_holdout(path: Path, repeats: bool = False) -> Holdout:
    arrays = _read_arrays(path)
    users, items = Ids(arrays.pop("users")), Ids(arrays.pop("items"))
    numbers: dict[str, Any] = {name: one.to_numpy() for name, one in arrays.items()}
    train, valid, test = (
        pairs(numbers[f"{part} starts"], numbers[part], len(items)) for part in PARTS.categories
    )
    facts = {name: numbers[name] for name in _OF_HOLDOUT if name in numbers}
    in_order = arrays["in_order"][0]
    return Holdout(users, items, train, valid, test, **facts, in_order=in_order, repeats=repeats)


def write_servings(path: Path, lists: TopLists, servings: Servings) -> None:
    _write_arrays(path, {"items": lists.items.ravel(), "names": lists.names, **vars(servings)})


def read_servings(path: Path) -> tuple[TopLists, Servings]:
    arrays = _read_arrays(path)
    items, names = arrays.pop("items").to_numpy(), arrays.pop("names")
    servings = Servings(**{name: one.to_numpy() for name, one in arrays.items()})
    return TopLists(items.reshape(len(servings), -1), names), servings


def _write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    row = [pl.Series(name, one).implode() for name, one in arrays.items() if one is not None]
    with atomic(path) as scratch:
        pl.DataFrame(row).write_ipc(scratch)


def _read_arrays(path: Path) -> dict[str, pl.Series]:
    return {column.name: column[0] for column in pl.scan_ipc(path, glob=False).collect()}


def read_top_lists(
    path: Path, holdout: Holdout, depth: int | None = None, scores: bool = False
) -> TopLists:
    return TopLists.from_rows(scan(path), holdout.users, holdout.items, depth, scores)
