"""One value of a column for each user, from rows that may give them several."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.reading.ids import Places
from recaudit.reading.values import as_text, joined
from recaudit.reading.words import word_key


class FirstValues:
    """Keeps each user's earliest value, and marks those who have others as `torn`."""

    def __init__(self, users: int) -> None:
        self.torn = np.zeros(users, bool)
        self._times, self._hashes = np.full(users, np.inf), np.zeros(users, np.uint32)
        self._kept: list[pl.DataFrame] = []

    def add(self, users: Places, values: pl.Series, lines: pl.Series, times: NDArray) -> None:
        at = np.flatnonzero(values.is_not_null().to_numpy())
        users, times = users[at], np.nan_to_num(times[at], nan=np.finfo(float).max)
        hashes, unseen = _hashes(values.drop_nulls()), np.isinf(self._times[users])
        self._hashes[users[unseen]] = hashes[unseen]
        differs = self._hashes[users] != hashes
        self.torn[users[differs]] = True
        earlier = times < self._times[users]
        np.minimum.at(self._times, users[earlier], times[earlier])
        # An earlier row changes nothing for a user who has only ever had one value.
        wanted = earlier & (times == self._times[users]) & (unseen | self.torn[users])
        if wanted.any():
            rows = {"user": users[wanted], "line": lines[at[wanted]], "value": values[at[wanted]]}
            self._kept.append(pl.DataFrame(rows).unique("user", keep="first"))
        if sum(map(len, self._kept)) > 2 * len(self.torn):
            self._kept = [self.rows()]

    def rows(self) -> pl.DataFrame:
        """`user`, `line` and `value`."""
        if not self._kept:
            return pl.DataFrame(schema={"user": pl.Int32, "line": pl.UInt32, "value": pl.String})
        rows = pl.concat(one.drop("value") for one in self._kept)
        rows = rows.with_columns(value=joined([one["value"] for one in self._kept]))
        return rows.unique("user", keep="last").sort("user")


def _hashes(values: pl.Series) -> NDArray[np.uint32]:
    """Alike for two spellings of a word, and for a number in parts of different types."""
    distinct = values.unique()
    keys = pl.select(word_key(pl.lit(as_text(distinct))).hash() % (1 << 32)).to_series()
    return values.replace_strict(distinct, keys, return_dtype=pl.UInt32).to_numpy()
