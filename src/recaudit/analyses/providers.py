"""Each provider's and each category's share of what is shown."""

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.analyses.base import Analysis
from recaudit.analyses.exposure import Exposure, for_each_system, of_choices
from recaudit.datasets.item_facts import KINDS, Labelling
from recaudit.evidence.observations import Observations
from recaudit.findings.publishing import PLAIN, Summary
from recaudit.groups.groupings import LABELS
from recaudit.statistics.arrays import Columns, Floats, divide, tabulate
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.intervals import Z95

_MOST_BY_GROUP = 50  # providers, those with most exposure or held-out rows; all have overall rows
SCHEMA = pl.Schema(
    LABELS
    | {"kind": pl.String, "provider": pl.String}
    | {
        f"{what}_share{end}": pl.Float64
        for what in ("exposure", "held_out")
        for end in ("", "_low", "_high")
    }
    | {"catalogue_share": pl.Float64, "_exposure_users": pl.Int64, "_held_out_users": pl.Int64}
)


def providers(observed: Observations, _: float) -> pl.DataFrame:
    return for_each_system(observed, lambda shown, _: _rows(shown))


def _rows(shown: Exposure) -> pl.DataFrame:
    observed, tables = shown.observed, [SCHEMA.to_frame()]
    table, cohorts = shown.table, observed.with_everyone
    for kind in KINDS:
        if table is None or not (catalogue := Labelling.of(table, kind, table["item_id"])):
            continue

        def by_label(items: Exposure, kind: str = kind) -> sparse.csr_array:
            labellings = (Labelling.of(table, kind, one) for one in items.names)
            pairs = zip(items.matrices, labellings, strict=True)
            return sum(matrix @ one.shares for matrix, one in pairs if one)

        counts = {"exposure": by_label(shown), "held_out": by_label(of_choices(observed))}
        weight = sum(one.sum(axis=0) / max(one.sum(), 1) for one in counts.values())
        largest = np.sort(np.argsort(-weight, kind="stable")[:_MOST_BY_GROUP])
        offered = catalogue.shares.sum(axis=0) / catalogue.shares.sum()
        for groups, labels in (
            (Cohorts(cohorts.groupings[:1]), np.arange(len(offered))),
            (observed.cohorts, largest),
        ):
            columns: Columns = {"catalogue_share": offered[labels, None]}
            for name, per_user in counts.items():
                found = shares(per_user, labels, groups)
                columns |= {
                    f"{name}_share{end}": one.T
                    for end, one in zip(("", "_low", "_high"), found, strict=True)
                }
                having = groups.members().tocsr() @ (per_user[:, labels] > 0).astype(float)
                columns[f"_{name}_users"] = having.toarray().T
            names = (
                catalogue.labels.gather(labels).to_frame("provider").with_columns(kind=pl.lit(kind))
            )
            tables.append(
                tabulate([groups.labels, names], columns).select(SCHEMA.names()).cast(SCHEMA)
            )
    return pl.concat(tables)


def shares(
    counts: sparse.csr_array, labels: np.ndarray, cohorts: Cohorts
) -> tuple[Floats, Floats, Floats]:
    """Each group's share for each of `labels`, with Wilson's interval.

    A user's places are not independent, so the sample's size is the one that gives the variance
    between users. For a share of 0 or 1 it is the number of users.
    """
    members, places, own = cohorts.members().tocsr(), counts.sum(axis=1), counts[:, labels]
    top, squares, products = (
        (members @ one).toarray() for one in (own, own.power(2), own * places[:, None])
    )
    bottom, bottom_squares, users = (members @ np.column_stack([places, places**2, places > 0])).T[
        :, :, None
    ]
    share = divide(top, bottom).clip(0, 1)
    variance = divide(
        np.maximum(squares - 2 * share * products + share**2 * bottom_squares, 0), bottom**2
    )
    size = np.clip(
        divide(share * (1 - share), np.round(variance, 15), 0), users, np.maximum(users, bottom)
    )
    pull = divide(Z95**2, size)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + sign * reach) / (1 + pull) for sign in (-1, 1))
    return share, np.minimum(low, share).clip(0), np.maximum(high, share).clip(max=1)


ANALYSIS = Analysis(
    providers,
    {"catalogue_share": PLAIN}
    | {
        f"{name}_share": Summary(("users",), f"{name}_share", makers=f"_{name}_users")
        for name in ("exposure", "held_out")
    },
)
