"""Each user's totals, from the rows of outcomes or impressions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.datasets.first_values import FirstValues
from recaudit.datasets.ledger import Ledger, Reason
from recaudit.datasets.outcome_rows import OutcomeRows, attribute, bottom, top
from recaudit.datasets.user_index import UserIndex
from recaudit.errors import InputError
from recaudit.reading.ids import Places
from recaudit.reading.values import joined

Blocks = Callable[[], Iterable[pl.DataFrame]]


@dataclass(frozen=True, eq=False)
class Log:
    """The rows that count, which can be gone through again."""

    source: OutcomeRows
    blocks: Blocks
    index: UserIndex
    is_whole: bool = True  # or else it is one period, and malformed lines are not its own

    @classmethod
    def of(cls, source: OutcomeRows, *, as_names: bool) -> "Log":
        """A log with times may be of any length, so it is read anew for each pass."""
        blocks: Blocks = source.blocks
        columns: Iterable[pl.Series] = source.user_blocks()
        if not source.table.time:
            whole = _whole(list(source.blocks()))
            whole = whole if source.has_ids else whole.with_columns(user="line")
            blocks, columns = lambda: [whole], [whole["user"]]
        return cls(source, blocks, UserIndex(columns, source.table.ids, as_names=as_names))

    @cached_property
    def arm(self) -> str | None:
        """Its name in the blocks, unless only the user file has it."""
        name = self.source.table.arm
        return attribute(name) if name and name in self.source.asked else None

    def owned(self, book: "_Rows | None" = None) -> Iterator[tuple[Places, pl.DataFrame]]:
        """Each block without the rows that lack a user or an arm, and its rows' users."""
        for block in self.blocks():
            users = self.index.places(block["user"])
            usable = users >= 0
            if book:
                book.unowned += len(users) - int(np.count_nonzero(usable))
            if self.arm and block[self.arm].has_nulls():
                armless = usable & block[self.arm].is_null().to_numpy()
                usable &= ~armless
                if book:
                    np.add.at(book.armless, users[armless], 1)
            yield (users, block) if usable.all() else (users[usable], block.filter(usable))


def _whole(blocks: list[pl.DataFrame]) -> pl.DataFrame:
    names = [name for name in blocks[0].columns if all(name in one.columns for one in blocks)]
    return pl.DataFrame(joined([block[name] for block in blocks]) for name in names)


class _Rows:
    """How many rows each user has."""

    def __init__(self, users: int) -> None:
        self.counted, self.armless = np.zeros((2, users), np.int32)
        self.unowned = 0


@dataclass(frozen=True, eq=False)
class Totals:
    """For all users who were read. A user with no value of a measure has NaN."""

    tops: list[NDArray[np.float64]]
    bottoms: dict[int, NDArray[np.float64]]  # of the measures that are ratios of sums
    attributes: dict[str, pl.DataFrame]  # `user`, `line` and `value`
    varying: list[str]  # the other columns that are not one value to a user
    rows: NDArray[np.integer]  # that count
    torn: dict[str, NDArray[np.bool_]]  # by column that was asked for: who has several values
    arm: str | None
    book: Ledger  # `completed` adds what follows from the fields above

    @cached_property
    def _two_arms(self) -> NDArray[np.bool_]:
        return self.torn.get(self.arm or "", np.zeros(len(self.rows), bool))

    @cached_property
    def kept(self) -> NDArray[np.integer]:
        return np.flatnonzero((self.rows > 0) & ~self._two_arms)

    def completed(self) -> "Totals":
        kept, book = (self.rows > 0) & ~self._two_arms, self.book
        book.post("filtered", Reason.TWO_ARMS, self._two_arms, self.rows)
        book.post("kept", "after merging and filters", kept, self.rows)
        book.post("evaluated", "has a row", kept, self.rows)
        for name, users in self.torn.items():
            reason = f"of users with several values of {name!r}, of which their first counts"
            book.post("warning", reason, users & kept, self.rows)
        return self


def totals_of(log: Log) -> Totals:
    source, count = log.source, len(log.index.users)
    names, rows = [*source.asked, *source.others], _Rows(count)
    sums: dict[str, NDArray] = {}
    firsts: dict[str, FirstValues] = {}
    attributes: dict[str, pl.DataFrame] = {}
    for users, block in log.owned(rows):
        rows.counted += np.bincount(users, minlength=count).astype(np.int32)
        if not source.table.time and rows.counted.max() <= 1:
            sums, attributes = _of_single_rows(users, block, names, count)
            break
        if not source.table.time:
            _refuse_second_rows(log, users, block)
        _add(sums, users, block, len(source.table.quotients), count)
        times = block["time"].to_numpy() if source.table.time else np.zeros(len(users))
        for name in names:
            first = firsts.get(name) or firsts.setdefault(name, FirstValues(count))
            if name in source.asked or not first.torn.any():
                first.add(users, block[attribute(name)], block["line"], times)
    nobody = np.zeros(count, bool)
    torn = {name: firsts[name].torn if name in firsts else nobody for name in source.asked}
    two_arms = torn.get(source.table.arm or "", nobody)
    varying = [
        name for name in source.others if name in firsts and (firsts[name].torn & ~two_arms).any()
    ]
    attributes |= {name: one.rows() for name, one in firsts.items() if name not in varying}
    if not (rows.counted * ~two_arms).any():
        raise InputError(f"{source.table.path}: no row has a user with one arm")

    book, tops, bottoms = _accounts(log, rows), [], {}
    for at, name in enumerate(source.table.quotients):
        valued = sums[f"valued {at}"]
        reason = f"no value of {name!r}, so left out of its figures"
        book.post("warning", reason, valued < rows.counted, rows.counted - valued)
        tops.append(sums[top(at)] if valued.all() else np.where(valued, sums[top(at)], np.nan))
        if bottom(at) in sums or source.table.time:
            bottoms[at] = sums.get(bottom(at), valued).astype(float, copy=False)
    varying = [*source.varying, *varying]
    totals = Totals(tops, bottoms, attributes, varying, rows.counted, torn, source.table.arm, book)
    return totals.completed()


def _of_single_rows(
    users: Places, block: pl.DataFrame, names: list[str], count: int
) -> tuple[dict[str, NDArray], dict[str, pl.DataFrame]]:
    in_order = len(users) == count and bool((users[1:] > users[:-1]).all())

    def spread(values: NDArray) -> NDArray:
        if in_order:
            return values
        by_user = np.zeros(count, values.dtype)
        by_user[users] = values
        return by_user

    sums = {}
    for column in block.select("^(top|bottom) \\d+$"):
        sums[column.name] = spread(column.fill_null(0).to_numpy())
        sums[f"valued {column.name.split()[1]}"] = spread(column.is_not_null().to_numpy())
    owners = block.select("line", user=pl.Series(users))
    return sums, {
        name: owners.with_columns(value=block[attribute(name)]).drop_nulls("value")
        for name in names
    }


def _add(
    sums: dict[str, NDArray], users: Places, block: pl.DataFrame, measures: int, count: int
) -> None:
    for at in range(measures):
        columns = {f"valued {at}": block[top(at)].is_not_null().cast(pl.Int32)}
        columns |= {name: block[name] for name in (top(at), bottom(at)) if name in block.columns}
        for name, column in columns.items():
            values = column.fill_null(0).to_numpy()
            if name not in sums:
                sums[name] = np.zeros(count, values.dtype)
            np.add.at(sums[name], users, values)


def _refuse_second_rows(log: Log, users: Places, block: pl.DataFrame) -> None:
    """But for a user in two arms, who is left out."""
    keys = pl.struct(pl.lit(pl.Series(users)).alias("place"), *filter(None, [log.arm]))
    again = block.select(~keys.is_first_distinct()).to_series()
    why = "has a second row. Give each user one, or name the column of the rows' `time`"
    log.source.reader.refuse(block, again, "user", why)
    log.source.reader.finish()


def _accounts(log: Log, rows: _Rows) -> Ledger:
    book, read = Ledger(len(log.index.users)), rows.counted + rows.armless
    lost = rows.unowned + (log.source.reader.skipped.total() if log.is_whole else 0)
    book.post("read", "rows in the file", read > 0, read, lost)
    book.remark("filtered", "no user id, or a malformed line", lost)
    book.post("filtered", "no arm", rows.armless > 0, rows.armless)
    if not log.source.has_ids:
        book.post("noted", Reason.NO_IDS, read > 0, read)
    return book
