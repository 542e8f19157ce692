"""Each pair of systems on each group, user by user."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from recaudit.analyses.base import Analysis
from recaudit.evidence.observations import Observations
from recaudit.findings.finding import Finding
from recaudit.findings.publishing import P_VALUE, Mean
from recaudit.findings.results import Results
from recaudit.statistics.arrays import Axes, tabulate
from recaudit.statistics.paired import changes, decided_within_metrics

_MOST_ROWS = 2000  # for one metric and k; beyond it, systems are set against the best one alone


def comparisons(observed: Observations, _: float) -> pl.DataFrame:
    systems, scores, cohorts = observed.systems, observed.measured, observed.with_everyone
    settings = observed.setup.audit
    pairs = np.column_stack(np.triu_indices(len(systems), 1))
    if len(pairs) * len(cohorts) > _MOST_ROWS:
        remedies = [bool(role.remedy) for role in observed.setup.roles.values()]
        means = np.where(remedies, -np.inf, np.nanmean(scores[:, 0], axis=0) * observed.signs[0])
        pairs = pairs[(pairs == means.argmax()).any(axis=1)]
    parts = [
        changes(scores[..., a] - scores[..., b], cohorts, settings.min_users)[0] for a, b in pairs
    ]
    columns = {name: np.stack([part[name] for part in parts], axis=2) for name in parts[0]}
    gain = columns["difference"] * observed.signs[:, None]
    columns |= decided_within_metrics(columns["p_value"], gain, settings.alpha)
    others = systems[pairs[:, 1]].select(
        other="model", other_health="health", other_flagged="flagged"
    )
    axes: Axes = [systems[pairs[:, 0]].hstack(others), observed.metrics, cohorts.labels]
    return tabulate(axes, columns).filter(pl.col("_kind") != "unknown")


def findings(results: Results) -> Iterator[Finding]:
    """In the primary metric, between systems that are no remedy. The subject is the better one."""
    remedies = [name for name, role in results.setup.roles.items() if role.remedy]
    for row in results.rows(
        "comparisons",
        ~pl.col("model").is_in(remedies) & ~pl.col("other").is_in(remedies),
        pl.col("verdict").is_in(["better", "worse"]),
        metric=results.primary,
    ):
        winner, loser, estimate = row["model"], row["other"], row.amount("difference")
        if row["verdict"] == "worse":
            winner, loser, estimate = loser, winner, estimate and -estimate
        yield Finding(
            analysis="comparisons",
            subject=(winner,),
            against=loser,
            group=row.group,
            metric=row["metric"],
            verdict="better",
            basis=results.metrics[row["metric"]]["basis"],
            users=row.count(),
            estimate=estimate,
            p=row.chance(),
        )


ANALYSIS = Analysis(
    comparisons,
    {"difference": Mean("difference"), "p_value": P_VALUE, "p_adjusted": P_VALUE},
    findings,
)
