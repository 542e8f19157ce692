"""Each provider's and each category's share of what is shown."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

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
    table, everyone = shown.table, Cohorts(observed.with_everyone.groupings[:1])
    sides = {"exposure": shown, "held_out": of_choices(observed)}
    for kind in KINDS:
        if table is None or not (catalogue := Labelling.of(table, kind, table["item_id"])):
            continue
        offered = catalogue.shares.sum(axis=0) / catalogue.shares.sum()
        every = np.arange(len(offered))
        overall = {name: _Sums.of(one, kind, every, everyone) for name, one in sides.items()}
        weight = sum(one.top[0] / max(one.top.sum(), 1) for one in overall.values())
        largest = np.sort(np.argsort(-np.round(weight, 12), kind="stable")[:_MOST_BY_GROUP])
        by_group = {
            name: _Sums.of(one, kind, largest, observed.cohorts) for name, one in sides.items()
        }
        for groups, labels, sums in (
            (everyone, every, overall),
            (observed.cohorts, largest, by_group),
        ):
            columns: Columns = {"catalogue_share": offered[labels, None]}
            for name, own in sums.items():
                columns |= {
                    f"{name}_share{end}": one.T
                    for end, one in zip(("", "_low", "_high"), _shares(own), strict=True)
                }
                columns[f"_{name}_users"] = own.having.T
            names = (
                catalogue.labels.gather(labels).to_frame("provider").with_columns(kind=pl.lit(kind))
            )
            tables.append(
                tabulate([groups.labels, names], columns).select(SCHEMA.names()).cast(SCHEMA)
            )
    return pl.concat(tables)


class _Sums(NamedTuple):
    """Over each group's users, of their places with a label (top) and with any label (bottom)."""

    top: Floats  # group, label
    squares: Floats
    products: Floats  # of top and bottom
    having: Floats  # the users with a top over 0
    bottom: Floats  # group, 1
    bottom_squares: Floats
    users: Floats  # with a bottom over 0

    @classmethod
    def of(cls, items: Exposure, kind: str, labels: np.ndarray, cohorts: Cohorts) -> Self:
        sums: list[Any] = [0] * len(cls._fields)
        for users, counts in _by_label(items, kind):
            members, places = cohorts.members(users).tocsr(), counts.sum(axis=1)[:, None]
            own = counts[:, labels]
            terms = own, own.power(2), own * places, (own > 0).astype(float)
            found = [(members @ one).toarray() for one in terms]
            found += [members @ one for one in (places, places**2, (places > 0).astype(float))]
            sums = list(map(np.add, sums, found))
        return cls(*sums)


def _by_label(items: Exposure, kind: str) -> Iterator[tuple[slice, sparse.csr_array]]:
    """Users x labels over all replicates, a shard at a time."""
    labellings = [Labelling.of(items.table, kind, one.names) for one in items.matrices]
    for shard in zip(*items.matrices, strict=True):
        pairs = zip(shard, labellings, strict=True)
        yield shard[0][0], sum(matrix @ one.shares for (_, matrix), one in pairs if one)


def _shares(sums: _Sums) -> tuple[Floats, Floats, Floats]:
    """Each group's share for each label, with Wilson's interval.

    A user's places are not independent, so the sample's size is the one that gives the variance
    between users. For a share of 0 or 1 it is the number of users.
    """
    top, squares, products, _, bottom, bottom_squares, users = sums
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
