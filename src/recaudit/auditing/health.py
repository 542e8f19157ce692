"""Marking the runs whose training went badly, since their gaps say little about the model."""

from collections.abc import Mapping

import polars as pl

from recaudit.auditing.evidence import Run

_FACTS = {
    "epochs": pl.Int64,
    "best_epoch": pl.Int64,
    "valid_ndcg": pl.Float64,
    "pop_valid_ndcg": pl.Float64,
    "stopped": pl.String,
}


def _mark(runs: list[Run]) -> dict[str, str | bool]:
    assessed = [health for run in runs if (health := run.record["health"])]
    problems = {
        "no better than Pop": any(health["beats_pop"] is False for health in assessed),
        "still improving": any(health["still_improving"] for health in assessed),
    }
    found = "; ".join(problem for problem, present in problems.items() if present)
    return {
        "family": runs[0].record["family"],
        "health": found or ("ok" if assessed else "not assessed"),
        "flagged": bool(found),
    }


def by_model(runs: Mapping[str, Mapping[int, Run]]) -> pl.DataFrame:
    """One row per model. A problem in any seed marks it, as all seeds are in its means."""
    return pl.DataFrame(
        [{"model": model, **_mark(list(seeds.values()))} for model, seeds in runs.items()]
    )


def by_run(runs: Mapping[str, Mapping[int, Run]]) -> pl.DataFrame:
    rows = [
        {"model": model, "seed": seed, **_mark([run])}
        | {fact: (run.record["health"] or {}).get(fact) for fact in _FACTS}
        for model, seeds in runs.items()
        for seed, run in seeds.items()
    ]
    return pl.DataFrame(rows, schema_overrides=_FACTS)
