"""Each group's result as one group's share of the training rows changes."""

import numpy as np
import polars as pl
from scipy.special import stdtrit

from recaudit.analyses.base import Analysis
from recaudit.findings.publishing import Mean, Summary
from recaudit.statistics.arrays import Columns, Floats, divide, mean_where_known, tabulate
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.paired import changes


def representation(
    scores: Floats, shares: pl.DataFrame, metrics: pl.Series, cohorts: Cohorts, min_users: int
) -> pl.DataFrame:
    """`scores` has the axes seed, user, share, metric. `shares` marks the `actual` one."""
    actual = scores[:, :, shares["actual"].arg_true()[0], None]
    means, others = np.stack([cohorts.means(one) for one in scores], axis=1)
    reaches = [_reach_of_draws(by_seed) for by_seed in (means, means - others)]
    levels = changes(mean_where_known(scores, 0), cohorts, min_users, signed=False)
    moves = changes(mean_where_known(scores - actual, 0), cohorts, min_users, signed=True)
    draws_in_a_move = np.where(shares["actual"].to_numpy(), 0, 2)[:, None]
    columns: Columns = {}
    for name, over_users, reach in zip(("mean", "gap"), levels, reaches, strict=True):
        columns |= _widened(name, over_users, reach)
    for name, over_users, reach in zip(("change", "gap_change"), moves, reaches, strict=True):
        columns |= _widened(name, over_users, reach * np.sqrt(draws_in_a_move))
    columns |= {name: columns[name].clip(0, 1) for name in ("mean_low", "mean_high")}
    today = (columns["gap"] - columns["gap_change"]).round(12)
    ends = np.sort(
        [divide(-columns[f"gap_change{end}"], today) for end in ("_low", "_high")], axis=0
    )
    columns |= {
        "explained": divide(-columns["gap_change"], today),
        "explained_low": ends[0],
        "explained_high": ends[1],
    }
    return tabulate(
        [metrics, shares, cohorts.labels.with_columns(others=cohorts.other_users)], columns
    )


def _reach_of_draws(by_seed: Floats) -> Floats:
    """How far the luck of the drawn training rows may move a figure, at 95%.

    `by_seed` has the axes seed, group, share, metric. What a seed adds at every share is the luck
    of its test rows, which the interval over users covers. What is left is pooled over the shares,
    so that two seeds suffice: it is the residual of a two-way analysis of variance.
    """
    seeds, _, shares, _ = by_seed.shape
    residuals = by_seed - by_seed.mean(axis=0)
    residuals -= residuals.mean(axis=2, keepdims=True)
    squares = (residuals**2).sum(axis=(0, 2))[:, None]
    if not (freedom := (seeds - 1) * (shares - 1)):
        return np.zeros_like(squares)
    return np.asarray(stdtrit(freedom, 0.975) * np.sqrt(squares / freedom / seeds))


def _widened(name: str, over_users: Columns, reach: Floats) -> Columns:
    value = over_users["difference"]
    return {
        name: value,
        f"{name}_low": value - np.hypot(value - over_users["difference_low"], reach),
        f"{name}_high": value + np.hypot(over_users["difference_high"] - value, reach),
    }


_BOTH = ("users", "others")
ANALYSIS = Analysis(
    None,
    {name: Mean(name) for name in ("mean", "change")}
    | {name: Mean(name, _BOTH) for name in ("gap", "gap_change")}
    | {"explained": Summary(_BOTH, "explained"), "share": Summary()},
)
