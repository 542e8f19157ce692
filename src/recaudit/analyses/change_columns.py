"""A change from one system to another, as the columns that releases and remedies share."""

from collections.abc import Mapping, Sequence

import numpy as np

from recaudit.statistics.arrays import Bools, Columns, Floats
from recaudit.statistics.changes import Sides
from recaudit.statistics.estimates import Estimate
from recaudit.statistics.intervals import two_sided


def with_intervals(estimates: Mapping[str, Estimate], claimed: Bools) -> Columns:
    columns: Columns = {}
    for name, estimate in estimates.items():
        columns |= _bounded(name, estimate.value, estimate.interval(), claimed)
    return columns


def _bounded(name: str, value: Floats, ends: tuple[Floats, Floats], claimed: Bools) -> Columns:
    low, high = ends
    return {
        name: np.where(np.abs(value) < 1e-14, 0, value),
        f"{name}_low": np.where(claimed, low, np.nan),
        f"{name}_high": np.where(claimed, high, np.nan),
    }


def change_columns(own: Sides, others: Sides, min_users: int) -> Columns:
    """For one metric. A gap is a group's mean less the other known users'."""
    claimed = own.fewer_users >= min_users
    compared = claimed & (others.fewer_users >= min_users)
    of_group = {
        "baseline_mean": own.before,
        "candidate_mean": own.after,
        "change": own.change,
    }
    of_gap = {
        "baseline_gap": own.before - others.before,
        "candidate_gap": own.after - others.after,
        "gap_change": own.change - others.change,
    }
    return {
        "baseline_users": own.before_users.astype(int),
        "candidate_users": own.after_users.astype(int),
        "others": others.fewer_users.astype(int),
        **with_intervals(of_group, claimed),
        **_bounded("relative_change", own.relative_change.value, own.relative_interval(), claimed),
        **with_intervals(of_gap, compared),
        "p_value": np.where(claimed, two_sided(own.change.z_score()), np.nan),
    }


def lift_columns(own: Sides, others: Sides, min_users: int) -> Columns:
    """Does the group gain less than the others, as a share of what each had?"""
    means = np.minimum(own.before.value, others.before.value)
    compared = (np.minimum(own.fewer_users, others.fewer_users) >= min_users) & (means > 0)
    gap = own.relative_change - others.relative_change
    estimates = {"others_relative_change": others.relative_change, "lift_gap": gap}
    p = np.where(compared, two_sided(gap.z_score()), np.nan)
    return with_intervals(estimates, compared) | {"p_lift": p}


def by_metric(parts: Sequence[Columns]) -> Columns:
    """With the axes group, metric."""
    return {name: np.column_stack([part[name] for part in parts]) for name in parts[0]}
