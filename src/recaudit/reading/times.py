"""Times from a table's columns, as numbers that sort."""

from datetime import datetime
from zoneinfo import ZoneInfo

import polars as pl

from recaudit.errors import InputError
from recaudit.reading.reader import Reader
from recaudit.reading.values import NumberColumn, unread

_ISO_FORMATS = (
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%d %H:%M%#z",
    "%Y-%m-%d %H:%M",
    "%Y-%m-%d",
)
# A count since 1970 that falls between 1973 and 5138 shows its unit by its size.
_UNITS = {"seconds": 1.0, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_EARLIEST, _LATEST = 1e8, 1e11
_YEAR_1000 = -30_610_224_000


def _seconds(moments: pl.Series, zone: str) -> pl.Series:
    moments = moments.cast(pl.Datetime("us")) if moments.dtype == pl.Date else moments
    if zone != "UTC" and not getattr(moments.dtype, "time_zone", None):
        # An hour that the clocks skip is taken as the hour after it.
        here, later = (
            one.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
            for one in (moments, moments.dt.offset_by("1h"))
        )
        moments = here.fill_null(later)
    return moments.dt.epoch("us") / 1e6


def dates(text: pl.Series, time_format: str | None, zone: str = "UTC") -> pl.Series:
    """Seconds since 1970, and null for what is no date. Times with no zone are in `zone`."""
    if text.dtype in (pl.Date, pl.Datetime):
        return _seconds(text, zone)
    text = text.cast(pl.String)
    if not time_format:
        text = text.str.replace(r"^(\d{4})[-/](\d\d?)[-/](\d\d?)T?\s*", "$1-$2-$3 ")
        text = text.str.strip_chars().str.replace(r" UTC$", "Z")
        # A format's year takes any number of digits, so 01-02-03 would pass for the year 1.
        text = text.set(~text.str.contains(r"^\d{4}-").fill_null(True), None)
    found = pl.Series(text.name, dtype=pl.Float64).extend_constant(None, len(text))
    patterns = [time_format] if time_format else _ISO_FORMATS
    first = text.drop_nulls().head(1)

    def parsed(values: pl.Series, pattern: str) -> pl.Series:
        try:
            return values.str.to_datetime(pattern, time_unit="us", strict=False)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"`time_format` {pattern!r} cannot be used: {error}") from error

    for pattern in sorted(patterns, key=lambda one: parsed(first, one).null_count()):
        if found.null_count() > text.null_count():
            found = found.fill_null(_seconds(parsed(text, pattern), zone))
    return found


def refuse_misread(reader: Reader, block: pl.DataFrame, column: str, found: pl.Series) -> None:
    time_format = reader.table.time_format
    why = (
        f"does not match `time_format` {time_format!r}"
        if time_format
        else "is not a number or an ISO 8601 time. Set `time_format`, such as '%d/%m/%Y %H:%M'"
    )
    reader.refuse(block, unread(block[column], found), column, why)
    if time_format:
        why = "has a short year. Write all four digits, or put %y in `time_format`"
        reader.refuse(block, (found < _YEAR_1000).fill_null(False), column, why)


class TimeColumn:
    """Numbers stay as they are, and dates become seconds since 1970. A column has one kind."""

    def __init__(self, reader: Reader, zone: str) -> None:
        self.reader, self.zone = reader, zone
        self._numbers = NumberColumn(reader, "time")
        self._kinds: dict[str, pl.DataFrame] = {}  # the first row of each

    def read(self, block: pl.DataFrame) -> pl.Series:
        text, time_format = block["time"], self.reader.table.time_format
        found = pl.Series("time", dtype=pl.Float64).extend_constant(None, block.height)
        if text.dtype.is_numeric() and not time_format:
            found = self._numbers.parse(block)
        elif not time_format and not text.dtype.is_temporal():
            dated = text.cast(pl.String).str.contains(r"^\d{4}[-/]").all()
            found = found if dated else self._numbers.parse(block)
        kinds = {"numbers": found.is_not_null()} | {
            unit: found.is_between(_EARLIEST * size, _LATEST * size, "left")
            for unit, size in _UNITS.items()
        }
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
            if "dates" in self._kinds:
                raise InputError(f"{path} holds dates, so write the cut-off as one: 2026-09-01")
            return moment
        if not self.per_second:
            raise InputError(
                f"{path}: its times are not dates or counts since 1970, so a date cannot cut "
                "them. Give the cut-off as such a number, or set `time_format`, as in '%Y%m%d'."
            )
        zoned = moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(self.zone))
        return zoned.timestamp() * self.per_second

    def _units(self) -> list[str]:
        return [kind for kind in self._kinds if kind in _UNITS]
