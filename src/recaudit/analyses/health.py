"""Marking the runs whose training went badly, since their gaps say little about the model."""

from collections.abc import Sequence

import polars as pl

from recaudit.auditing.evidence import Evidence, Run

_FACTS = {
    "epochs": pl.Int64,
    "best_epoch": pl.Int64,
    "valid_ndcg": pl.Float64,
    "pop_valid_ndcg": pl.Float64,
    "pop_p_value": pl.Float64,
    "stopped": pl.String,
}


def _mark(evidence: Evidence, model: str, runs: Sequence[Run]) -> dict[str, str | bool]:
    assessed = [run.health for run in runs if run.health]
    problems = {
        "no better than Pop": any(not health.beats_pop for health in assessed),
        "still improving": any(health.still_improving for health in assessed),
    }
    found = "; ".join(problem for problem, present in problems.items() if present)
    return {
        "model": model,
        "family": evidence.roles[model].family,
        "health": found or ("ok" if assessed else "not assessed"),
        "flagged": bool(found),
    }


def by_model(evidence: Evidence) -> pl.DataFrame:
    """One row per model. A problem in any seed marks it, as all seeds are in its means."""
    return pl.DataFrame([_mark(evidence, model, runs) for model, runs in evidence.runs.items()])


def by_run(evidence: Evidence) -> pl.DataFrame:
    rows = [
        _mark(evidence, model, [run])
        | {"seed": replicate.seed}
        | {fact: getattr(run.health, fact, None) for fact in _FACTS}
        | {"fold": replicate.fold}
        for model, runs in evidence.runs.items()
        for replicate, run in zip(evidence.replicates, runs, strict=True)
    ]
    return pl.DataFrame(
        rows, schema_overrides=_FACTS | {"fold": pl.Int64}, infer_schema_length=None
    )
