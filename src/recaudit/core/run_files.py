"""The columns of a run's files, and empty ones for a run that has nothing to put there."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from recaudit.core.files import atomic

LISTS = pa.schema(
    {"user_id": pa.string(), "rank": pa.int32(), "item_id": pa.string(), "score": pa.float32()}
)
EPOCHS = pa.schema(
    {"epoch": pa.int64()} | dict.fromkeys(["loss", "valid_ndcg", "seconds"], pa.float64())
)


def write_empty(path: Path, schema: pa.Schema) -> None:
    with atomic(path) as scratch:
        pq.ParquetWriter(scratch, schema).close()
