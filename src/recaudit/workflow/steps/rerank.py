"""Make a run from other runs' lists."""

import shutil
import time
from pathlib import Path

from recaudit.core.files import atomic
from recaudit.core.record import Record, RerankRecord, read_record
from recaudit.core.run_files import EPOCHS, LISTS, write_empty
from recaudit.errors import InputError
from recaudit.groups import groupings
from recaudit.lists.reranked import rerank
from recaudit.lists.rerankers import Material
from recaudit.lists.settings import Reranking
from recaudit.metrics.scoring import lengths_for
from recaudit.workflow.steps._files import read, read_holdout, read_if_given, read_top_lists, write


def run(
    *,
    name: str,
    settings: Reranking,
    k: list[int] | None,
    seed: int,
    repeats: bool,
    family: str,
    coded: Path,
    item_table: list[Path],
    groups: list[Path],
    all_recommendations: list[Path],
    all_validation: list[Path],
    all_records: list[Path],
    recommendations: Path,
    validation: Path,
    training: Path,
    record: Path,
) -> None:
    started, holdout, parent = (
        time.perf_counter(),
        read_holdout(coded, repeats),
        read_record(all_records[0]),
    )
    longest = parent.lists and parent.lists["longest"]
    material = Material(
        holdout, read_if_given(item_table), lengths_for(k, longest or None, settings.parents[0])
    )
    tests, trials = (
        [read_top_lists(path, holdout) for path in paths]
        for paths in (all_recommendations, all_validation)
    )
    grouping = groupings.from_frame(read(groups[0]), holdout.users)[0] if groups else None
    try:
        made = rerank(settings, tests, trials, material, seed, grouping)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    if made.strength:
        write(recommendations, made.lists.frames(holdout.users))
    else:  # with the parent's scores
        with atomic(recommendations) as scratch:
            shutil.copyfile(all_recommendations[0], scratch)
    if made.validation:
        write(validation, made.validation.frames(holdout.users))
    else:
        write_empty(validation, LISTS)
    write_empty(training, EPOCHS)
    Record(
        model="rerank",
        family=family,
        seed=seed,
        evaluation=parent.evaluation,
        data_checksum=parent.data_checksum,
        seconds=round(time.perf_counter() - started, 2),
        lists={"longest": longest} if longest else None,
        rerank=RerankRecord(
            list(settings.parents), settings.method, made.strength, made.tried, made.chosen
        ),
    ).write(record)
