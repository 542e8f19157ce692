"""Audit all runs of one dataset."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from recaudit.analyses.monitoring import monitored_lists
from recaudit.api import analyse
from recaudit.core.record import Record
from recaudit.core.table_names import DATA, TRAINING
from recaudit.datasets.overview import Overview
from recaudit.datasets.user_items import UserItems
from recaudit.evidence import inputs
from recaudit.evidence.lists import observe_lists
from recaudit.evidence.returns import observe_returns
from recaudit.evidence.runs import Replicate, Run, Runs
from recaudit.evidence.setup import Setup
from recaudit.evidence.shelf import FolderShelf
from recaudit.groups.people import People
from recaudit.metrics import registry
from recaudit.metrics.scoring import UserScores, sorted_by_data
from recaudit.reading.ids import Ids
from recaudit.workflow.receipts import content
from recaudit.workflow.steps._files import read, read_if_given, scan
from recaudit.workflow.steps._results import write_results
from recaudit.workflow.steps._runs import joined_record, read_shown
from recaudit.workflow.steps._splits import holdout_readers, in_runs_of


def run(
    *,
    setup: Setup,
    replicates: list[tuple[int, int | None]],
    entries: list[str],
    sources: list[inputs.Counted],
    shards: int,
    people: Path,
    accounting: Path,
    item_table: list[Path],
    coded: list[Path],
    censuses: list[Path],
    shown: list[Path],
    metrics: list[Path],
    item_scores: list[Path],
    curves: list[Path],
    records: list[Path],
    supplied: list[Path],
    results: Path,
    periods: Path | None = None,
) -> None:
    """The runs' files come by system, replicate and shard, and `supplied` as the setup's
    tables."""
    by_shard = partial(in_runs_of, shards)
    holdouts = [
        Overview.of(holdout_readers(own, counts, setup.repeats))
        for own, counts in zip(by_shard(coded), by_shard(censuses), strict=True)
    ]
    evaluated = np.flatnonzero(np.any([one.held_out for one in holdouts], axis=0)).astype(np.int32)
    population = People.read(people)
    returns = observe_returns(setup, population, holdouts[0])
    holdouts = [one.only(evaluated) for one in holdouts]
    runs: dict[str, list[Run]] = {name: [] for name in setup.roles}
    recorded: dict[str, list[Record]] = {name: [] for name in setup.roles}
    files = zip(*map(by_shard, (shown, metrics, item_scores, records)), strict=True)
    for (name, holdout), (lists, scores, by_item, own_records) in zip(
        product(runs, holdouts), files, strict=True
    ):
        record = joined_record(own_records)
        runs[name].append(
            Run(
                partial(_scores, scores),
                partial(_item_scores, by_item),
                partial(_shown, lists, holdout.items, evaluated),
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
    given = {DATA: read(accounting), TRAINING: _epochs(recorded, curves[::shards])}
    given |= dict(zip(setup.supplied_tables, map(read, supplied), strict=True))
    observations = observe_lists(setup, population.only(evaluated), evidence, returns)
    if periods:
        observations = monitored_lists(observations, FolderShelf(periods))
    described = [inputs.of_file(source, content) for source in sources]
    write_results(results, analyse(observations, given, described, recorded))


def _scores(shards: Sequence[Path]) -> Iterator[UserScores]:
    return (UserScores.from_frame(scan(path).drop("user_id").collect()) for path in shards)


def _item_scores(shards: Sequence[Path], cutoff: int) -> np.ndarray:
    parts = [scan(path).select(str(cutoff)).collect().to_series().to_numpy() for path in shards]
    return np.concatenate(parts)


def _shown(shards: Sequence[Path], items: Ids, evaluated: np.ndarray, k: int) -> UserItems:
    return read_shown(shards, items, k).only(evaluated)


def _epochs(recorded: Mapping[str, list[Record]], curves: list[Path]) -> pl.DataFrame:
    runs = [(name, number) for name, own in recorded.items() for number in range(len(own))]
    return pl.concat(
        read(path).with_columns(model=pl.lit(name), run=pl.lit(number, pl.Int64))
        for (name, number), path in zip(runs, curves, strict=True)
    )
