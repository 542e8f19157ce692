"""One model on one split: fitting it, and fitting it again on more rows."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from recaudit.errors import TrainingError
from recaudit.models.base import NeuralRecommender, Recommender
from recaudit.models.interactions import Interactions
from recaudit.training.checkpoint import Checkpoint
from recaudit.training.loop import Epoch, derived_seed, fit
from recaudit.training.machine import device_bytes, release_memory
from recaudit.training.regime import Regime
from recaudit.training.task import Task
from recaudit.training.tensor_split import Split


class Fitted(NamedTuple):
    model: Recommender
    validation: Task | None  # None for a single training row, of which nothing can be held back
    history: list[Epoch]


class Recipe:
    """Plain training. A mitigation is a subclass."""

    def closed_form_data(self, train: Interactions) -> Interactions:
        return train

    def regime(self, model: NeuralRecommender, train: Interactions) -> Regime:
        return Regime(model, train)


PLAIN = Recipe()


@dataclass(frozen=True)
class Trainer:
    model_class: type[Recommender]
    settings: Any
    seed: int
    recipe: Recipe = PLAIN
    memory_limit: int | None = None
    report: Callable[[list[Epoch]], None] = lambda _: None

    def fit(self, validation: Task, checkpoint: Checkpoint | None = None) -> Fitted:
        """Fit to the task's training rows, stopping early by its held-out rows."""
        judge = validation if len(validation.held_out) else None
        model, history = self._fit(validation.train, judge, checkpoint, None if judge else 1)
        return Fitted(model, judge, history)

    def refit(
        self, rows: Interactions, epochs: int, checkpoint: Checkpoint | None = None
    ) -> Recommender:
        return self._fit(rows, None, checkpoint, epochs)[0]

    def _fit(
        self,
        rows: Interactions,
        validation: Task | None,
        checkpoint: Checkpoint | None,
        epochs: int | None,
    ) -> tuple[Recommender, list[Epoch]]:
        if not len(rows):
            raise TrainingError("the split has no training rows")
        self._check_memory(rows)
        release_memory()  # an earlier fit's
        started = time.perf_counter()
        torch.manual_seed(derived_seed(self.seed, "initial weights"))
        if not issubclass(self.model_class, NeuralRecommender):
            closed = self.model_class(self.recipe.closed_form_data(rows), self.settings)
            return closed.to(rows.device), [Epoch(1, None, None, time.perf_counter() - started)]
        model = self.model_class(rows, self.settings).to(rows.device)
        regime = self.recipe.regime(model, rows).to(rows.device)
        sample = validation and validation.for_stopping(derived_seed(self.seed, "stopping"))
        return model, fit(regime, sample, self.seed, checkpoint, self.report, epochs)

    def _check_memory(self, rows: Interactions) -> None:
        settings = self.model_class.completed(self.settings, rows)
        needed = self.model_class.memory_needed(rows, settings)
        available = device_bytes(rows.device)
        if self.memory_limit and rows.device.type == "cpu":
            available = min(available, self.memory_limit)
        if needed > available:
            raise TrainingError(
                f"it would need {needed / 1e9:,.1f} GB of memory for {rows.n_users:,} users and "
                f"{rows.n_items:,} items, and {available / 1e9:,.1f} GB is available. Leave this "
                "model out, or filter the dataset down to fewer items."
            )


def validation_task(split: Split, negatives: int | None, seed: int) -> Task:
    """What training is judged by. Test rows play no part."""
    rows, valid = split.for_validation(seed)
    task = Task(rows, rows, valid, repeats=split.repeats)
    return task.sampled(negatives, derived_seed(seed, "validation negatives"))


def final_task(split: Split, negatives: int | None, seed: int, refit: bool = False) -> Task:
    """What the stored lists answer: the test rows, with training and validation rows seen."""
    seen = split.train | split.valid
    task = Task(seen if refit else split.train, seen, split.test, repeats=split.repeats)
    return task.sampled(negatives, derived_seed(seed, "test negatives"))
