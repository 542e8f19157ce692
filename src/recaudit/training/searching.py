"""A search of a model's settings, by Optuna's TPE on validation rows.

Each trial depends on the seed, its number and the trials that it is shown, and on nothing else. So
a search gives the same result on any number of cores, and after any interruption.
"""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from recaudit.core.trials import Lanes, Space, Trial, grid_size
from recaudit.errors import TrainingError
from recaudit.training.fitting import Trainer
from recaudit.training.loop import Epoch, best_epoch, derived_seed
from recaudit.training.task import Task

_RANDOM_TRIALS = 8
_LARGEST_GRID = 100_000  # in a larger space, two jobs are unlikely to draw the same settings
_EPOCHS_BETWEEN_LOOKS, _FIRST_LOOK = 5, 20

Places = dict[str, Any]  # Optuna's parameters: for a list of values, a place in it


def run_trial(
    number: int,
    known: Sequence[Trial],
    space: Space,
    trainer_for: Callable[[dict[str, Any]], Trainer],
    task: Task,
    objective: Callable[[np.ndarray], float | None],
    seed: int,
    lanes: Lanes,
) -> Trial:
    """The first trial has the model's defaults, if the space holds them."""
    started = time.perf_counter()
    study = _study(known, space, derived_seed(seed, f"trial {number}") % 2**32)
    defaults = _places(vars(trainer_for({}).settings), space)
    if number == 0 and defaults:
        study.enqueue_trial(defaults)
    asked = study.ask(_distributions(space))
    places = asked.params
    if grid_size(space) <= _LARGEST_GRID:
        tried = [_places(trial.settings, space) for trial in known]
        own = _share_of_grid(space, defaults, seed, lanes, number)
        places = _nearest([point for point in own if point not in tried], places, space)
    chosen = {
        key: values[places[key]] if isinstance(values, list) else places[key]
        for key, values in space.items()
    }
    curve: list[float] = []

    def report(history: list[Epoch]) -> None:
        curve.append(best_epoch(history).valid_ndcg or 0.0)
        if len(curve) % _EPOCHS_BETWEEN_LOOKS == 0:
            asked.report(curve[-1], len(curve))
            if asked.should_prune():
                raise optuna.TrialPruned

    outcome = Trial(number, chosen, "complete")
    try:
        model = replace(trainer_for(chosen), report=report).fit(task).model
        outcome = replace(outcome, objective=objective(task.ndcg(model)))
    except optuna.TrialPruned:
        outcome = replace(outcome, state="pruned")
    except (TrainingError, ValueError) as error:  # values that diverge, or do not go together
        outcome = replace(outcome, state="failed", failure=str(error))
    return replace(outcome, curve=curve, seconds=round(time.perf_counter() - started, 2))


def _share_of_grid(
    space: Space, defaults: Places | None, seed: int, lanes: Lanes, number: int
) -> list[Places]:
    """The points that the lane of this trial may try, so that no two jobs try the same.

    The shuffled grid is dealt as the trials' numbers are, so no lane runs out before the grid does.
    """
    axes = [
        range(len(values)) if isinstance(values, list) else range(values["low"], values["high"] + 1)
        for values in space.values()
    ]
    points = [dict(zip(space, point, strict=True)) for point in product(*axes)]
    random.Random(derived_seed(seed, "grid")).shuffle(points)
    points.sort(key=lambda point: point != defaults)
    return [point for place, point in enumerate(points) if lanes.of(place) == lanes.of(number)]


def _nearest(points: list[Places], wanted: Places, space: Space) -> Places:
    distributions = _distributions(space)

    def apart(key: str, place: int) -> float:
        if isinstance(axis := distributions[key], IntDistribution):
            return abs(place - wanted[key]) / max(1, axis.high - axis.low)
        return place != wanted[key]

    return min(points, key=lambda point: sum(apart(*entry) for entry in point.items()))


def _study(known: Sequence[Trial], space: Space, seed: int) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # A good trial may start slowly, so none is judged before a third of the usual length.
    lengths = [len(trial.curve) for trial in known if trial.objective is not None]
    first_look = max(_FIRST_LOOK, int(np.median(lengths or [0]) / 3))
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=first_look),
    )
    longest = max((len(trial.curve) for trial in known), default=0)
    for trial in known:
        complete = trial.objective is not None
        # A trial that stopped early keeps its best score, and so still sets the bar.
        curve = trial.curve + trial.curve[-1:] * (longest - len(trial.curve)) * complete
        looks = range(_EPOCHS_BETWEEN_LOOKS, len(curve) + 1, _EPOCHS_BETWEEN_LOOKS)
        study.add_trial(
            optuna.trial.create_trial(
                state=TrialState.COMPLETE if complete else TrialState.PRUNED,
                value=trial.objective,
                params=_places(trial.settings, space),
                distributions=_distributions(space),
                intermediate_values={epoch: curve[epoch - 1] for epoch in looks},
            )
        )
    return study


def _distributions(space: Space) -> dict[str, BaseDistribution]:
    """A list stands for its places, which are in order if its values are rising numbers."""

    def of(values: Any) -> BaseDistribution:
        if isinstance(values, dict):
            return (IntDistribution if isinstance(values["low"], int) else FloatDistribution)(
                **values
            )
        ordered = all(type(one) in (int, float) for one in values) and values == sorted(values)
        return (
            IntDistribution(0, len(values) - 1)
            if ordered
            else CategoricalDistribution(range(len(values)))
        )

    return {key: of(values) for key, values in space.items()}


def _places(settings: dict[str, Any], space: Space) -> Places | None:
    """Optuna's parameters for these settings, or None if they lie outside the space."""
    places: Places = {}
    for key, values in space.items():
        value = list(settings[key]) if isinstance(settings[key], tuple) else settings[key]
        if isinstance(values, list) and value in values:
            places[key] = values.index(value)
        elif (
            isinstance(values, dict)
            and value is not None
            and values["low"] <= value <= values["high"]
        ):
            places[key] = value
        else:
            return None
    return places
