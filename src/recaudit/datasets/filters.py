"""Minimum rating, sampling and k-core."""

import numpy as np
import polars as pl

from recaudit.datasets import chance, ledger
from recaudit.datasets.settings import Core, Filters, Sample


def apply_filters(rows: pl.DataFrame, filters: Filters) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Filter the output of `read_interactions`. Returns what is kept, and its ledger entries."""
    book = []

    def keep(mask: pl.Series, reason: str) -> pl.DataFrame:
        book.append(ledger.entries(rows.select("user_id").filter(~mask), "filtered", reason))
        return rows.filter(mask)

    if filters.min_rating is not None:
        rows = keep(rows["rating"].is_not_null(), "no rating")
        rows = keep(rows["rating"] >= filters.min_rating, f"rating below {filters.min_rating:g}")
    if filters.sample and rows.height > filters.sample.rows:
        rows = keep(_sampled(rows, filters.sample), f"not in the sample by {filters.sample.by}")
    core = filters.k_core
    if isinstance(core, int):
        core = Core(user=core, item=core)
    if core != Core():
        reason = f"outside the k-core ({core.user} items a user, {core.item} users an item)"
        rows = keep(_in_core(rows, core), reason)
    return rows, pl.concat([*book, ledger.entries(rows, "kept", "after merging and filters")])


def _sampled(rows: pl.DataFrame, sample: Sample) -> pl.Series:
    """Draw users or rows until there are enough rows. The last user is kept whole."""
    if sample.by == "row":
        lots = chance.lots(rows.height, sample.seed, chance.SAMPLE)
        return lots <= np.partition(lots.to_numpy(), sample.rows - 1)[sample.rows - 1]
    sizes = rows["user_id"].to_physical().rle().struct.field("len").to_numpy()
    order = chance.lots(len(sizes), sample.seed, chance.SAMPLE).arg_sort().to_numpy()
    drawn = np.empty(len(sizes), bool)
    drawn[order] = sizes[order].cumsum() - sizes[order] < sample.rows
    return pl.Series(np.repeat(drawn, sizes))


def _in_core(rows: pl.DataFrame, core: Core) -> pl.Series:
    users, items = (rows[column].to_physical().to_numpy() for column in ("user_id", "item_id"))
    left = np.arange(rows.height, dtype=np.uint32)
    while True:
        enough = (np.bincount(users) >= core.user)[users] & (np.bincount(items) >= core.item)[items]
        if enough.all():
            break
        users, items, left = users[enough], items[enough], left[enough]
    kept = np.zeros(rows.height, bool)
    kept[left] = True
    return pl.Series(kept)
