"""A large study's users are cut into shards: runs of ids in order, which jobs work on apart."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.datasets.events import Events
from recaudit.reading.values import PARTS


def even_cuts(rows: NDArray[np.integer], shards: int) -> NDArray[np.integer]:
    """Each shard's first user, and the end. A user weighs their `rows` and, for their lists, as
    many as the average user has."""
    weights = (rows + rows.mean()).cumsum()
    inner = np.searchsorted(weights, weights[-1] * np.arange(1, shards) / shards, "right")
    return np.concatenate([[0], inner, [len(rows)]])


def dealt_out(
    blocks: Iterable[pl.DataFrame], sizes: Sequence[int], strangers: int = 0
) -> Iterator[tuple[int, pl.DataFrame]]:
    """Rows by their user's shard, in their order, and with that user's place in the shard.

    `sizes` are the shards' numbers of users. The `strangers`, whose places come after all those,
    go to each shard in turn. Every shard gets a block, if only an empty one.
    """
    count = len(sizes)
    turns, shards = np.divmod(np.arange(strangers), count)
    shard_of = np.concatenate([np.arange(count).repeat(sizes), shards]).astype(np.int16)
    places = [*map(np.arange, sizes), np.take(sizes, shards) + turns]
    place_in = np.concatenate(places, dtype=np.int32)
    del turns, shards, places
    for rows in blocks:
        users = rows["user"].to_numpy()
        rows = rows.with_columns(user=place_in.take(users), shard=shard_of.take(users))
        for (shard,), part in rows.partition_by("shard", as_dict=True, include_key=False).items():
            yield int(str(shard)), part
    for shard in range(count):
        yield shard, rows.drop("shard").clear()


class Tested(NamedTuple):
    """Of the test rows that are scored."""

    rows: int
    randomised: bool  # if so, only those from random slots are
    has_ways: bool  # is any known to come from the lists?
    rated: bool
    times: tuple[float, float] | None  # the first and the last, if each has one


@dataclass(frozen=True, eq=False)
class Census:
    """The little that one shard's jobs need to know of all shards' rows."""

    users: int
    by_item: NDArray[np.integer]  # rows, by part and item; before a split, all count as `train`
    kinds: pl.DataFrame  # counts and times of the rows, by part and way

    @classmethod
    def of(cls, events: Events) -> Self:
        rows, count = events.rows.lazy(), len(events.items)
        absent = {"part": pl.lit("train", PARTS), "via": pl.lit(None, pl.String)}
        absent |= dict.fromkeys(["time", "rating"], pl.lit(None, pl.Float64))
        keys = [name for name in ("part", "via") if name in events.rows.columns]
        rows = rows.with_columns(**{n: one for n, one in absent.items() if n not in events.rows})
        time = pl.col("time")
        kinds = rows.group_by(keys or "part").agg(
            rows=pl.len().cast(pl.Int64),
            timed=time.count().cast(pl.Int64),
            first=time.min(),
            last=time.max(),
            rated=(pl.col("rating") > 0).any(),
        )
        way = pl.col("via").cast(pl.String) if "via" in keys else absent["via"]
        cell = pl.col("part").to_physical().cast(pl.Int64) * count + pl.col("item")
        cells = rows.select(cell).collect().to_series().to_numpy()
        return cls(
            len(events.users),
            np.bincount(cells, minlength=3 * count).reshape(3, count),
            kinds.select(pl.exclude("via"), via=way).sort("part", "via").collect(),
        )

    def __add__(self, other: Self) -> Self:
        kinds = pl.concat([self.kinds, other.kinds])
        return type(self)(self.users + other.users, self.by_item + other.by_item, kinds)

    @property
    def rows(self) -> int:
        return int(self.by_item.sum())

    @property
    def used_items(self) -> NDArray[np.bool_]:
        return np.asarray(self.by_item.any(axis=0))

    @property
    def last_before_test(self) -> float:
        last: Any = self.kinds.filter(pl.col("part") != "test")["last"].max()
        return -np.inf if last is None else float(last)

    @cached_property
    def tested(self) -> Tested:
        kinds = self.kinds.filter(part="test")
        ways = set(kinds["via"])
        kinds = kinds.filter(via="random") if "random" in ways else kinds
        rows, timed, first, last, rated = kinds.select(
            pl.sum("rows", "timed"), pl.min("first"), pl.max("last"), pl.any("rated")
        ).row(0)
        times = (first, last) if rows and timed == rows else None
        return Tested(rows, "random" in ways, "lists" in ways, rated, times)
