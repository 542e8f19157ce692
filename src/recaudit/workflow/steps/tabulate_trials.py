"""Put one dataset's trials in a table."""

import json
from pathlib import Path

import polars as pl

from recaudit.core.trials import Space, at_edge, read_trials, winner
from recaudit.workflow.steps._files import write

_SCHEMA = pl.Schema(
    {
        "dataset": pl.String,
        "model": pl.String,
        "seed": pl.Int64,
        "fold": pl.Int64,
        "trial": pl.Int64,
    }
    | {"state": pl.String, "objective": pl.Float64, "epochs": pl.Int64, "seconds": pl.Float64}
    | {"settings": pl.String, "chosen": pl.Boolean, "at_edge": pl.String, "failure": pl.String}
)


def run(
    *,
    dataset: str,
    searches: dict[str, tuple[Space, int]],
    replicates: list[tuple[int, int | None]],
    batches: list[Path],
    table: Path,
) -> None:
    """Each search has its space and its number of `batches`, which come by model and replicate."""
    rows, files = [], iter(batches)
    for model, (space, count) in searches.items():
        for seed, fold in replicates:
            trials = read_trials([next(files) for _ in range(count)])
            best = winner(trials)
            for one in trials:
                edges = ", ".join(at_edge(one.settings, space)) if one is best else ""
                facts = (one.number, one.state, one.objective, len(one.curve) or None, one.seconds)
                rows.append(
                    (
                        dataset,
                        model,
                        seed,
                        fold,
                        *facts,
                        json.dumps(one.settings),
                        one is best,
                        edges or None,
                        one.failure,
                    )
                )
    write(table, pl.DataFrame(rows, _SCHEMA, orient="row"))
