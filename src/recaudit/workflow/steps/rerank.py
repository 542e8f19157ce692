"""Make a run, or one shard of it, from other runs' lists."""

import shutil
import time
from pathlib import Path

from recaudit.core.files import atomic
from recaudit.core.record import Record, RerankRecord, read_record
from recaudit.core.run_files import EPOCHS, LISTS, write_empty
from recaudit.datasets.holdout import Holdout
from recaudit.datasets.top_lists import TopLists
from recaudit.errors import InputError
from recaudit.lists.reranked import reranked
from recaudit.lists.settings import Reranking
from recaudit.workflow.steps._parents import ParentRuns, read_choice
from recaudit.workflow.steps._runs import write_lists, write_unknown
from recaudit.workflow.steps._splits import holdout_readers, read_censuses


def run(
    *,
    name: str,
    settings: Reranking,
    k: list[int] | None,
    seed: int,
    repeats: bool,
    family: str,
    shard: int,
    coded: Path,
    censuses: list[Path],
    item_table: list[Path],
    groups: list[Path],
    choice: list[Path],
    all_recommendations: list[Path],
    all_validation: list[Path],
    all_records: list[Path],
    all_unknown: list[Path],
    recommendations: Path,
    validation: Path,
    training: Path,
    record: Path,
    unknown: Path,
) -> None:
    """Where there are several shards and something to choose, a job has made the `choice`."""
    started = time.perf_counter()
    runs = ParentRuns(settings, k, seed, repeats, censuses, item_table, all_records, all_unknown)
    holdout = holdout_readers([coded], censuses, repeats)[0]()
    first = sum(one.users for one in read_censuses(censuses[:shard]))

    def applied(parents: list[TopLists], to: Holdout) -> TopLists:
        return reranked(settings.method, parents, runs.material(to), made.strength, made.parents)

    try:
        if choice:
            made = read_choice(choice[0], slice(first, first + len(holdout.users)))
        else:
            made = runs.choose([coded], all_validation, groups)
        lists = applied(runs.lists(all_recommendations, holdout, "test"), holdout)
        trials, trial_lists = runs.lists(all_validation, holdout, "valid"), None
        if all(one.items.shape[1] for one in trials):
            trial_lists = applied(trials, holdout.for_validation(seed))
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    if made.strength:
        write_lists(recommendations, lists, holdout)
    else:  # with the parent's scores
        with atomic(recommendations) as scratch:
            shutil.copyfile(all_recommendations[0], scratch)
    counts = {"longest": runs.longest or 0, "deepest": lists.items.shape[1]}
    if trial_lists:
        write_lists(validation, trial_lists, holdout)
        counts["deepest_validation"] = trial_lists.items.shape[1]
    else:
        write_empty(validation, LISTS)
    write_unknown(unknown, holdout, lists.names, trial_lists.names if trial_lists else None)
    write_empty(training, EPOCHS)
    parent = read_record(all_records[shard])
    Record(
        model="rerank",
        family=family,
        seed=seed,
        evaluation=parent.evaluation,
        data_checksum=parent.data_checksum,
        seconds=round(time.perf_counter() - started, 2),
        lists=counts if runs.longest else None,
        rerank=RerankRecord(
            list(settings.parents), settings.method, made.strength, made.tried, made.chosen
        ),
    ).write(record)
