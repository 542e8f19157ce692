"""Audit all runs of one dataset."""

from collections.abc import Mapping
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from recaudit.analyses.monitoring import monitored_lists
from recaudit.api import analyse
from recaudit.core.record import Record, read_record
from recaudit.core.table_names import DATA, TRAINING
from recaudit.evidence import inputs
from recaudit.evidence.lists import observe_lists
from recaudit.evidence.returns import observe_returns
from recaudit.evidence.runs import Replicate, Run, Runs
from recaudit.evidence.setup import Setup
from recaudit.evidence.shelf import FolderShelf
from recaudit.groups.people import People
from recaudit.metrics import registry
from recaudit.metrics.scoring import UserScores, sorted_by_data
from recaudit.workflow.receipts import content
from recaudit.workflow.steps._files import read, read_holdout, read_if_given, read_top_lists, scan
from recaudit.workflow.steps._results import write_results


def run(
    *,
    setup: Setup,
    replicates: list[tuple[int, int | None]],
    entries: list[str],
    sources: list[inputs.Counted],
    people: Path,
    accounting: Path,
    item_table: list[Path],
    coded: list[Path],
    recommendations: list[Path],
    metrics: list[Path],
    item_scores: list[Path],
    curves: list[Path],
    records: list[Path],
    supplied: list[Path],
    results: Path,
    periods: Path | None = None,
) -> None:
    """The runs' files come by system and then by replicate, and `supplied` as the setup's
    tables."""
    holdouts = [read_holdout(path, setup.repeats) for path in coded]
    evaluated = np.flatnonzero(np.any([one.held_out for one in holdouts], axis=0))
    population = People.read(people)
    returns = observe_returns(setup, population, holdouts[0])
    holdouts = [one.only(evaluated) for one in holdouts]
    runs: dict[str, list[Run]] = {name: [] for name in setup.roles}
    recorded: dict[str, list[Record]] = {name: [] for name in setup.roles}
    files = zip(recommendations, metrics, item_scores, map(read_record, records), strict=True)
    for (name, holdout), (lists, scores, by_item, record) in zip(
        product(runs, holdouts), files, strict=True
    ):
        runs[name].append(
            Run(
                partial(_scores, scores),
                partial(_item_scores, by_item),
                partial(read_top_lists, lists, holdout),
                record.health,
                record.strength,
                record.lists,
            )
        )
        recorded[name].append(record)
    items = read_if_given(item_table)
    chosen = {registry.name_of(entry): registry.load(entry) for entry in entries}
    usable, skipped = sorted_by_data(chosen, holdouts[0], items)
    splits = [
        Replicate(*replicate, one) for replicate, one in zip(replicates, holdouts, strict=True)
    ]
    evidence = Runs(splits, runs, usable, items, record.evaluation["negatives"], skipped)
    print(f"{setup.dataset}: auditing {len(runs)} models on {len(evaluated):,} users", flush=True)
    given = {DATA: read(accounting), TRAINING: _epochs(recorded, curves)}
    given |= dict(zip(setup.supplied_tables, map(read, supplied), strict=True))
    observations = observe_lists(setup, population.only(evaluated), evidence, returns)
    if periods:
        observations = monitored_lists(observations, FolderShelf(periods))
    described = [inputs.of_file(source, content) for source in sources]
    write_results(results, analyse(observations, given, described, recorded))


def _scores(path: Path) -> UserScores:
    return UserScores.from_frame(read(path))


def _item_scores(path: Path, cutoff: int) -> np.ndarray:
    return scan(path).select(str(cutoff)).collect().to_series().to_numpy()


def _epochs(recorded: Mapping[str, list[Record]], curves: list[Path]) -> pl.DataFrame:
    runs = [(name, number) for name, own in recorded.items() for number in range(len(own))]
    return pl.concat(
        read(path).with_columns(model=pl.lit(name), run=pl.lit(number, pl.Int64))
        for (name, number), path in zip(runs, curves, strict=True)
    )
