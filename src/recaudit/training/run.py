"""One model on one split, from construction to its training health."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from recaudit.errors import TrainingError
from recaudit.models.base import NeuralRecommender, Recommender
from recaudit.models.interactions import Interactions
from recaudit.models.pop import Pop
from recaudit.ranking.task import Task
from recaudit.training.checkpoint import Checkpoint
from recaudit.training.loop import Epoch, best_epoch, derived_seed, fit, has_converged
from recaudit.training.machine import memory_bytes
from recaudit.training.regime import Regime
from recaudit.training.split import Split

_HELD_BACK = 0.1  # of the training rows, when a split has no validation rows


@dataclass(frozen=True)
class Run:
    model: Recommender
    validation: Task | None
    history: list[Epoch]
    health: dict[str, Any] | None


class Recipe:
    """Plain training. A mitigation is a subclass."""

    def closed_form_data(self, train: Interactions) -> Interactions:
        return train

    def regime(self, model: NeuralRecommender, train: Interactions) -> Regime:
        return Regime(model, train)

    def findings(self, run: Run) -> dict[str, Any]:
        """Further entries for the run's record."""
        return {}


PLAIN = Recipe()


def train(
    model_class: type[Recommender],
    settings: Any,
    split: Split,
    seed: int,
    *,
    negatives: int | None = None,
    recipe: Recipe = PLAIN,
    memory_limit: int | None = None,
    checkpoint: Checkpoint | None = None,
    report: Callable[[list[Epoch]], None] = lambda _: None,
) -> Run:
    """Fit a model. Test rows are never read."""
    rows, valid = split.train, split.valid
    neural = issubclass(model_class, NeuralRecommender)
    if neural and not len(valid):
        rows, valid = _hold_back(rows, seed)
    if not len(rows):
        raise TrainingError("the split has no training rows")
    _check_memory(model_class.memory_needed(rows, settings), rows, memory_limit)

    started = time.perf_counter()
    torch.manual_seed(derived_seed(seed, "initial weights"))
    model = model_class(rows if neural else recipe.closed_form_data(rows), settings).to(rows.device)
    if not len(valid):
        return Run(model, None, [Epoch(1, None, None, time.perf_counter() - started)], None)

    validation = Task.sampled(rows, valid, negatives, derived_seed(seed, "validation negatives"))
    if isinstance(model, NeuralRecommender):
        regime = recipe.regime(model, rows).to(rows.device)
        history = fit(regime, validation, seed, checkpoint, report)
        stopped = "patience" if has_converged(history, settings) else "epoch limit"
    else:
        ndcg = float(validation.ndcg(model).mean())
        history, stopped = [Epoch(1, None, ndcg, time.perf_counter() - started)], "closed form"

    best = best_epoch(history)
    baseline = float(validation.ndcg(Pop(rows, Pop.Settings())).mean())
    health = {
        "epochs": len(history),
        "best_epoch": best.epoch,
        "valid_ndcg": best.valid_ndcg,
        "pop_valid_ndcg": baseline,
        "stopped": stopped,
        "beats_pop": model_class is Pop or (best.valid_ndcg or 0.0) > baseline,
        "still_improving": stopped == "epoch limit",
    }
    return Run(model, validation, history, health)


def final_task(split: Split, negatives: int | None, seed: int) -> Task:
    """What the stored lists answer: the test rows, with training and validation rows seen."""
    seen = split.train | split.valid
    return Task.sampled(seen, split.test, negatives, derived_seed(seed, "test negatives"))


def _hold_back(rows: Interactions, seed: int) -> tuple[Interactions, Interactions]:
    generator = torch.Generator().manual_seed(derived_seed(seed, "held back"))
    order = torch.randperm(len(rows), generator=generator).to(rows.device)
    held = order < max(1, int(_HELD_BACK * len(rows)))
    return rows.where(~held), rows.where(held)


def _check_memory(needed: int, rows: Interactions, limit: int | None) -> None:
    available = limit or memory_bytes(rows.device)
    if needed > available:
        raise TrainingError(
            f"it would need {needed / 1e9:,.1f} GB of memory for {rows.n_users:,} users and "
            f"{rows.n_items:,} items, and {available / 1e9:,.1f} GB is available. Leave this "
            "model out, or filter the dataset down to fewer items."
        )
