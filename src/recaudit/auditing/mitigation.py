"""Each mitigated variant beside its plain model, on the grouping that it was meant to help."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from recaudit.auditing import health
from recaudit.auditing.arrays import Floats, tabulate
from recaudit.auditing.evidence import Evidence
from recaudit.auditing.gaps import Columns, group_gaps, group_means
from recaudit.auditing.groupings import Grouping, everyone, labels
from recaudit.auditing.leakage import leakage_change
from recaudit.auditing.paired import gap_change, mean_change
from recaudit.group_names import ALL, UNKNOWN
from recaudit.metrics import METRICS

_LEAKAGE = (
    "plain_leakage",
    "leakage",
    "leakage_change",
    "leakage_change_low",
    "leakage_change_high",
)


def compare(evidence: Evidence, plain_models: Mapping[str, str], k: int) -> pl.DataFrame:
    """One row for each variant and group, and one for all users. Scores are NDCG at `k`."""
    by_seed = [evidence.scores(seed, k)[:, METRICS.index("ndcg")] for seed in evidence.splits]
    scores = dict(zip(evidence.runs, np.mean(by_seed, axis=0).T, strict=True))
    marks = health.by_model(evidence.runs)
    tables = []
    for model, plain in plain_models.items():
        settings = [run.record["mitigation"] for run in evidence.runs[model].values()]
        (grouping,) = (g for g in evidence.groupings if g.name == settings[0]["grouping"])
        both = [everyone(len(evidence.users)), grouping]
        columns = changes(scores[plain], scores[model], both, evidence.settings.min_users)
        columns |= _leakage(evidence, plain, model, grouping, k)
        (plain_mark,) = marks.filter(model=plain).to_dicts()
        described = marks.filter(model=model).with_columns(
            plain=pl.lit(plain),
            plain_health=pl.lit(plain_mark["health"]),
            plain_flagged=plain_mark["flagged"],
            method=pl.lit(settings[0]["method"]),
            strength=pl.lit(", ".join(f"{each['strength']:g}" for each in settings)),
            k=pl.lit(k, pl.Int64),
        )
        groups = labels(both).with_columns(grouping=pl.lit(grouping.name))
        tables.append(tabulate([described, groups], columns))
    outcome = pl.when(~pl.col("group").is_in([ALL, UNKNOWN])).then("outcome")
    return pl.concat(tables).with_columns(outcome)


def changes(plain: Floats, mitigated: Floats, groupings: list[Grouping], min_users: int) -> Columns:
    """Paired changes in each group's own score and in its gap, and what they amount to."""
    pair = np.column_stack([plain, mitigated])
    means = np.concatenate([group_means(pair, each, min_users)["mean"] for each in groupings])
    gaps, _ = group_gaps(pair, groupings)
    columns: Columns = {"plain_mean": means[:, 0], "mean": means[:, 1]}
    columns |= {"plain_gap": gaps[:, 0], "gap": gaps[:, 1]}
    for prefix, change in ("mean", mean_change), ("gap", gap_change):
        found = change((mitigated - plain)[:, None], groupings, min_users)
        for end in ("", "_low", "_high"):
            columns[f"{prefix}_change{end}"] = found[f"difference{end}"][:, 0]
    return columns | {"outcome": _outcomes(columns)}


def _outcomes(columns: Columns) -> np.ndarray:
    before, after, own = columns["plain_gap"], columns["gap"], columns["mean_change"]
    rose, fell = columns["gap_change_low"] > 0, columns["gap_change_high"] < 0
    # The side that was behind is this group or, if its gap was positive, everyone else.
    behind_gained = np.where(before < 0, own, own - columns["gap_change"]) > 0
    closed = np.where(before < 0, rose, fell)
    return np.select(
        [
            np.isnan(columns["gap_change_low"]),
            ~(rose | fell),
            ~closed,
            ~behind_gained,
            np.abs(after) > np.abs(before),
        ],
        ["too few", "no clear change", "widened", "levelling down", "reversed"],
        "narrowed",
    )


def _leakage(evidence: Evidence, plain: str, model: str, grouping: Grouping, k: int) -> Columns:
    """From the first seed's lists, as in the table of notions. The row for all users has none."""
    found = np.full((len(_LEAKAGE), 1 + len(grouping.groups)), np.nan)
    if len(judged := np.flatnonzero(grouping.judged(evidence.settings.min_users))):
        seed, known = next(iter(evidence.splits)), np.flatnonzero(grouping.known)
        before, after = (
            evidence.catalogue.shown(evidence.runs[name][seed].lists, k)[known]
            for name in (plain, model)
        )
        member = grouping.codes[known, None] == judged
        found[:, 1 + judged] = leakage_change(before, after, member, evidence.settings.seed)
    return dict(zip(_LEAKAGE, found, strict=True))
