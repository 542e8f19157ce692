"""From raw rows to a dataset's interactions. Files and frames both come this way."""

from collections.abc import Collection, Iterator
from datetime import date, datetime

import polars as pl

from recaudit.datasets.event_facts import EventFacts, RatingScale
from recaudit.datasets.event_reader import EventReader
from recaudit.datasets.events import Events
from recaudit.datasets.filters import apply_filters, rating_rule
from recaudit.datasets.ledger import Ledger
from recaudit.datasets.repeats import merge, part_by_time
from recaudit.datasets.settings import Filters, Splitting
from recaudit.errors import InputError

_LONGEST_RATING_SCALE = 10  # above this, a rating is a count, such as plays


def prepare(
    source: EventReader, filters: Filters, cutoff: Splitting | None = None, repeats: bool = False
) -> tuple[Events, Ledger]:
    """All users at once."""
    book = source.book
    events = filtered(
        Events(source.users, source.items, pl.concat(with_parts(source, cutoff), how="diagonal")),
        book,
        source.facts,
        filters,
        cutoff=bool(cutoff),
        repeats=repeats,
    )
    if events.rows.is_empty():
        pairs = source.sizes.sum() - sum(one.rows.sum() for one in book.of_stage("merged"))
        reasons = "; ".join(one.reason for one in book.of_stage("filtered"))
        raise InputError(f"{source.table.path}: the filters drop all {pairs:,} pairs ({reasons})")
    require_parts(parts_in(events.rows), source, cutoff)
    return events.with_used_items(), book


def with_parts(source: EventReader, cutoff: Splitting | None) -> Iterator[pl.DataFrame]:
    parts = [part_by_time(cutoff, source)] if cutoff else []
    return (block.with_columns(parts) for block in source.blocks())


def filtered(
    events: Events,
    book: Ledger,
    facts: EventFacts,
    filters: Filters,
    *,
    cutoff: bool,
    repeats: bool,
) -> Events:
    """Merge and filter some users' rows, unless the filters need all users."""
    rule = rating_rule(facts.ratings, filters.min_rating)
    wanted = pl.all_horizontal(pl.lit(True), *rule.values())
    events = merge(events, book, facts, wanted, cutoff=cutoff, repeats=repeats)
    events = apply_filters(events, book, filters, rule)
    if filters.min_rating is None:
        _warn_of_low_ratings(events.rows, facts.ratings, book)
    if facts.period:
        book.remark("period", "{} to {}".format(*facts.period), events.rows.height)
    return events.with_used_users()


def parts_in(rows: pl.DataFrame) -> set[str]:
    return set(rows["part"].unique()) if "part" in rows.columns else set()


def require_parts(parts: Collection[str], source: EventReader, cutoff: Splitting | None) -> None:
    path, period = source.table.path, source.facts.period
    if cutoff:
        span = " The rows run from {} to {}.".format(*period) if period else ""
        if "test" not in parts:
            raise InputError(f"{path}: the cut-off leaves no test rows.{span}")
        if "train" not in parts:
            raise InputError(
                f"{path}: the cut-off leaves no train rows.{span} If all of them are held out, "
                "set `held_out: true` beside the file's `path`, in place of `split`."
            )
    elif source.table.part and "test" not in parts:
        raise InputError(f"{path}: column {source.table.part!r} leaves no test rows.")


def last_day(book: Ledger, cutoff: Splitting | None) -> date | None:
    """The cut-off, or else the day of the last row."""
    if cutoff and isinstance(cutoff.test_from, datetime):
        return cutoff.test_from.date()
    return next((date.fromisoformat(one.reason[-10:]) for one in book.of_stage("period")), None)


def _warn_of_low_ratings(rows: pl.DataFrame, scale: RatingScale, book: Ledger) -> None:
    rating, (low, high, _) = pl.col("rating"), scale
    if low is not None and high is not None and high <= _LONGEST_RATING_SCALE:
        middle = (low + high) / 2
        tested = rows.filter(part="test") if "part" in rows.columns else rows
        reason = (
            f"rated below {middle:g} on a scale of {low:g} to {high:g}, and still a hit when held "
            "out; `min_rating` drops such rows"
        )
        book.count("warning", reason, tested.filter(rating > 0, rating < middle)["user"].to_numpy())
