"""Train one model on one split, and store its lists."""

import hashlib
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from pydantic import TypeAdapter

from recaudit.errors import TrainingError
from recaudit.files import atomic
from recaudit.models import registry
from recaudit.runs import checksum, write_record
from recaudit.training.checkpoint import Checkpoint
from recaudit.training.evaluation import Evaluation
from recaudit.training.machine import choose_device, tune_process
from recaudit.training.progress import Progress
from recaudit.training.run import PLAIN, Recipe, final_task, train
from recaudit.training.split import LIST_SCHEMA, Split, history_table


def run(
    *,
    split: Path,
    model: str,
    settings: dict[str, Any],
    seed: int,
    evaluation: Evaluation,
    device: str,
    memory_limit_mb: int | None,
    label: str,
    recommendations: Path,
    training: Path,
    record: Path,
    checkpoint: Path,
    recipe_for: Callable[[Split], Recipe] = lambda _: PLAIN,
    further: dict[str, Any] | None = None,
) -> None:
    """The workflow never passes the last two: `train_mitigated` does."""
    started = time.perf_counter()
    tune_process()
    where = choose_device(device)
    model_class = registry.load(model)
    chosen = TypeAdapter(model_class.Settings).validate_python(settings)
    described: dict[str, Any] = {
        "model": model,
        "family": registry.entry(model).family,
        "seed": seed,
        "settings": asdict(chosen),
        "evaluation": asdict(evaluation),
        "data_checksum": checksum(split),
        **(further or {}),
    }
    columns = ["user_id", "item_id", "part"]
    data = Split.from_table(pq.ParquetFile(split, read_dictionary=columns).read(columns), where)
    progress, recipe = Progress(label), recipe_for(data)
    try:
        result = train(
            model_class,
            chosen,
            data,
            seed,
            negatives=evaluation.negatives,
            recipe=recipe,
            memory_limit=memory_limit_mb and memory_limit_mb * 10**6,
            checkpoint=Checkpoint(checkpoint, _fingerprint(described, model_class)),
            report=progress.trained,
        )
        lists = final_task(data, evaluation.negatives, seed).lists(result.model, evaluation.depth)
        with atomic(recommendations) as scratch, pq.ParquetWriter(scratch, LIST_SCHEMA) as writer:
            for part in lists:
                writer.write_table(data.table(part))
                progress.ranked(int(part.users[-1]) + 1, data.train.n_users)
    except TrainingError as error:
        raise TrainingError(f"{label}: {model} failed: {error}") from error

    with atomic(training) as scratch:
        pq.write_table(history_table(result.history), scratch)
    seconds = round(time.perf_counter() - started, 2)
    outcome: dict[str, Any] = {"device": str(where), "seconds": seconds, "health": result.health}
    write_record(record, **described, **outcome, **recipe.findings(result))
    checkpoint.unlink(missing_ok=True)
    progress.finished(result.health, seconds)


def _fingerprint(described: dict[str, Any], model_class: type) -> str:
    """Settings, data and code: a checkpoint is good only while all three stay the same."""
    modules = [
        module
        for name, module in sorted(sys.modules.items())
        if name.startswith("recaudit.") or name == model_class.__module__
    ]
    files = [Path(module.__file__) for module in modules if module.__file__]
    return hashlib.sha256(repr((described, [checksum(f) for f in files])).encode()).hexdigest()
