"""A period's log as one row for each user, which is all that outlives it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from recaudit.datasets.ledger import Ledger
from recaudit.datasets.outcome_rows import attribute, bottom, context, top
from recaudit.datasets.outcomes import Log, Totals, totals_of
from recaudit.datasets.settings import UserFile
from recaudit.evidence.observations import Impressions, Observations
from recaudit.evidence.outcomes import Accounts, OutcomeSources, attributes_of, observe_totals
from recaudit.groups.attributes import Attribute, Attributes
from recaudit.groups.membership import UserSources, read_attributes
from recaudit.reading.ids import Ids, Places
from recaudit.reading.reader import Reader
from recaudit.reading.settings import column_key
from recaudit.reading.values import as_text

_PREFIX = attribute("")
Note = tuple[str, str, int]  # a stage, a reason, and a number of rows


class PeriodTables(NamedTuple):
    """Columns are named by what they hold, so a period serves any later config that it can."""

    users: (
        pl.DataFrame
    )  # `user_id`, `rows`, and `sum ...`, `count ...`, `attribute ...`, `torn ...`
    contexts: pl.DataFrame  # `user_id`, `context ...`, and the primary measure's two columns


def _sum_names(parts: Sequence[str]) -> tuple[str, str]:
    what = " over ".join(map(column_key, parts))
    return f"sum of {what}", f"count of {what}"


def tabulated(
    sources: OutcomeSources, log: Log, *, checked: bool
) -> tuple[PeriodTables, list[Note]]:
    """The user file's columns are taken as they are now, and stay so for this period."""
    table, totals = sources.table, totals_of(log)
    users, given = log.index.users, attributes_of(log, totals)
    if checked:  # only here can a fault in a value be traced to its line
        sources.assigned(users, totals.kept, given, False)
    found = read_attributes(
        replace(sources.users, given=given), sources.asked, users, sources.groups
    )
    ids = as_text(users.names)
    columns: dict[str, Any] = {"user_id": ids, "rows": totals.rows}
    for at, parts in enumerate(table.quotients.values()):
        values = np.nan_to_num(totals.tops[at]), totals.bottoms[at]
        columns |= dict(zip(_sum_names(parts), values, strict=True))
    nobody = np.zeros(len(ids), bool)
    columns |= {f"torn {name}": totals.torn.get(name, nobody) for name in found.columns}
    for name, one in (found.others | found.columns).items():
        if isinstance(one, Attribute):
            columns[attribute(name)] = _by_user(one.rows, len(ids))
    notes = [
        (one.stage, one.reason, int(one.rows.sum()) + one.unowned)
        for one in totals.book.postings
        if one.stage in ("filtered", "warning") and not one.reason.startswith("of users")
    ]
    return PeriodTables(
        pl.DataFrame(columns).filter(pl.col("rows") > 0), _contexts(log, ids)
    ), notes


def _by_user(rows: pl.DataFrame, users: int) -> pl.Series:
    places = np.full(users, rows.height)
    places[rows["user"].to_numpy()[::-1]] = np.arange(rows.height)[::-1]
    return rows["value"].extend_constant(None, 1).gather(places)


def _contexts(log: Log, ids: pl.Series) -> pl.DataFrame:
    table, parts = log.source.table, [pl.DataFrame(schema={"user_id": pl.String})]
    keys = {f"context {name}": pl.col(context(at)) for at, name in enumerate(table.context)}
    total, count = _sum_names(next(iter(table.quotients.values())))
    for users, block in log.owned() if keys else ():
        sizes = pl.col(bottom(0)).sum() if bottom(0) in block.columns else pl.col(top(0)).count()
        sums = (
            block.with_columns(owner=users)
            .group_by("owner", *(one.alias(name) for name, one in keys.items()))
            .agg(pl.col(top(0)).sum().alias(total), sizes.cast(pl.Float64).alias(count))
        )
        words = (as_text(sums[name]) for name in keys)
        parts.append(sums.with_columns(words, user_id=ids[sums["owner"]]).drop("owner"))
    return _summed_contexts(parts)


def _summed_contexts(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    rows = pl.concat(parts, how="diagonal")
    return rows.group_by("user_id", "^context .*$").agg(pl.col("^(sum|count) .*$").sum())


def pooled(periods: Sequence[PeriodTables]) -> PeriodTables:
    """Earlier periods come first, and a user's first value of an attribute counts."""
    if len(periods) == 1:
        return periods[0]
    rows = pl.concat([one.users for one in periods], how="diagonal_relaxed")
    flags = [name for name in rows.columns if name.startswith("torn ")]
    keys = {flag: _key(rows[attribute(flag.removeprefix("torn "))]) for flag in flags}
    rows = rows.with_columns(one.alias(f"key {flag}") for flag, one in keys.items())
    differ = {flag: pl.col(f"key {flag}").min() != pl.col(f"key {flag}").max() for flag in flags}
    users = rows.group_by("user_id").agg(
        pl.col("rows", "^(sum|count) .*$").sum(),
        pl.col(f"^{_PREFIX}.*$").first(ignore_nulls=True),
        *(pl.col(flag).any() | differ[flag].fill_null(False) for flag in flags),
    )
    return PeriodTables(users.sort("user_id"), _summed_contexts([one.contexts for one in periods]))


def _key(values: pl.Series) -> pl.Series:
    words = values.str.to_lowercase() if values.dtype == pl.String else values
    return words.hash().set(values.is_null(), None)


def observe_tables(
    sources: OutcomeSources, tables: PeriodTables, name: str, notes: Sequence[Note] = ()
) -> tuple[Observations, Accounts, pl.DataFrame]:
    """With the rows of the users who were observed."""
    rows, table = tables.users.sort("user_id"), sources.table
    users, counts = Ids(rows["user_id"]), rows["rows"].to_numpy()
    torn = {
        one.name.removeprefix("torn "): one.fill_null(False).to_numpy()
        for one in rows.select("^torn .*$")
    }
    tops, bottoms = [], {}
    for at, parts in enumerate(table.quotients.values()):
        blank = pl.zeros(rows.height, eager=True)
        sums, sizes = (
            rows.get_column(one, default=blank).fill_null(0) for one in _sum_names(parts)
        )
        bottoms[at] = sizes.to_numpy()
        tops.append(np.where((sizes != 0) | (sums != 0), sums, np.nan))
    book = Ledger(len(users))
    book.post("read", "rows in the periods", counts > 0, counts)
    for note in notes:
        book.remark(*note)
    torn = {name: users for name, users in torn.items() if name in sources.asked}
    totals = Totals(tops, bottoms, {}, [], counts, torn, table.arm, book).completed()
    stored = replace(sources, users=UserSources(), items=None)
    impressions = Impressions(
        lambda: _context_blocks(sources, tables.contexts, users), len(users), np.arange(len(users))
    )
    observed, data = observe_totals(
        stored, users, totals, _attributes(sources, rows, name), impressions
    )
    return observed, data, rows[totals.kept]


def _attributes(sources: OutcomeSources, rows: pl.DataFrame, name: str) -> Attributes:
    """They are read by the rules of the file that they came from."""
    like = sources.users.own or sources.table
    rules = UserFile(path=Path(name), decimal=like.decimal, time_format=like.time_format)
    names = [one.removeprefix(_PREFIX) for one in rows.columns if one.startswith(_PREFIX)]
    shape = rows.head(1).select(
        "user_id", *(pl.lit(None).alias(one) for one in names if one != "user_id")
    )
    reader = Reader(rules, [], frame=shape)
    next(reader.blocks({"user": "user_id"}))
    asked, found = {column_key(one): one for one in sources.asked}, Attributes(readers=[reader])
    places = pl.DataFrame({"user": np.arange(rows.height, dtype=np.int32)}).with_columns(
        line="user"
    )
    for one in names:
        values = Attribute(reader, places.with_columns(value=rows[attribute(one)]).drop_nulls())
        if column_key(one) in asked:
            found.columns[asked[column_key(one)]] = values
        else:
            found.others[one] = values
    return found


def _context_blocks(
    sources: OutcomeSources, rows: pl.DataFrame, users: Ids
) -> Iterator[tuple[Places, pl.DataFrame]]:
    table = sources.table
    names = dict(
        zip((top(0), bottom(0)), _sum_names(next(iter(table.quotients.values()))), strict=True)
    )
    names |= {context(at): f"context {name}" for at, name in enumerate(table.context)}
    absent = dict.fromkeys(set(names.values()) - set(rows.columns), pl.lit(None, pl.Float64))
    yield users.places(rows["user_id"]), rows.with_columns(**absent).select(**names)
