"""Times from a table's columns, as numbers that sort."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.errors import InputError
from recaudit.reading.dates import compact_dates, dates, names_a_zone
from recaudit.reading.reader import Reader
from recaudit.reading.values import NumberColumn, unread

# A count since 1970 that falls between 1973 and 5138 shows its unit by its size.
_UNITS = {"seconds": 1.0, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_EARLIEST, _LATEST = 1e8, 1e11
_YEAR_1000 = -30_610_224_000
_WHOLE_NUMBERS: dict[type, int] = {pl.Float32: 2**24, pl.Float16: 2**11}  # counted with no gaps
_ROUNDED = r"^\d([.,]\d{1,5})?E\+\d+$"


def refuse_misread(reader: Reader, block: pl.DataFrame, column: str, found: pl.Series) -> None:
    time_format = reader.table.time_format
    why = (
        f"does not match `time_format` {time_format!r}"
        if time_format
        else "is not a number or an ISO 8601 time. Set `time_format`, such as '%d/%m/%Y %H:%M'"
    )
    wrong = unread(block[column], found)
    if wrong.any():
        zoned = wrong & names_a_zone(block[column], time_format)
        advice = "Set `time_zone` to the place whose clocks these are, or export offsets"
        reader.refuse(block, zoned, column, f"names a zone that is unknown or ambiguous. {advice}")
        reader.refuse(block, wrong & ~zoned, column, why)
    if time_format:
        why = "has a short year. Write all four digits, or put %y in `time_format`"
        reader.refuse(block, (found < _YEAR_1000).fill_null(False), column, why)


def in_seconds(times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Counts since 1970 in any unit as seconds. Other numbers stay as they are."""
    return times / units_in_a_second(np.fmax.reduce(times, initial=0))


def units_in_a_second(latest: float) -> float:
    return next((size for size in _UNITS.values() if latest < _LATEST * size), 1.0)


def are_real(seconds: NDArray) -> bool:
    """Or else they only give an order, as the numbers of days or of sessions do."""
    return bool(np.fmax.reduce(seconds, initial=0) >= _EARLIEST)


class TimeColumn:
    """Numbers stay as they are, and dates become seconds since 1970. A column has one kind."""

    def __init__(self, reader: Reader, zone: str) -> None:
        self.reader, self.zone = reader, zone
        self._numbers = NumberColumn(reader, "time")
        self._compact = False
        self._kinds: dict[str, pl.DataFrame] = {}  # the first row of each

    def read(self, block: pl.DataFrame) -> pl.Series:
        text, time_format = block["time"], self.reader.table.time_format
        found = pl.Series("time", dtype=pl.Float64).extend_constant(None, block.height)
        self._refuse_coarse(block)
        if text.dtype.is_numeric() and not time_format:
            found = self._numbers.parse(block)
        elif not time_format and not text.dtype.is_temporal():
            dated = text.cast(pl.String).str.contains(r"^\d{4}[-/]").all()
            found = found if dated else self._numbers.parse(block)
        compact = self._compact_dates(text, found)
        if compact is not None:
            found = found.set(compact.is_not_null(), None)
        kinds = {"numbers": found.is_not_null()} | {
            unit: found.is_between(_EARLIEST * size, _LATEST * size, "left")
            for unit, size in _UNITS.items()
        }
        if found.null_count() > text.null_count():
            if compact is not None:
                found = found.fill_null(compact)
            if found.null_count() > text.null_count():
                found = found.fill_null(dates(text, time_format, self.zone))
            kinds["dates"] = found.is_not_null() & ~kinds["numbers"]
        for kind, rows in kinds.items():
            if kind not in self._kinds and rows.any():
                self._kinds[kind] = block.filter(rows).head(1)
        refuse_misread(self.reader, block, "time", found)
        return found

    def finish(self) -> None:
        self._numbers.finish()
        units, one = self._units(), pl.Series([True])
        if {"numbers", "dates"} <= self._kinds.keys():
            why = "is a number among dates; use one kind of time"
            self.reader.refuse(self._kinds["numbers"], one, "time", why)
        elif len(units) > 1:
            why = f"looks like {units[1]} since 1970, among times in {units[0]}; use one unit"
            self.reader.refuse(self._kinds[units[1]], one, "time", why)

    @property
    def per_second(self) -> float | None:
        """How many of the column's units make a second, if it holds real times."""
        units = self._units()
        return 1.0 if "dates" in self._kinds else _UNITS[units[0]] if units else None

    def value_of(self, moment: float | datetime) -> float:
        """A cut-off, in the column's own terms."""
        path = self.reader.table.path
        if not isinstance(moment, datetime):
            if self._compact and (found := compact_dates(pl.Series([moment]), self.zone)).count():
                return float(found.item())
            if "dates" in self._kinds:
                raise InputError(f"{path} holds dates, so write the cut-off as one: 2026-09-01")
            return moment
        if not self.per_second:
            raise InputError(
                f"{path}: its times are not dates or counts since 1970, so a date cannot cut "
                "them. Give the cut-off as such a number, or set `time_format`."
            )
        zoned = moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(self.zone))
        return zoned.timestamp() * self.per_second

    def _compact_dates(self, cells: pl.Series, numbers: pl.Series) -> pl.Series | None:
        """`20260901120000` is no count, if most of the column's first numbers are such dates."""
        if not self._compact and "numbers" not in self._kinds and numbers.count():
            sample = cells.gather_every(1 + len(cells) // 1000).drop_nulls()
            self._compact = compact_dates(sample, self.zone).count() > len(sample) / 2
        return compact_dates(cells, self.zone) if self._compact else None

    def _refuse_coarse(self, block: pl.DataFrame) -> None:
        """Rounded times would put rows in the wrong order, or across a cut-off."""
        cells = block["time"]
        if most := _WHOLE_NUMBERS.get(type(cells.dtype)):
            why = (
                f"is a time stored as {str(cells.dtype).lower()}, which rounds numbers over "
                f"{most:,}. Export the times from their source as integers or timestamps"
            )
            self.reader.refuse(block, (cells.abs() > most).fill_null(False), "time", why)
        elif cells.dtype == pl.String and cells.str.contains("E+", literal=True).any():
            why = "is a time that a spreadsheet has rounded. Export it again with all its digits"
            self.reader.refuse(block, cells.str.contains(_ROUNDED).fill_null(False), "time", why)

    def _units(self) -> list[str]:
        return [kind for kind in self._kinds if kind in _UNITS]
