"""From raw rows to a dataset's interactions. Files and frames both come this way."""

from datetime import UTC, date, datetime

import polars as pl

from recaudit.datasets.events import EventReader, Events
from recaudit.datasets.filters import apply_filters, rating_rule
from recaudit.datasets.ledger import Ledger
from recaudit.datasets.repeats import cut, merge
from recaudit.datasets.settings import Filters, Splitting
from recaudit.errors import InputError

_LONGEST_RATING_SCALE = 10  # above this, a rating is a count, such as plays


def prepare(
    source: EventReader, filters: Filters, cutoff: Splitting | None = None, repeats: bool = False
) -> tuple[Events, Ledger]:
    events, book = source.events()
    path, period = source.table.path, _period(events, source)
    if cutoff:
        events = cut(events, cutoff, source)
    rule = rating_rule(events.rows, filters.min_rating)
    wanted = pl.all_horizontal(pl.lit(True), *rule.values())
    events = merge(events, book, source, wanted, cutoff=bool(cutoff), repeats=repeats)
    pairs = events.rows.height
    events = apply_filters(events, book, filters, rule)
    if events.rows.is_empty():
        reasons = "; ".join(one.reason for one in book.postings if one.stage == "filtered")
        raise InputError(f"{path}: the filters drop all {pairs:,} pairs ({reasons})")
    if cutoff:
        span = " The rows run from {} to {}.".format(*period) if period else ""
        if not (events.rows["part"] == "test").any():
            raise InputError(f"{path}: the cut-off leaves no test rows.{span}")
        if not (events.rows["part"] == "train").any():
            raise InputError(
                f"{path}: the cut-off leaves no train rows.{span} If all of them are held out, "
                "set `held_out: true` beside the file's `path`, in place of `split`."
            )
    elif source.table.part and not (events.rows["part"] == "test").any():
        raise InputError(f"{path}: column {source.table.part!r} leaves no test rows.")
    if filters.min_rating is None and "rating" in events.rows.columns:
        _warn_of_low_ratings(events.rows, book)
    if period:
        book.remark("period", "{} to {}".format(*period), events.rows.height)
    return events.compact(), book


def last_day(book: Ledger, cutoff: Splitting | None) -> date | None:
    """The cut-off, or else the day of the last row."""
    if cutoff and isinstance(cutoff.test_from, datetime):
        return cutoff.test_from.date()
    periods = (one.reason for one in book.postings if one.stage == "period")
    return next((date.fromisoformat(period[-10:]) for period in periods), None)


def _period(events: Events, source: EventReader) -> tuple[date, date] | None:
    if not (source.table.time and source.times and (per_second := source.times.per_second)):
        return None
    times = events.rows["time"].drop_nulls().to_numpy() / per_second
    first, last = (
        datetime.fromtimestamp(min(max(0, end), 2.5e11), UTC).date()
        for end in (times.min(), times.max())
    )
    return first, last


def _warn_of_low_ratings(rows: pl.DataFrame, book: Ledger) -> None:
    rating = pl.col("rating")
    low, high = rows.filter(rating > 0).select(low=rating.min(), high=rating.max()).row(0)
    if low is not None and high <= _LONGEST_RATING_SCALE:
        middle = (low + high) / 2
        tested = rows.filter(part="test") if "part" in rows.columns else rows
        reason = (
            f"rated below {middle:g} on a scale of {low:g} to {high:g}, and still a hit when held "
            "out; `min_rating` drops such rows"
        )
        book.count("warning", reason, tested.filter(rating > 0, rating < middle)["user"].to_numpy())
