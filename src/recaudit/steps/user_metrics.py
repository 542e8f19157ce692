"""Score one run's lists against its split's test items."""

from pathlib import Path

import polars as pl

from recaudit.auditing.scoring import user_metrics
from recaudit.files import atomic


def run(*, recommendations: Path, split: Path, k: list[int], metrics: Path) -> None:
    test = (
        pl.scan_parquet(split, glob=False)
        .filter(pl.col("part") == "test")
        .drop("part")
        .collect(engine="streaming")
    )
    scores = user_metrics(pl.scan_parquet(recommendations, glob=False), test, k)
    with atomic(metrics) as scratch:
        scores.write_parquet(scratch, compression_level=1)
