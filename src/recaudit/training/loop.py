"""The one training loop: Adam, with early stopping on validation NDCG@10."""

import hashlib
import math
import time
from collections.abc import Callable
from typing import NamedTuple

import torch

from recaudit.errors import TrainingError
from recaudit.models.interactions import Batch
from recaudit.models.settings import Training
from recaudit.training.adam import Adam
from recaudit.training.checkpoint import Checkpoint
from recaudit.training.regime import Regime
from recaudit.training.task import Task

Weights = dict[str, torch.Tensor]


class Epoch(NamedTuple):
    epoch: int
    loss: float | None
    valid_ndcg: float | None
    seconds: float


def derived_seed(seed: int, purpose: object) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed} {purpose}".encode()).digest()[:7])


def best_epoch(history: list[Epoch]) -> Epoch:
    """The first epoch with the best validation score."""
    return max(history, key=lambda epoch: -1.0 if epoch.valid_ndcg is None else epoch.valid_ndcg)


def has_converged(history: list[Epoch], settings: Training) -> bool:
    if len(history) < max(1, settings.min_epochs) or history[-1].valid_ndcg is None:
        return False
    return len(history) - best_epoch(history).epoch >= settings.patience


def run_epoch(regime: Regime, optimiser: Adam) -> float:
    """Train for one epoch and return the mean loss of its batches."""
    regime.train()
    regime.start_epoch()
    total = torch.zeros(2, device=regime.interactions.device)  # of the losses, and of the steps

    def step(batch: Batch) -> None:
        loss = regime.objective(batch)
        loss.backward()
        optimiser.step()
        total[0].add_(loss.detach().sum())  # reading it here would make a GPU wait
        total[1].add_(1)

    if regime.replay:
        regime.replay.run(step, regime.batches())
    else:
        for batch in regime.batches():
            step(batch)
    regime.end_epoch()
    losses, steps = total.tolist()
    return losses / steps


def _blend(average: Weights, latest: Weights, kept: float) -> Weights:
    if not (average and kept):
        return latest
    return {
        name: value.lerp(average[name], kept) if value.is_floating_point() else value
        for name, value in latest.items()
    }


def fit(
    regime: Regime,
    validation: Task | None,
    seed: int,
    checkpoint: Checkpoint | None = None,
    report: Callable[[list[Epoch]], None] = lambda _: None,
    epochs: int | None = None,
) -> list[Epoch]:
    """Train until validation stops improving, and leave the model at its best epoch.

    With no validation, train for exactly `epochs`.
    """
    model, settings = regime.model, regime.model.settings
    optimiser = Adam(regime.parameters(), settings.learning_rate)
    history: list[Epoch] = []
    best: Weights = {}
    average: Weights = {}
    if checkpoint and (saved := checkpoint.load(regime.interactions.device)):
        regime.load_state_dict(saved["weights"])
        optimiser.state, best, average = saved["optimiser"], saved["best"], saved["average"]
        history = [Epoch(*row) for row in saved["history"]]

    while len(history) < (epochs or settings.epochs):
        if validation and has_converged(history, settings):
            break
        number, started = len(history) + 1, time.perf_counter()
        torch.manual_seed(derived_seed(seed, number))  # so a resumed run draws the same numbers
        loss = run_epoch(regime, optimiser)
        if not math.isfinite(loss):
            raise TrainingError(f"the loss is {loss} in epoch {number}; try a lower learning_rate")
        latest = {name: value.clone() for name, value in model.state_dict().items()}
        average = _blend(average, latest, settings.averaging)
        ndcg = None
        if validation and (number % settings.validate_every == 0 or number == settings.epochs):
            model.load_state_dict(average)
            ndcg = float(validation.ndcg(model).mean())
            model.load_state_dict(latest)
        history.append(Epoch(number, loss, ndcg, time.perf_counter() - started))
        if not validation or (ndcg is not None and best_epoch(history).epoch == number):
            best = average
        if checkpoint and checkpoint.is_due(history[-1].seconds):
            state = {"weights": regime.state_dict(), "optimiser": optimiser.state}
            rows = [tuple(epoch) for epoch in history]
            checkpoint.save(state | {"best": best, "average": average, "history": rows})
        report(history)

    model.load_state_dict(best)
    return history
