"""The Parquet files with text ids that users read, to and from rows with places for ids."""

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from recaudit.core.files import atomic
from recaudit.reading.ids import Coder, Ids
from recaudit.reading.near_misses import own_ids
from recaudit.workflow.steps._files import scan

_ROWS_IN_A_GROUP = 1 << 22


def write_named(
    path: Path, rows: pl.DataFrame | Iterable[pl.DataFrame], names: Mapping[str, pl.Series]
) -> None:
    """Each column of places, such as `user`, becomes `user_id`. It is written as a dictionary,
    since to spell out each row's id and hash it again would take most of a job's time."""
    frames = [rows] if isinstance(rows, pl.DataFrame) else rows
    tables = (
        _table(frame.slice(start, _ROWS_IN_A_GROUP), names)
        for frame in frames
        for start in range(0, max(frame.height, 1), _ROWS_IN_A_GROUP)
    )
    table: Any = next(tables)
    text = [one.name for one in table.schema if not pa.types.is_floating(one.type)]
    with (
        atomic(path) as scratch,
        pq.ParquetWriter(
            scratch,
            table.schema,
            compression="zstd",
            use_dictionary=text,
            dictionary_pagesize_limit=1 << 30,
            write_statistics=False,
            store_schema=False,  # so that readers get plain text
        ) as writer,
    ):
        while table is not None:
            writer.write_table(table, _ROWS_IN_A_GROUP)
            table = next(tables, None)


def _table(rows: pl.DataFrame, names: Mapping[str, pl.Series]) -> pa.Table:
    columns = {}
    for column in rows.rechunk():
        if column.name in names:
            columns[f"{column.name}_id"] = _dictionary(column, names[column.name])
        else:
            columns[column.name] = column.to_arrow()
    return pa.table(columns)


def _dictionary(places: pl.Series, names: pl.Series) -> pa.DictionaryArray:
    """Of the names that these rows use."""
    known = places.drop_nulls().to_numpy()
    low = int(known.min()) if len(known) else 0
    used = np.zeros(known.max(initial=-1) + 1 - low, bool)
    used[known - low] = True
    codes = places.cast(pl.Int32) - low
    if not used.all():
        codes = pl.Series(used.cumsum(dtype=np.int32) - 1).gather(codes)
    entries = names.slice(low, len(used)).filter(used)
    return pa.DictionaryArray.from_arrays(codes.to_arrow(), entries.to_arrow(), safe=False)


def read_named(path: Path, *columns: str) -> tuple[pl.DataFrame, dict[str, Ids]]:
    """The rows with places in `columns`, and the ids that they stand for."""
    coders, rows = {name: Coder() for name in columns}, scan(path)
    rest = []
    for batch in chain([rows.clear().collect()], rows.collect_batches(chunk_size=1 << 18)):
        rest.append(batch.drop(f"{name}_id" for name in columns))
        for name, coder in coders.items():
            coder.add(batch[f"{name}_id"])
    ids, places = {}, {}
    for name, coder in coders.items():
        column = coder.finish()
        ids[name], of_values, _ = own_ids(column.values, "exact")
        places[name] = column.spread(of_values)
    return pl.DataFrame(places).hstack(pl.concat(rest, rechunk=True)), ids
