"""From lists and held-out items to each user's metrics."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from recaudit.auditing.arrays import Ints
from recaudit.auditing.ids import distinct, places
from recaudit.metrics import per_user


def user_metrics(lists: pl.LazyFrame, test: pl.DataFrame, ks: Sequence[int]) -> pl.DataFrame:
    """One row per user of `test` and k, sorted by k as given and then by user.

    The users come from `test` alone, so all models share them and a user with no list scores 0.
    """
    users = distinct(test["user_id"])
    known = pl.Enum(users)
    owner = places(test["user_id"], known)
    # Joining every listed item to the test items is slow, and nearly all are misses. Those whose
    # hash matches none of their user's test items are dropped first.
    possible = np.zeros((len(users) + 1) * 256, dtype=bool)
    possible[_buckets(owner, test["item_id"])] = True
    lists = lists.select("user_id", "item_id", "rank").filter(pl.col("rank") <= max(ks))
    candidates = [lists.clear().collect().select("item_id", "rank", row=pl.lit(0, pl.Int32))]
    for batch in lists.collect_batches(chunk_size=200_000):
        row = places(batch["user_id"], known)
        kept = np.flatnonzero(possible.take(_buckets(row, batch["item_id"])))
        candidates.append(batch.drop("user_id")[kept].with_columns(row=row[kept]))
    found = pl.concat(candidates).join(test.select("item_id", row=owner), ["row", "item_id"])

    hits = np.zeros((len(users), max(ks)), dtype=bool)
    hits[found["row"].to_numpy(), found["rank"].to_numpy() - 1] = True
    held_out = np.bincount(owner)
    return pl.concat(
        users.to_frame().with_columns(k=pl.lit(k, pl.Int64), **per_user(hits, held_out, k))
        for k in ks
    )


def _buckets(users: Ints, items: pl.Series) -> Ints:
    """One of each user's 256 buckets, by the last byte of the item's hash."""
    return users * np.int64(256) + items.hash().to_numpy().astype(np.uint8)
