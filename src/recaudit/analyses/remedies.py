"""One referee for re-rankers and mitigations: each beside its parent, on every metric."""

import numpy as np
import polars as pl

from recaudit.analyses.notions import largest_judged
from recaudit.auditing.scoreboard import Scoreboard
from recaudit.core.group_names import ALL, UNKNOWN
from recaudit.core.roles import Remedy
from recaudit.statistics.arrays import Columns, Floats, tabulate
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.intervals import Z95, two_sided
from recaudit.statistics.leakage import leakage_change
from recaudit.statistics.multiplicity import holm
from recaudit.statistics.paired import changes, decided, renamed

LEAKAGE = "leakage_auc"
_ENDS = ("", "_low", "_high")


def remedies(board: Scoreboard, models: pl.DataFrame) -> pl.DataFrame:
    """A row for each remedy, metric and group. One that names no grouping is judged on all."""
    evidence, tables = board.evidence, []
    for name, role in evidence.roles.items():
        if remedy := role.remedy:
            wanted = " x ".join(remedy.columns)
            chosen = [
                one
                for one in evidence.with_everyone.groupings
                if not wanted or one.name in (ALL, wanted)
            ]
            (parent,) = models.filter(model=remedy.parent).to_dicts()
            described = models.filter(model=name).with_columns(
                plain=pl.lit(remedy.parent),
                plain_health=pl.lit(parent["health"]),
                plain_flagged=parent["flagged"],
                method=pl.lit(remedy.method),
                strength=pl.lit(
                    ", ".join(run.strength for run in evidence.runs[name] if run.strength)
                ),
            )
            rows = _judged(board, name, remedy, Cohorts(chosen))
            tables.append(described.join(rows, how="cross", maintain_order="right"))
    return pl.concat(tables)


def _judged(board: Scoreboard, name: str, remedy: Remedy, cohorts: Cohorts) -> pl.DataFrame:
    settings, count = board.evidence.settings, len(board.claims)
    before, after = (board.of_model(one)[:, :count] for one in (remedy.parent, name))
    columns = paired_columns(before, after, cohorts, settings.min_users)
    leakage = _leakage(board, remedy.parent, name, cohorts)
    columns = {
        key: np.column_stack([one, leakage.get(key, np.full(len(one), np.nan))])
        for key, one in columns.items()
    }
    signs = np.append(board.signs, -1)
    # All users' rows are one family, and the groups' rows another.
    p = columns["p_value"]
    columns["p_adjusted"] = np.vstack([holm(p[:1]), holm(p[1:])])
    columns["verdict"] = decided(
        columns["p_adjusted"], columns["mean_change"] * signs, settings.alpha
    )
    columns["outcome"] = outcomes(columns, signs)
    others = cohorts.others(cohorts.labels["users"].to_numpy()).astype(int)
    table = tabulate(
        [
            pl.Series("metric", [*board.metrics, LEAKAGE]),
            cohorts.labels.with_columns(others=others),
        ],
        columns,
    )
    compared = ~pl.col("group").is_in([ALL, UNKNOWN]) & (pl.col("metric") != LEAKAGE)
    table = table.filter((pl.col("metric") != LEAKAGE) | pl.col("mean").is_not_null())
    return table.with_columns(
        pl.when(compared).then("outcome"),
        aimed_at=pl.col("metric") == remedy.aim,
        harm=pl.lit(_harm(table, board), pl.String),
    )


def paired_columns(before: Floats, after: Floats, cohorts: Cohorts, min_users: int) -> Columns:
    """Over the users who have both scores."""
    differences = after - before
    (plain, plain_others), (mean, others) = (
        cohorts.means(one + 0 * differences) for one in (before, after)
    )
    own, gap = changes(differences, cohorts, min_users)
    columns = {
        "plain_mean": plain,
        "mean": mean,
        "plain_gap": plain - plain_others,
        "gap": mean - others,
    }
    return (
        columns
        | renamed(own, "mean_change")
        | renamed(gap, "gap_change")
        | {"p_value": own["p_value"]}
    )


def outcomes(columns: Columns, signs: Floats) -> np.ndarray:
    before, after, own, change = (
        columns[name] * signs for name in ("plain_gap", "gap", "mean_change", "gap_change")
    )
    clear = (columns["gap_change_low"] > 0) | (columns["gap_change_high"] < 0)
    # The side that was behind is this group or, if its gap was positive, everyone else.
    behind_gained = np.where(before < 0, own, own - change) > 0
    return np.select(
        [
            np.isnan(columns["gap_change_low"]),
            ~clear,
            (before < 0) != (change > 0),
            ~behind_gained,
            np.abs(after) > np.abs(before),
        ],
        ["too few", "no clear change", "widened", "levelling down", "reversed"],
        "narrowed",
    )


def _harm(table: pl.DataFrame, board: Scoreboard) -> str | None:
    """What measurably got worse, in words. Of the accuracy metrics, the first speaks for all."""
    labels = {name: metric.label for name, metric in board.evidence.metrics.items()} | {
        LEAKAGE: "leakage"
    }
    accuracy, told, found = set(board.metrics.gather(board.accuracy)), set(), []
    worse = table.filter(verdict="worse").sort(pl.col("group") != ALL, maintain_order=True)
    for row in worse.iter_rows(named=True):
        kind = "accuracy" if row["metric"] in accuracy else row["metric"]
        if kind not in told:
            told.add(kind)
            share = (
                f" by {abs(row['mean_change'] / row['plain_mean']):.1%}"
                if row["plain_mean"]
                else ""
            )
            whom = "overall" if row["group"] == ALL else f"for {row['grouping']} {row['group']}"
            found.append(
                f"{'raises' if row['mean_change'] > 0 else 'lowers'} "
                f"{labels[row['metric']]}{share} {whom}"
            )
    return "; ".join(found) or None


def _leakage(board: Scoreboard, parent: str, name: str, cohorts: Cohorts) -> Columns:
    """From the first seed's lists, as in the table of notions. The row for all users has none."""
    evidence, found = board.evidence, np.full((5, len(cohorts)), np.nan)
    before, after = (
        lists(board.k).matrix(board.k)
        for one in (parent, name)
        if (lists := evidence.runs[one][0].lists)
    )
    for grouping, start in zip(cohorts.groupings, cohorts.starts, strict=False):
        if len(judged := largest_judged(grouping, evidence)):
            known = np.flatnonzero(grouping.known)
            member = grouping.codes[known, None] == judged
            found[:, start + judged] = leakage_change(
                before, after, known, member, evidence.settings.seed
            )
    columns: Columns = dict(
        zip(("plain_mean", "mean", *(f"mean_change{end}" for end in _ENDS)), found, strict=True)
    )
    return columns | {
        "p_value": two_sided(np.abs(found[2]) * Z95 / np.maximum(found[4] - found[2], 1e-12))
    }


def mitigation(table: pl.DataFrame, primary: str) -> pl.DataFrame:
    """The rows of `remedies` for the primary metric, with leakage beside them."""
    keys = ["model", "grouping", "group"]
    leakage = table.filter(metric=LEAKAGE).select(
        *keys,
        plain_leakage="plain_mean",
        leakage="mean",
        **{f"leakage_change{end}": f"mean_change{end}" for end in _ENDS},
    )
    rows = table.filter(metric=primary).join(leakage, keys, "left", maintain_order="left")
    own = pl.col("grouping").filter(pl.col("grouping") != ALL)
    harmful = (pl.col("outcome") == "no clear change") & pl.col("harm").is_not_null()
    return rows.drop(
        "metric", "others", "p_value", "p_adjusted", "verdict", "aimed_at"
    ).with_columns(
        grouping=pl.when(own.n_unique().over("model") == 1)
        .then(own.first().over("model"))
        .otherwise("grouping"),
        outcome=pl.when(harmful).then(pl.lit("harmful")).otherwise("outcome"),
    )
