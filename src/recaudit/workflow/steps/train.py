"""Train one model on one split, and store its lists."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from pydantic import TypeAdapter

from recaudit.core.checksums import checksum
from recaudit.core.files import atomic
from recaudit.core.record import MitigationRecord, Record
from recaudit.core.run_files import LISTS, write_empty
from recaudit.core.trials import read_trials, winner
from recaudit.errors import TrainingError
from recaudit.models import registry
from recaudit.training.assessment import assess
from recaudit.training.checkpoint import Checkpoint
from recaudit.training.evaluation import Evaluation
from recaudit.training.fitting import PLAIN, Trainer, final_task, validation_task
from recaudit.training.machine import choose_device, explained_shortage, tune_process
from recaudit.training.progress import Progress
from recaudit.training.ranking import Lists
from recaudit.training.tensor_split import Split, history_table


def run(
    *,
    split: Path,
    model: str,
    settings: dict[str, Any],
    seed: int,
    evaluation: Evaluation,
    repeats: bool,
    family: str,
    device: str,
    memory_limit_mb: int | None,
    label: str,
    fingerprint: str,
    recommendations: Path,
    validation: Path,
    training: Path,
    record: Path,
    trials: list[Path] | None = None,
    mitigation: MitigationRecord | None = None,
    groups: Path | None = None,
) -> None:
    """`groups` holds the one grouping that `mitigation` balances."""
    started = time.perf_counter()
    tune_process(model, where := choose_device(device))
    model_class = registry.load(model)
    tuned = winner(read_trials(trials)).settings if trials else {}
    chosen = TypeAdapter(model_class.Settings).validate_python(settings | tuned)
    data, progress, recipe = Split.read(split, where, repeats), Progress(label), PLAIN
    if mitigation and groups:  # loaded by name, so that editing a mitigation retrains no other run
        methods = import_module("recaudit.training.mitigations.registry")
        members = methods.read_groups(pq.ParquetFile(groups).read(), data)
        recipe = methods.MitigatedRecipe.of(mitigation.method, members, mitigation.strength)
    limit = memory_limit_mb and memory_limit_mb * 10**6
    chosen = model_class.completed(chosen, data.train)
    trainer = Trainer(model_class, chosen, seed, recipe, limit, progress.trained)
    checkpoints = [
        Checkpoint(record.with_name(name), fingerprint)
        for name in ("checkpoint.pt", "checkpoint-refit.pt")
    ]

    def stored(parts: Iterator[Lists], path: Path) -> Iterator[Lists]:
        with atomic(path) as scratch, pq.ParquetWriter(scratch, LISTS) as writer:
            for part in parts:
                writer.write_table(data.table(part))
                progress.ranked(int(part.users[-1]) + 1, data.train.n_users)
                yield part

    try:
        with explained_shortage():
            fitted = trainer.fit(validation_task(data, evaluation.negatives, seed), checkpoints[0])
            final, task, history = fitted
            health = None
            if task:
                lists = stored(task.lists(final, evaluation.depth, everyone=False), validation)
                health = assess(fitted, task.ndcg_of(lists))
                if health.stopped == "closed form":
                    history = [history[0]._replace(valid_ndcg=health.valid_ndcg)]
            else:
                write_empty(validation, LISTS)
            test = final_task(data, evaluation.negatives, seed, refit=evaluation.refit)
            if health and (evaluation.refit or not len(data.valid)):
                del fitted, final  # two models may not fit in memory
                final = trainer.refit(test.train, health.best_epoch, checkpoints[1])
            for _ in stored(test.lists(final, evaluation.depth), recommendations):
                pass
    except TrainingError as error:
        raise TrainingError(f"{label}: {model} failed: {error}") from error

    with atomic(training) as scratch:
        pq.write_table(history_table(history), scratch)
    outcome = Record(
        model=model,
        family=family,
        seed=seed,
        settings=asdict(chosen),
        evaluation=asdict(evaluation),
        data_checksum=checksum(split),
        device=str(where),
        seconds=round(time.perf_counter() - started, 2),
        health=health,
        mitigation=mitigation,
    )
    outcome.write(record)
    for checkpoint in checkpoints:
        checkpoint.path.unlink(missing_ok=True)
    progress.finished(outcome)
