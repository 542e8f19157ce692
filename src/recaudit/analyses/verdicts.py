"""The verdicts on groups' gaps, which the tables `findings` and `groups` share."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl

from recaudit.analyses.gap_series import series_of
from recaudit.analyses.guards import GUARD_COLUMNS, Guards, return_ratios
from recaudit.evidence.observations import Observations
from recaudit.findings.publishing import P_VALUE, ColumnTypes, Mean, Relative, Summary, estimate_of
from recaudit.metrics.registry import COUNT_FREE
from recaudit.statistics.arrays import Columns, Floats, mean_where_known
from recaudit.statistics.equalising import held_out_effect
from recaudit.statistics.verdicts import Claim, judge

GAP = Mean("gap", ("users", "others"))
COLUMNS: ColumnTypes = (
    {"mean": Mean("mean"), "relative_gap": Relative("gap", "others_mean")}
    | dict.fromkeys(["others_mean", "gap", "detectable_gap", "margin", "held_out_gap"], GAP)
    | dict.fromkeys(["p_value", "p_adjusted", "p_unchecked"], P_VALUE)
    | {"held_out": Summary(), "others_held_out": Summary(("users", "others"))}
)


def columns_in(table: pl.DataFrame) -> list[str]:
    """Those that `verdicts` gives, less the counts and the verdict."""
    return [
        name
        for name in table.columns
        if estimate_of(name) in (*COLUMNS, *GUARD_COLUMNS, "odd_period")
    ]


def claims_of(observed: Observations) -> list[Claim]:
    place = observed.columns.index
    return [
        Claim(place(name), tuple(map(place, measure.checks)), measure.higher_is_better)
        for name, measure in observed.measures.items()
    ]


def mean_over_systems(values: Floats) -> Floats:
    if values.shape[-1] == 1:
        return values
    return mean_where_known(values, -1)[..., None]


def count_effect(observed: Observations, values: Floats, metric: int) -> tuple[Floats, Floats]:
    """What held-out counts do to an accuracy metric, for `values` with the observations'
    columns."""
    assert observed.lists
    free = claims_of(observed)[metric].checks[0]
    return held_out_effect(values[:, metric], values[:, free], observed.lists.runs.held_out_strata)


def accuracy_metrics(observed: Observations) -> list[int]:
    return [at for at, measure in enumerate(observed.measures.values()) if measure.accuracy]


def verdicts(
    observed: Observations, values: Floats, claims: Sequence[Claim], pools: Sequence[Sequence[int]]
) -> Columns:
    """With the axes group, claim, pool. `values` have the observations' columns, and each pool's
    mean over its systems."""
    cohorts = observed.cohorts
    columns = judge(
        values, claims, cohorts, observed.setup.audit, denominators=observed.denominators
    )
    if not observed.lists:
        return columns | _lasting(observed, columns)
    part = np.full(columns["gap"].shape, np.nan)
    for metric in accuracy_metrics(observed):
        part[:, metric] = cohorts.gaps(count_effect(observed, values, metric)[0])
    own, others = cohorts.means(observed.lists.runs.held_out)
    columns |= _guarded(observed, columns["verdict"], pools)
    columns |= {
        "held_out": own[:, None, None],
        "others_held_out": others[:, None, None],
        "held_out_gap": np.where(np.isnan(columns["p_value"]), np.nan, part),
    }
    return columns | _lasting(observed, columns)


def _guarded(
    observed: Observations, verdict: np.ndarray, pools: Sequence[Sequence[int]]
) -> Columns:
    """The accuracy metrics that item NDCG must bear out lose a verdict with it."""
    columns = {name: np.full(verdict.shape, None) for name in GUARD_COLUMNS}
    measures, ratios = list(observed.measures.items()), return_ratios(observed.returns)
    following = [at for at, (_, one) in enumerate(measures) if one.accuracy and not one.leads]
    leading = [(at, name) for at, (name, one) in enumerate(measures) if one.leads]
    for (at, name), (pool, systems) in product(leading, enumerate(pools)):
        own = verdict[:, at, pool]
        found = Guards(observed, observed.cohorts, systems, name, ratios).columns(own)
        for metric in (at, *following) if name == COUNT_FREE else (at,):
            same = verdict[:, metric, pool] == own
            for column, cells in found.items():
                columns[column][same, metric, pool] = cells[same]
    withheld = columns["withheld"].astype(bool)
    return columns | {"verdict": np.where(withheld, "inconclusive", verdict)}


def _lasting(observed: Observations, columns: Columns) -> Columns:
    """With periods, a gap must hold within them, and without the worst of them."""
    if not (series := observed.shared(series_of)):
        return {}
    found = {
        name: columns.get(name, np.full(columns["gap"].shape, None)).copy()
        for name in ("withheld", "odd_period")
    }
    measures, verdict = list(observed.measures.items()), columns["verdict"].copy()
    for group, at, pool in np.argwhere(np.isin(verdict, ["worse", "better"])):
        name, measure = measures[at]
        name = COUNT_FREE if measure.accuracy else name
        if name in series and (verdict.shape[2] == 1 or [pool] == observed.subjects):
            gap = columns["gap"][group, observed.columns.index(name), pool]
            doubt = series[name].doubt(
                observed.cohorts.definitions[group], gap, observed.setup.audit.alpha
            )
            if doubt:
                verdict[group, at, pool] = "inconclusive"
                found["withheld"][group, at, pool], found["odd_period"][group, at, pool] = doubt
    return found | {"verdict": verdict}


def of_each_system(observed: Observations) -> Columns:
    """Each metric is corrected on its own, over all systems and groups."""
    each = [[system] for system in range(len(observed.systems))]
    return verdicts(observed, observed.values, claims_of(observed), each)
