"""Each group tested once, over all of the study's personalised models together."""

import numpy as np
import polars as pl

from recaudit.analyses.groups import gaps
from recaudit.auditing import shares
from recaudit.auditing.evidence import Evidence
from recaudit.auditing.scoreboard import Scoreboard
from recaudit.statistics.arrays import Columns, Floats, divide, tabulate
from recaudit.statistics.verdicts import Claim, judge


def pooled_models(evidence: Evidence) -> list[int]:
    """A remedy is judged beside its parent, and Pop counts only where there is nothing else."""
    roles = list(evidence.roles.values())
    originals = [at for at, role in enumerate(roles) if not role.remedy]
    return [at for at in originals if roles[at].personalised] or originals


def mean_over_models(values: Floats) -> Floats:
    if values.shape[-1] == 1:
        return values
    present = ~np.isnan(values)
    return divide(np.where(present, values, 0).sum(-1), present.sum(-1))[..., None]


def findings(board: Scoreboard, models: pl.DataFrame) -> pl.DataFrame:
    evidence, chosen = board.evidence, pooled_models(board.evidence)
    values = board.values if len(chosen) == len(models) else board.values[:, :, chosen]
    leading = board.claims[0].checks[:1] or (0,)  # item NDCG, or a measured outcome
    first = [(claim.checks[:1] or (claim.column,)) == leading for claim in board.claims]
    claims = [
        claim._replace(
            share=shares.ACCURACY if leads else shares.OTHER_METRICS / first.count(False)
        )
        for claim, leads in zip(board.claims, first, strict=True)
    ]
    pooled = mean_over_models(values)
    columns = gaps(board, pooled, claims)
    columns |= _differences(board, values, pooled, models["model"].gather(chosen).to_numpy())
    listed = board.listed[:, chosen].min(axis=1)
    counts = {
        "no_list": (listed == 0) & bool(evidence.holdouts),
        "short_list": (listed > 0) & (listed < board.k),
        "unknown_items": board.unknown_items[:, chosen].any(axis=1) & evidence.has_history,
        "no_history": (evidence.profile_size == 0) & evidence.has_history,
    }
    sums = evidence.cohorts.totals(
        np.column_stack(list(counts.values())), lambda part: part.astype(float)
    )
    columns |= {
        name: one.astype(int)[:, None, None] for name, one in zip(counts, sums.T, strict=True)
    }
    used = models[chosen]
    described = pl.DataFrame({"models": ", ".join(used["model"]), "flagged": used["flagged"].any()})
    table = tabulate([described, board.metrics, evidence.cohorts.labels.drop("users")], columns)
    return table.with_columns(models_differ=pl.col("p_models_differ") <= evidence.settings.alpha)


def _differences(board: Scoreboard, values: Floats, pooled: Floats, names: np.ndarray) -> Columns:
    """Is a model's gap, in the primary metric or its first check, unlike the others' mean gap?"""
    evidence, primary = board.evidence, board.claims[0]
    shape = (len(evidence.cohorts), len(board.claims), 1)
    columns: Columns = {"p_models_differ": np.full(shape, np.nan)}
    columns |= {f"{verdict}_under": np.full(shape, None) for verdict in ("worse", "better")}
    if len(names) > 1:
        used = [primary.column, *primary.checks]
        checks = tuple(range(1, len(used)))
        claims = [
            Claim(at, checks, primary.higher_is_better, shares.MODELS_DIFFER)
            for at in range(len(used[:2]))
        ]
        found = judge(
            values[:, used] - pooled[:, used],
            claims,
            evidence.cohorts,
            evidence.settings,
            signed=True,
        )
        columns["p_models_differ"][:, used[:2], 0] = np.fmin.reduce(found["p_adjusted"], axis=2)
        for verdict in ("worse", "better"):
            for group, claim in zip(
                *(found["verdict"] == verdict).any(axis=2).nonzero(), strict=True
            ):
                which = names[found["verdict"][group, claim] == verdict]
                columns[f"{verdict}_under"][group, used[claim], 0] = ", ".join(which)
    return columns
