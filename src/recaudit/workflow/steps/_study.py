"""Reading a study's results for the steps that present them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from recaudit.core.record import Record, read_record
from recaudit.render.context import Context
from recaudit.render.results import Results, by_dataset
from recaudit.workflow.steps._files import read


def read_study(
    tables: Iterable[Path],
    contexts: Mapping[str, Context],
    curves: Iterable[Path] = (),
    records: Iterable[Path] = (),
) -> list[Results]:
    """The runs' files are in `DATASET/MODEL/seed-N/`, and come in the order of the replicates."""
    frames = {path.stem: read(path) for path in tables}
    runs: dict[tuple[str, ...], list[pl.DataFrame]] = {}
    for path in curves:
        dataset, model = key = path.parts[-4:-2]
        done = runs.setdefault(key, [])
        done.append(
            read(path).with_columns(
                dataset=pl.lit(dataset), model=pl.lit(model), run=pl.lit(len(done), pl.Int64)
            )
        )
    if runs:
        frames["training"] = pl.concat(one for parts in runs.values() for one in parts)
    found: dict[str, dict[str, list[Record]]] = {name: {} for name in contexts}
    for path in records:
        found[path.parts[-4]].setdefault(path.parts[-3], []).append(read_record(path))
    return list(
        by_dataset(
            frames, {name: replace(one, records=found[name]) for name, one in contexts.items()}
        ).values()
    )
