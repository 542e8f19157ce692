"""Set one dataset's mitigated variants beside their plain models."""

from pathlib import Path
from typing import Any

import polars as pl
from pydantic import validate_call

from recaudit.auditing.mitigation import compare
from recaudit.files import atomic
from recaudit.steps._evidence import read_evidence


def run(*, dataset: str, plain_models: dict[str, str], k: int, table: Path, **runs: Any) -> None:
    found = compare(validate_call(read_evidence)(**runs), plain_models, k)
    first = ["model", "plain", "method", "strength", "k"]
    with atomic(table) as scratch:
        found.select(pl.lit(dataset).alias("dataset"), *first, pl.exclude(first)).write_parquet(
            scratch
        )
