"""Cutting rows at a date, and merging the rows that repeat a user and an item."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.datasets.event_facts import EventFacts
from recaudit.datasets.event_reader import EventReader
from recaudit.datasets.events import Events
from recaudit.datasets.ledger import Ledger, Reason
from recaudit.datasets.settings import Splitting
from recaudit.datasets.ways import WAYS
from recaudit.errors import InputError
from recaudit.reading.values import PARTS


def part_by_time(split: Splitting, source: EventReader) -> pl.Expr:
    assert source.times
    assert split.test_from is not None
    if source.first_untimed:
        raise InputError(
            f"{source.facts.place(source.first_untimed)}: a cut-off needs every row's time, and "
            f"{source.untimed:,} rows have none"
        )
    test = source.times.value_of(split.test_from)
    valid = test if split.valid_from is None else source.times.value_of(split.valid_from)
    if valid > test:
        raise InputError("`split.valid_from` must come before `split.test_from`")
    part = (pl.col("time") >= valid).cast(pl.UInt8) + (pl.col("time") >= test).cast(pl.UInt8)
    return pl.lit(PARTS.categories.cast(PARTS)).gather(part).alias("part")


def merge(
    events: Events,
    book: Ledger,
    source: EventFacts,
    wanted: pl.Expr,
    *,
    cutoff: bool,
    repeats: bool,
) -> Events:
    """One row for each pair, in order of user and item; with `repeats`, one in each part.

    A pair has its highest rating, and the time, way and part of its first row that is `wanted`. A
    choice in a random slot stays one, whatever came before it.
    """
    rows, parted = events.rows, "part" in events.rows.columns
    key = rows["user"].to_numpy().astype(np.int64) * len(events.items) + rows["item"].to_numpy()
    if repeats and parted:
        key = key * 3 + rows["part"].to_physical().to_numpy()
    order, key = _sorted(key)
    rows, first = rows[order], np.ones(len(key), bool)
    first[1:] = key[1:] != key[:-1]
    del key, order
    if first.all():
        return replace(events, rows=rows.drop("line", "source"))
    shared = ~first | np.append(~first[1:], False)
    by_time = ["time"] * ("time" in rows.columns)
    several = (
        rows.filter(shared)
        .with_columns(pair=first.cumsum()[shared] - 1, wanted=wanted)
        .sort("pair", ~pl.col("wanted"), *by_time, "source", "line", nulls_last=True)
        .with_columns(
            pl.col("^rating$").max().over("pair"), kept=pl.col("pair").is_first_distinct()
        )
    )
    if "via" in rows.columns:
        at_random = (pl.col("wanted") & (pl.col("via") == "random")).any().over("pair")
        several = several.with_columns(
            via=pl.when(at_random).then(pl.lit("random", WAYS)).otherwise("via")
        )
    moved = pl.lit(False)
    if parted:
        moved = pl.col("wanted") & (pl.col("part") != pl.col("part").first().over("pair"))
        if not cutoff:
            _refuse_shared_pairs(several.filter(moved.any().over("pair"), "wanted"), events, source)
    for reason, which in {
        "repeats a user and item": ~pl.col("kept") & ~moved,
        Reason.SEEN_BEFORE: moved,
    }.items():
        book.count("merged", reason, several.filter(which)["user"].to_numpy())
    best, rows = several.filter("kept"), rows.drop("line", "source").filter(first)
    merged = (
        rows[name].scatter(best["pair"], best[name]) for name in rows.drop("user", "item").columns
    )
    return replace(events, rows=rows.with_columns(merged))


def _sorted(keys: NDArray[np.int64]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """The order of `keys`, which are not negative, and the keys in it. They are overwritten."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys)
        return order.astype(np.uint32), keys[order]
    keys <<= bits  # a sort with each row's number in the low bits is much faster than `argsort`
    keys |= np.arange(len(keys), dtype=np.uint32)
    keys.sort()
    places = keys.astype(np.uint32) & np.uint32((1 << bits) - 1)
    keys >>= bits
    return places, keys


def _refuse_shared_pairs(shared: pl.DataFrame, events: Events, source: EventFacts) -> None:
    if shared.is_empty():
        return
    one, other = (
        shared.sort("source", "line")
        .filter(pl.col("pair") == pl.col("pair").first())
        .unique("part", keep="first", maintain_order=True)
        .rows(named=True)[:2]
    )
    raise InputError(
        f"{source.place(one, other)}: user {events.users.names[one['user']]!r} and item "
        f"{events.items.names[one['item']]!r} are in both {one['part']} and {other['part']} (pairs "
        f"in two parts: {shared['pair'].n_unique():,}). Keep each pair in one part, or set "
        "`repeats` to true to let an item be recommended again."
    )
