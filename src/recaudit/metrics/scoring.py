"""From lists and held-out items to each user's metrics."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from recaudit.datasets.holdout import Holdout
from recaudit.datasets.item_facts import Labelling
from recaudit.datasets.top_lists import TopLists
from recaudit.errors import InputError
from recaudit.metrics.base import Compute, Metric, Need, Scores, Served
from recaudit.metrics.registry import DEFAULT_K
from recaudit.reading.ids import Ids

_CELLS_AT_ONCE = 1 << 21
# Counts that stand beside the metrics, since they can change how a finding reads.
COUNTS: dict[str, Compute] = {
    "held_out": lambda served, _: served.holdout.held_out.astype(float),
    "hits": lambda served, k: served.total(served.hits.within(k).users),
    "listed": lambda served, k: np.minimum(served.lists.lengths, k).astype(float),
    "unknown_items": lambda served, k: (served.lists.items[:, :k] >= len(served.holdout.items)).sum(
        1
    ),
}


@dataclass(frozen=True)
class UserScores:
    users: Ids
    by_k: Mapping[int, Mapping[str, Scores]]

    def frames(self) -> Iterator[pl.DataFrame]:
        """The rows of `user_metrics.parquet`."""
        for k, columns in self.by_k.items():
            keys = self.users.names.to_frame("user_id").with_columns(k=pl.lit(k, pl.Int64))
            values = pl.DataFrame(dict(columns), nan_to_null=True)
            yield keys.hstack(values.with_columns(pl.col(COUNTS.keys() & columns).cast(pl.Int32)))

    @classmethod
    def from_frame(cls, rows: pl.DataFrame) -> Self:
        parts = rows.partition_by("k", as_dict=True, include_key=False)
        users = Ids(next(iter(parts.values()))["user_id"])
        by_k = {
            int(str(k)): {c.name: c.to_numpy() for c in part.drop("user_id")}
            for (k,), part in parts.items()
        }
        return cls(users, by_k)


def sorted_by_data(
    metrics: Mapping[str, Metric], holdout: Holdout, items: pl.DataFrame | None
) -> tuple[dict[str, Metric], dict[str, str]]:
    """The metrics whose data is there, and what each of the others lacks."""
    present: dict[Need, bool] = {
        "training rows": bool(holdout.train.nnz),
        "categories": items is not None and bool(items["categories"].list.len().sum()),
        "ratings": holdout.ratings is not None and bool((holdout.ratings > 0).any()),
    }
    lacking: dict[str, str] = {
        name: need for name, one in metrics.items() for need in one.needs if not present[need]
    }
    return {name: one for name, one in metrics.items() if name not in lacking}, lacking


def lengths_for(chosen: Sequence[int] | None, supplied: int | None, name: str) -> list[int]:
    """The k to score a run at. `supplied` is the length of its longest list, if it was imported."""
    if chosen is None:
        return [min(DEFAULT_K, supplied or DEFAULT_K)]
    if supplied and max(chosen) > supplied:
        raise InputError(
            f"k: {max(chosen)} is longer than the lists of {name!r}, which hold at most {supplied} "
            f"items. The empty places would count against it. Set `k` to {supplied} or less."
        )
    return list(chosen)


def score_users(
    holdout: Holdout,
    lists: TopLists,
    metrics: Mapping[str, Metric],
    ks: Sequence[int],
    items: pl.DataFrame | None = None,
    negatives: int | None = None,
) -> UserScores:
    """For the users with held-out items, so that all models share them, and with the metrics whose
    data is there."""
    evaluated = np.flatnonzero(holdout.held_out)
    usable, _ = sorted_by_data(metrics, holdout, items)
    columns = {name: one.compute for name, one in usable.items()}
    columns |= {
        name: check for one in usable.values() for name, check in one.checks.items()
    } | COUNTS
    whole = {name for name, one in usable.items() if not one.in_blocks}
    categories = Labelling.of(items, "category", lists.names)
    by_k = {k: {name: np.empty(len(evaluated)) for name in columns} for k in ks}
    step = max(1, _CELLS_AT_ONCE // max(1, lists.items.shape[1]))
    blocks = [
        (slice(at, at + step), columns.keys() - whole) for at in range(0, len(evaluated), step)
    ]
    for part, names in blocks + [(slice(None), whole)] * bool(whole):
        rows = evaluated[part]
        served = Served(holdout.only(rows), lists.only(rows), items, categories, negatives)
        for k, scores in by_k.items():
            for name in names:
                scores[name][part] = columns[name](served, k)
    return UserScores(Ids(holdout.users.names.gather(evaluated)), by_k)
