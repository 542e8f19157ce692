"""Each group's result as one group's share of the training rows changes."""

import numpy as np
import polars as pl
from scipy.special import stdtrit

from recaudit.analyses.base import Analysis
from recaudit.findings.publishing import Mean, Summary
from recaudit.statistics.arrays import Columns, Floats, divide, tabulate
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.paired import changes


def representation(
    scores: Floats, shares: pl.DataFrame, metrics: pl.Series, cohorts: Cohorts, min_users: int
) -> pl.DataFrame:
    """`scores` has the axes seed, user, share, metric. `shares` marks the `actual` one."""
    actual = scores[:, :, shares["actual"].arg_true()[0], None]
    columns = _estimate(scores, cohorts, min_users, "mean", "gap", signed=False)
    columns |= _estimate(scores - actual, cohorts, min_users, "change", "gap_change", signed=True)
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


def _estimate(
    scores: Floats, cohorts: Cohorts, min_users: int, *names: str, signed: bool
) -> Columns:
    """The interval over users is widened by the spread between seeds, which draw other rows."""
    present, columns = ~np.isnan(scores), {}
    found = changes(
        divide(np.nansum(scores, axis=0), present.sum(axis=0)), cohorts, min_users, signed=signed
    )
    means, others = np.stack([cohorts.means(one) for one in scores], axis=1)
    for name, over_users, by_seed in zip(names, found, (means, means - others), strict=True):
        seeds, value = len(scores), over_users["difference"]
        reach = (
            stdtrit(seeds - 1, 0.975) * by_seed.std(axis=0, ddof=1) / seeds**0.5 if seeds > 1 else 0
        )
        columns[name] = value
        for end, sign in ("_low", -1), ("_high", 1):
            columns[name + end] = value + sign * np.hypot(
                over_users[f"difference{end}"] - value, reach
            )
    return columns


_BOTH = ("users", "others")
ANALYSIS = Analysis(
    None,
    {name: Mean(name) for name in ("mean", "change")}
    | {name: Mean(name, _BOTH) for name in ("gap", "gap_change")}
    | {"explained": Summary(_BOTH, "explained"), "share": Summary()},
)
