"""One dataset's audit, from its evidence to the tables of docs/outputs.md."""

from typing import NamedTuple

import numpy as np
import polars as pl

from recaudit.auditing import comparisons, health
from recaudit.auditing.adjustment import adjusted_gaps
from recaudit.auditing.arrays import Floats, tabulate
from recaudit.auditing.comparisons import METRIC
from recaudit.auditing.disparity import MEASURES, disparity
from recaudit.auditing.evidence import Evidence
from recaudit.auditing.exposure import profiles
from recaudit.auditing.gaps import group_gaps, group_means, judge
from recaudit.auditing.groupings import everyone, labels
from recaudit.auditing.list_tables import ListTables

_FIRST = ("dataset", "model", "other", "metric", "k", "grouping", "group")
_LAST = ("family", "health", "flagged", "other_health", "other_flagged")


class Tables(NamedTuple):
    """The audit's tables. docs/outputs.md describes their columns."""

    overall: pl.DataFrame
    groups: pl.DataFrame
    disparity: pl.DataFrame
    comparisons: pl.DataFrame
    families: pl.DataFrame
    notions: pl.DataFrame
    popularity: pl.DataFrame
    profiles: pl.DataFrame
    health: pl.DataFrame


def audit_dataset(dataset: str, evidence: Evidence, ks: list[int]) -> Tables:
    models = health.by_model(evidence.runs)
    list_tables = ListTables(evidence)
    by_k = [_at(k, evidence, models, list_tables) for k in ks]
    tables = {name: pl.concat(tables[name] for tables in by_k) for name in by_k[0]}
    primary = (pl.col("metric") == "ndcg") & (pl.col("k") == ks[0])
    tables["groups"] = tables["groups"].with_columns(primary=primary)
    described = profiles(list(evidence.splits.values()), evidence.with_everyone)
    tables["profiles"] = tabulate([labels(evidence.with_everyone)], described)
    tables["health"] = health.by_run(evidence.runs)
    return Tables(**{name: _arranged(table, dataset) for name, table in tables.items()})


def _at(
    k: int, evidence: Evidence, models: pl.DataFrame, list_tables: ListTables
) -> dict[str, pl.DataFrame]:
    groupings, settings = evidence.groupings, evidence.settings
    # Seeds share their users, so they are averaged per user and never counted as samples.
    scores: Floats = np.zeros((len(evidence.users), len(METRIC), len(models)))
    seed_means, seed_gaps = [], []
    for seed in evidence.splits:
        values = evidence.scores(seed, k)
        seed_means.append(values.mean(axis=0, keepdims=True))
        seed_gaps.append(group_gaps(values, groupings)[0])
        scores += values
    del values
    scores /= len(evidence.splits)

    overall = group_means(scores, everyone(len(scores)), settings.min_users)
    overall |= {"seed_sd": _spread(seed_means)}
    counts = pl.DataFrame({"users": len(scores), "seeds": len(seed_means)})
    groups = judge(scores, groupings, settings) | {"gap_seed_sd": _spread(seed_gaps)}
    # With no training items there is nothing to adjust for, so no group counts as large enough.
    enough = settings.min_users if evidence.covariates.any() else len(scores)
    adjusted = [adjusted_gaps(scores, evidence.covariates, each, enough) for each in groupings]
    groups |= {name: np.concatenate([part[name] for part in adjusted]) for name in adjusted[0]}
    unequal = disparity(scores, groupings, settings)
    names = pl.Series("grouping", [grouping.name for grouping in groupings])
    tables = {
        "overall": tabulate([models, METRIC, counts], {n: c.T for n, c in overall.items()}),
        "groups": tabulate(
            [models, METRIC, labels(groupings)], {n: c.T for n, c in groups.items()}
        ),
        "disparity": tabulate(
            [models, METRIC, names, pl.Series("measure", MEASURES)],
            {name: column.transpose(2, 1, 0, 3) for name, column in unequal.items()},
        ),
        "comparisons": comparisons.model_pairs(scores, models, evidence.with_everyone, settings),
        "families": comparisons.families(scores, models, groupings, settings),
    }
    by_model = []
    for at, model in enumerate(models["model"]):
        pair = list_tables.of(model, k, scores[..., at])
        by_model.append([models[at].join(t, how="cross", maintain_order="right") for t in pair])
    tables["notions"], tables["popularity"] = map(pl.concat, zip(*by_model, strict=True))
    return {name: table.with_columns(k=pl.lit(k, pl.Int64)) for name, table in tables.items()}


def _spread(by_seed: list[Floats]) -> Floats:
    return np.std(by_seed, axis=0, ddof=1) if len(by_seed) > 1 else by_seed[0] * np.nan


def _arranged(table: pl.DataFrame, dataset: str) -> pl.DataFrame:
    table = table.with_columns(dataset=pl.lit(dataset))
    first, last = ([name for name in names if name in table.columns] for names in (_FIRST, _LAST))
    return table.select(*first, pl.exclude(*first, *last), *last)
