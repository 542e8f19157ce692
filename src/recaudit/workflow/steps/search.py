"""Run a batch of one search's trials."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from recaudit.core.group_means import worst_group_mean
from recaudit.core.trials import Lanes, Space, read_trials, write_trials
from recaudit.errors import TrainingError
from recaudit.models import registry
from recaudit.training.evaluation import Evaluation
from recaudit.training.fitting import Trainer, validation_task
from recaudit.training.machine import choose_device, explained_shortage, tune_process
from recaudit.training.mitigations.registry import read_groups
from recaudit.training.searching import run_trial
from recaudit.training.tensor_split import Split


def run(
    *,
    split: Path,
    groups: list[Path],
    earlier: list[Path],
    model: str,
    settings: dict[str, Any],
    seed: int,
    evaluation: Evaluation,
    repeats: bool,
    space: Space,
    lanes: Lanes,
    first: int,
    until: int,
    device: str,
    memory_limit_mb: int | None,
    label: str,
    fingerprint: str,
    trials: Path,
) -> None:
    tune_process(model, where := choose_device(device))
    model_class, data = registry.load(model), Split.read(split, where, repeats)
    task, typed = (
        validation_task(data, evaluation.negatives, seed),
        TypeAdapter(model_class.Settings),
    )
    if not len(task.held_out):
        raise TrainingError(f"{label}: there are no rows to validate a search on")
    members = read_groups(pq.ParquetFile(groups[0]).read(), data) if groups else None

    def objective(scores: np.ndarray) -> float | None:
        if members is None:
            return float(scores.mean())
        group = members.of_user[task.judged_users].cpu().numpy()
        return worst_group_mean(scores[group < members.n_known], group[group < members.n_known])

    def trainer_for(tried: dict[str, Any]) -> Trainer:
        limit = memory_limit_mb and memory_limit_mb * 10**6
        chosen = model_class.completed(typed.validate_python(settings | tried), data.train)
        return Trainer(model_class, chosen, seed, memory_limit=limit)

    # The journal outlives the job, so a kill or a larger budget loses no finished trial.
    journal = trials.with_name(f".{trials.stem}.{fingerprint}.journal")
    try:
        done = read_trials([journal])[: until - first]
    except (OSError, ValueError, TypeError):
        done = []
    for number in range(first + len(done), until):
        with explained_shortage():
            trial = run_trial(
                number,
                read_trials(earlier) + done,
                space,
                trainer_for,
                task,
                objective,
                seed,
                lanes,
            )
        write_trials(journal, done := [*done, trial])
        score = (
            trial.state if trial.objective is None else f"validation NDCG@10 {trial.objective:.4f}"
        )
        print(f"{label}: trial {number}, {score}", flush=True)
    write_trials(trials, done)
    for stale in set(trials.parent.glob(f".{trials.stem}.*.journal")) - {journal}:
        stale.unlink()
