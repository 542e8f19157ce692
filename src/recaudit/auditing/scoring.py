"""From lists and held-out items to each user's metrics."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from recaudit.metrics import per_user


def user_metrics(lists: pl.LazyFrame, test: pl.DataFrame, ks: Sequence[int]) -> pl.DataFrame:
    """One row per user of `test` and k, sorted by k as given and then by user.

    The users come from `test` alone, so all models share them and a user with no list scores 0.
    """
    depth = max(ks)
    users = test.group_by("user_id").len("held_out").sort("user_id").with_row_index("row")
    wanted = test.select("user_id", "item_id").join(users.select("user_id", "row"), "user_id")
    found = (
        lists.filter(pl.col("rank") <= depth)
        .join(wanted.lazy(), ["user_id", "item_id"])
        .select("row", "rank")
        .collect(engine="streaming")
    )
    hits = np.zeros((len(users), depth), dtype=bool)
    hits[found["row"].to_numpy(), found["rank"].to_numpy() - 1] = True
    held_out = users["held_out"].to_numpy()
    return pl.concat(
        users.select("user_id", k=pl.lit(k, pl.Int64)).with_columns(**per_user(hits, held_out, k))
        for k in ks
    )
