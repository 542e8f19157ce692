"""How each run trained, and what each search tried."""

import polars as pl

from recaudit.analyses.base import Analysis
from recaudit.evidence.health import mark
from recaudit.evidence.observations import Observations
from recaudit.findings.publishing import PLAIN

_FACTS = {
    "epochs": pl.Int64,
    "best_epoch": pl.Int64,
    "valid_ndcg": pl.Float64,
    "pop_valid_ndcg": pl.Float64,
    "pop_p_value": pl.Float64,
    "stopped": pl.String,
}


def health(observed: Observations, _: float) -> pl.DataFrame:
    assert observed.lists
    runs = observed.lists.runs
    rows = [
        mark(model, observed.setup, [run])
        | {"seed": replicate.seed}
        | {fact: getattr(run.health, fact, None) for fact in _FACTS}
        | {"fold": replicate.fold}
        for model, own in runs.by_system.items()
        for replicate, run in zip(runs.replicates, own, strict=True)
    ]
    return pl.DataFrame(
        rows, schema_overrides=_FACTS | {"fold": pl.Int64}, infer_schema_length=None
    )


# Validation scores are over all users, and no group's is published beside them.
HEALTH = Analysis(health, dict.fromkeys(["seed", "fold", *_FACTS], PLAIN))
TRIALS = Analysis(
    None, dict.fromkeys(["seed", "fold", "trial", "objective", "epochs", "seconds"], PLAIN)
)
