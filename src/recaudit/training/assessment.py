"""Whether a model trained well, by its validation rows."""

import math
from typing import Literal

import numpy as np

from recaudit.core.record import Health
from recaudit.models.base import NeuralRecommender
from recaudit.models.pop import Pop
from recaudit.training.fitting import Fitted
from recaudit.training.loop import best_epoch, has_converged

_LEVEL = 0.025  # one-sided


def assess(fitted: Fitted, ndcg: np.ndarray) -> Health:
    """`ndcg` is each validation user's score under the fitted model."""
    model, validation, history = fitted
    assert validation
    stopped: Literal["patience", "epoch limit", "closed form"] = "closed form"
    if isinstance(model, NeuralRecommender):
        stopped = "patience" if has_converged(history, model.settings) else "epoch limit"
    baseline = validation.ndcg(Pop(validation.train, Pop.Settings()))
    p_value = None if type(model) is Pop else paired_p_value(ndcg - baseline)
    return Health(
        epochs=len(history),
        best_epoch=best_epoch(history).epoch,
        valid_ndcg=float(ndcg.mean()),
        pop_valid_ndcg=float(baseline.mean()),
        stopped=stopped,
        beats_pop=p_value is None or p_value <= _LEVEL,
        still_improving=stopped == "epoch limit",
        pop_p_value=p_value,
    )


def paired_p_value(gains: np.ndarray) -> float:
    """One-sided, from the normal limit of flipping the signs of the users' gains."""
    spread = float(np.linalg.norm(gains))
    return math.erfc(gains.sum() / spread / math.sqrt(2)) / 2 if spread else 1.0
