"""From lists and held-out items to each user's metrics."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from recaudit.datasets.holdout import Holdout
from recaudit.datasets.item_facts import Labelling
from recaudit.datasets.overview import Overview
from recaudit.datasets.servings import Servings
from recaudit.datasets.top_lists import TopLists
from recaudit.errors import InputError
from recaudit.metrics.base import Compute, Metric, Need, Scores, Served, ratio
from recaudit.metrics.deep_ndcg import DEEP_NDCG
from recaudit.metrics.item_ndcg import item_scores
from recaudit.metrics.list_length import LIST_LENGTH
from recaudit.metrics.registry import DEEP, DEFAULT_K

_CELLS_AT_ONCE = 1 << 20
# Counts that stand beside the metrics, since they can change how a finding reads.
COUNTS: dict[str, Compute] = {
    "held_out": lambda served, _: served.holdout.held_out.astype(float),
    "hits": lambda served, k: served.total(served.hits.within(k).users),
    "listed": lambda served, k: np.minimum(served.lists.lengths, k).astype(float),
    "unknown_items": lambda served, k: (served.lists.items[:, :k] >= len(served.holdout.items)).sum(
        1
    ),
}
_SUMMED = ("held_out", "hits", "unknown_items")  # over a user's lists; the others are averaged


@dataclass(frozen=True)
class UserScores:
    """Of the users who have held-out items."""

    by_k: Mapping[int, Mapping[str, Scores]]
    # The scores of the test rows, by cut-off. Each user's mean of them is their item NDCG.
    of_items: Mapping[int, Scores] = field(default_factory=dict)

    def frames(self, users: pl.Series) -> Iterator[pl.DataFrame]:
        """The rows of `user_metrics.parquet`."""
        for k, columns in self.by_k.items():
            keys = users.to_frame("user_id").with_columns(k=pl.lit(k, pl.Int64))
            values = pl.DataFrame(dict(columns), nan_to_null=True)
            yield keys.hstack(values.cast(dict.fromkeys((*_SUMMED, "depth"), pl.Int32)))

    @classmethod
    def from_frame(cls, rows: pl.DataFrame) -> Self:
        """From those rows, without `user_id`."""
        parts = rows.partition_by("k", as_dict=True, include_key=False)
        return cls(
            {int(str(k)): {c.name: c.to_numpy() for c in part} for (k,), part in parts.items()}
        )


def sorted_by_data(
    metrics: Mapping[str, Metric], holdout: Holdout | Overview, items: pl.DataFrame | None
) -> tuple[dict[str, Metric], dict[str, str]]:
    """The metrics whose data is there, and what each of the others lacks."""
    present: dict[Need, bool] = {
        "training rows": holdout.has_history,
        "categories": items is not None and bool(items["categories"].list.len().sum()),
        "ratings": holdout.any_rated,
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
    *,
    depth: int = 0,
    servings: Servings | None = None,
) -> UserScores:
    """For the users with held-out items, so that all models share them, and with the metrics whose
    data is there. `depth` is that of the deep test, and `servings` go with dated lists."""
    usable = sorted_by_data(metrics, holdout, items)[0] | LIST_LENGTH
    usable |= {DEEP: DEEP_NDCG} if depth else {}
    columns = {name: one.compute for name, one in usable.items()}
    columns |= {name: check for one in usable.values() for name, check in one.checks.items()}
    columns |= COUNTS | {"depth": lambda served, _: np.full(len(served), depth)}
    whole = {name for name, one in usable.items() if not one.in_blocks}
    if servings is not None and whole:
        raise InputError(f"metrics: {min(whole)!r} needs one list for each user, not dated ones")
    units = servings or Servings.one_each(holdout)
    categories = Labelling.of(items, "category", lists.names)
    by_k = {k: {name: np.empty(len(units)) for name in columns} for k in ks}
    of_items = {cutoff: np.empty(holdout.test.nnz) for cutoff in {*ks, depth} - {0}}
    step = max(1, _CELLS_AT_ONCE // max(1, lists.items.shape[1]))
    blocks = [(at, at + step, columns.keys() - whole) for at in range(0, len(units), step)]
    for first, end, names in blocks + [(0, len(units), whole)] * bool(whole):
        part, entries = units.part(holdout, first, end)
        served = Served(
            part, lists.only(units.rows[first:end]), items, categories, negatives, depth
        )
        for k, scores in by_k.items():
            for name in names:
                scores[name][first:end] = columns[name](served, k)
        for cutoff, of_rows in of_items.items():
            of_rows[entries] = item_scores(served, cutoff)
    if servings:
        by_k = {k: _by_user(scores, servings) for k, scores in by_k.items()}
    return UserScores(by_k, of_items)


def _by_user(scores: Mapping[str, Scores], servings: Servings) -> dict[str, Scores]:
    """Each of a user's lists counts for as many rows as they chose under it."""
    firsts = np.flatnonzero(np.diff(servings.owners, prepend=-1))

    def of_user(name: str, values: Scores) -> Scores:
        if name in _SUMMED:
            return np.add.reduceat(values, firsts)
        weights = scores["held_out"] * ~np.isnan(values)
        sums = np.add.reduceat(np.nan_to_num(values) * weights, firsts)
        return ratio(sums, np.add.reduceat(weights, firsts))

    return {name: of_user(name, values) for name, values in scores.items()}
