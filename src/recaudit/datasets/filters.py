"""Minimum rating, sampling and k-core."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.core import chance
from recaudit.datasets.event_facts import RatingScale
from recaudit.datasets.events import Events
from recaudit.datasets.ledger import Ledger
from recaudit.datasets.settings import Core, Filters, Sampling


def rating_rule(scale: RatingScale, min_rating: float | None) -> dict[str, pl.Expr]:
    """What a row must meet to count as an interaction, by the reason for dropping it.

    With no `min_rating`, only a refusal is dropped: a negative rating, or a 0 where the other is 1.
    On a longer scale, 0 is an interaction with no rating, as in Book-Crossing.
    """
    rating = pl.col("rating")
    if min_rating is not None:
        enough = (rating >= min_rating).fill_null(False)
        return {"no rating": rating.is_not_null(), f"rating below {min_rating:g}": enough}
    if scale.high is None:
        return {}
    accepted = rating > 0 if scale.binary else rating >= 0
    return {f"rejected: rated {'0' if scale.binary else 'below 0'}": accepted.fill_null(True)}


def apply_filters(
    events: Events, book: Ledger, filters: Filters, rule: dict[str, pl.Expr]
) -> Events:
    """Filter merged rows, and post what is dropped and what is kept."""

    def keep(mask: NDArray[np.bool_], reason: str) -> Events:
        book.count("filtered", reason, events.rows["user"].to_numpy()[~mask])
        return events if mask.all() else events.where(mask)

    for reason, met in rule.items():
        events = keep(events.rows.select(met).to_series().to_numpy(), reason)
    if filters.sample and events.rows.height > filters.sample.rows:
        reason = f"not in the sample by {filters.sample.by}"
        events = keep(_sampled(events.rows, filters.sample), reason)
    if (core := filters.core) != Core():
        reason = f"outside the k-core ({core.user} items a user, {core.item} users an item)"
        events = keep(_in_core(events.rows, core), reason)
    book.count("kept", "after merging and filters", events.rows["user"].to_numpy())
    return events


def _sampled(rows: pl.DataFrame, sample: Sampling) -> NDArray[np.bool_]:
    """Draw users or rows until there are enough rows. The last user is kept whole."""
    if sample.by == "row":
        return chance.drawn(sample.rows, rows.height, sample.seed, chance.SAMPLE)
    sizes = rows["user"].rle().struct.field("len").to_numpy()
    order = chance.lots(len(sizes), sample.seed, chance.SAMPLE).argsort()
    drawn = np.empty(len(sizes), bool)
    drawn[order] = sizes[order].cumsum() - sizes[order] < sample.rows
    return np.repeat(drawn, sizes)


def _in_core(rows: pl.DataFrame, core: Core) -> NDArray[np.bool_]:
    users, items = (rows[column].to_numpy() for column in ("user", "item"))
    left = np.arange(rows.height, dtype=np.uint32)
    while True:
        enough = (np.bincount(users) >= core.user)[users] & (np.bincount(items) >= core.item)[items]
        if enough.all():
            break
        users, items, left = users[enough], items[enough], left[enough]
    kept = np.zeros(rows.height, bool)
    kept[left] = True
    return kept
