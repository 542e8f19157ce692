"""Reading a study's results for the steps that present them."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from recaudit.files import atomic
from recaudit.report.results import Results

_CURVE = pl.Schema({"epoch": pl.Int64, "loss": pl.Float64, "valid_ndcg": pl.Float64})


def run_of(path: Path) -> tuple[str, str, int]:
    """The dataset, model and seed of a file in a run's folder."""
    dataset, model, seed = path.parts[-4:-1]
    return dataset, model, int(seed.removeprefix("seed-"))


def read_results(tables: list[Path], curves: Iterable[Path] = ()) -> Results:
    frames = {path.stem: pl.read_parquet(path) for path in tables}
    runs = []
    for path in curves:
        dataset, model, seed = run_of(path)
        curve = pl.read_parquet(path, columns=_CURVE.names()).cast(_CURVE)
        runs.append(curve.with_columns(dataset=pl.lit(dataset), model=pl.lit(model), seed=seed))
    return Results(frames | ({"training": pl.concat(runs)} if runs else {}))


def write_files(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    for name, content in files:
        with atomic(folder / name) as scratch:
            scratch.write_bytes(content)
