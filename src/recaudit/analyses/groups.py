"""Each model's scores over all users, and each group's gap under each model."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from recaudit.analyses.causes import Explainer
from recaudit.auditing.scoreboard import Scoreboard, spread
from recaudit.groups.groupings import everyone
from recaudit.statistics.arrays import Columns, Floats, tabulate
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.verdicts import Claim, judge, means_of


def overall(board: Scoreboard, models: pl.DataFrame) -> pl.DataFrame:
    evidence = board.evidence
    gap, scale = Cohorts([everyone(len(evidence.users))]).contrast(board.shown)
    seeds = len({replicate.seed for replicate in evidence.replicates})
    columns: Columns = {"users": gap.group.users.astype(int), "seeds": np.array(seeds)}
    columns |= means_of(gap.group, scale, evidence.settings.min_users)
    columns |= {"seed_sd": spread(board.seed_means)[:1]}
    return tabulate(
        [models, board.metrics],
        {name: column[0] if column.ndim else column for name, column in columns.items()},
    )


def gaps(board: Scoreboard, values: Floats, claims: Sequence[Claim]) -> Columns:
    """The verdicts for `values`, which have the board's columns, and what held-out counts do."""
    evidence, cohorts = board.evidence, board.evidence.cohorts
    columns = judge(values, claims, cohorts, evidence.settings)
    part = np.full(columns["gap"].shape, np.nan)
    for metric in board.accuracy:
        part[:, metric] = cohorts.gaps(board.held_out_effect(values, metric)[0])
    own, others = cohorts.means(
        evidence.held_out if evidence.holdouts else evidence.held_out * np.nan
    )
    counts = {"held_out": own[:, None, None], "others_held_out": others[:, None, None]}
    return columns | counts | {"held_out_gap": np.where(np.isnan(columns["p_value"]), np.nan, part)}


def groups(board: Scoreboard, models: pl.DataFrame, explainer: Explainer) -> pl.DataFrame:
    columns = gaps(board, board.values, board.claims)
    columns["gap_seed_sd"] = spread([one[1:] for one in board.seed_gaps])
    claimed = ~np.isnan(columns["p_value"])
    columns |= {
        name: np.where(claimed, one, np.nan) for name, one in explainer.adjusted(board).items()
    }
    return tabulate([models, board.metrics, board.evidence.cohorts.labels.drop("users")], columns)
