"""Numbering the users of a table that is too long to hold."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from recaudit.reading.ids import Ids, Places
from recaudit.reading.near_misses import own_ids
from recaudit.reading.values import as_text


class UserIndex:
    """Whole numbers keep their own order unless the ids are needed `as_names`, since sorting
    millions as text would cost more than the audit."""

    def __init__(self, columns: Iterable[pl.Series], rule: str | None, *, as_names: bool) -> None:
        distinct = _distinct(columns)
        self._merged: Places | None = None
        if distinct.dtype.is_integer() and not as_names:
            self._spelt = self.users = Ids(distinct)
        else:
            self._spelt = Ids(distinct)
            self.users, self._merged, _ = own_ids(distinct, rule)

    def places(self, column: pl.Series) -> Places:
        names = self._spelt.names
        column = column.cast(pl.Int64) if names.dtype.is_integer() else as_text(column)
        same = len(column) == len(names) and column.equals(names)
        found = np.arange(len(names), dtype=np.int32) if same else self._spelt.places(column)
        return found if self._merged is None else np.append(self._merged, np.int32(-1))[found]


def _distinct(columns: Iterable[pl.Series]) -> pl.Series:
    """In order. Text that spells whole numbers becomes them, so that a CSV file agrees with a
    Parquet one."""
    parts: list[pl.Series] = []
    for column in columns:
        parts.append(_plain(column.drop_nulls()))
        if sum(map(len, parts[1:])) > max(len(parts[0]), 1 << 22):
            parts = [_joined(parts).unique()]
    whole = _joined(parts)
    rises = (whole[1:] > whole[:-1]).all()
    return whole if rises else whole.unique().sort()


def _plain(ids: pl.Series) -> pl.Series:
    if not ids.dtype.is_integer():
        ids = as_text(ids).unique(maintain_order=True)
    numbers = ids.cast(pl.Int64, strict=False)
    if numbers.has_nulls() or (ids.dtype == pl.String and (numbers.cast(pl.String) != ids).any()):
        return as_text(ids)
    return numbers


def _joined(parts: list[pl.Series]) -> pl.Series:
    mixed = len({part.dtype for part in parts}) > 1
    return pl.concat(map(as_text, parts) if mixed else parts, rechunk=True)
