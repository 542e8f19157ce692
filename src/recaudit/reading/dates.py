"""Dates and times of day as seconds since 1970. A zone in the value wins over the setting."""

import re
from contextlib import suppress

import polars as pl

from recaudit.errors import InputError
from recaudit.reading.values import as_text

_ISO_FORMATS = (
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%d %H:%M%#z",
    "%Y-%m-%d %H:%M",
    "%Y-%m-%d",
)
_UTC_NAMES = ("UTC", "GMT", "UT", "Z")
# As Trino, Postgres and Java end a time: ` Europe/Paris`, ` CEST`, `[Europe/Paris]`.
_LAST_WORD = r"(?: |\[)([A-Z]{3,5}|Z|[A-Za-z]+/[\w/+-]+)\]?$"
# From a day to a millisecond, in the years 1900 to 2099.
_COMPACT = r"^(19|20)\d{6}(\d\d|\d{4}|\d{6}|\d{9})?$"


def dates(cells: pl.Series, time_format: str | None, zone: str = "UTC") -> pl.Series:
    """Null for what is no date. Times that name no zone are in `zone`."""
    if cells.dtype in (pl.Date, pl.Datetime):
        return _seconds(cells, zone)
    text = as_text(cells)
    if time_format:
        moments = _parsed(text, _with_offset_field(time_format))
        if re.search(r"%s|(?<!%)Z$|UTC|GMT", time_format):
            return _seconds(moments, "UTC")
        return _in_zones(moments, _zone_names(text, time_format), zone)
    found = _iso(text, None, zone)
    if found.null_count() > text.null_count():
        # ISO 8601's basic form, and times that end in a zone's name, are rarer and slower.
        basic = r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)"
        bare = text.str.replace(_LAST_WORD, "").str.replace(basic, "$1-$2-$3 $4:$5:$6")
        found = found.fill_null(_iso(bare, _zone_names(text, None), zone))
    return found


def compact_dates(cells: pl.Series, zone: str) -> pl.Series:
    """Of whole numbers such as 20260901 and 20260901120000."""
    text = as_text(cells)
    padded = text.set(~text.str.contains(_COMPACT).fill_null(True), None).str.pad_end(17, "0")
    return _seconds(_parsed(padded, "%Y%m%d%H%M%S%3f"), zone)


def names_a_zone(cells: pl.Series, time_format: str | None) -> pl.Series:
    """Would each be a date, but for its zone?"""
    text = as_text(cells)
    names = _zone_names(text, time_format)
    if names is None:
        return pl.repeat(False, len(text), eager=True)
    if time_format:
        return _parsed(text, time_format).is_not_null()
    return names.is_not_null() & dates(text.str.replace(_LAST_WORD, ""), None).is_not_null()


def _iso(text: pl.Series, names: pl.Series | None, zone: str) -> pl.Series:
    text = text.str.replace(r"^(\d{4})[-/](\d\d?)[-/](\d\d?)T?\s*", "$1-$2-$3 ")
    text = text.str.strip_chars().str.replace(r" UTC$", "Z")
    # A format's year takes any number of digits, so 01-02-03 would pass for the year 1.
    text = text.set(~text.str.contains(r"^\d{4}-").fill_null(True), None)
    found = pl.Series(text.name, dtype=pl.Float64).extend_constant(None, len(text))
    first = text.drop_nulls().head(1)
    for pattern in sorted(_ISO_FORMATS, key=lambda one: _parsed(first, one).null_count()):
        if found.null_count() > text.null_count():
            found = found.fill_null(_in_zones(_parsed(text, pattern), names, zone))
    return found


def _parsed(text: pl.Series, pattern: str) -> pl.Series:
    try:
        return text.str.to_datetime(pattern, time_unit="us", strict=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"`time_format` {pattern!r} cannot be used: {error}") from error


def _with_offset_field(time_format: str) -> str:
    """A format that spells out `+02:00` would match the offset and not apply it."""
    return re.sub(r"( ?(UTC|GMT))?[+-]\d\d:?\d\d$", r"\1%#z", time_format)


def _zone_names(text: pl.Series, time_format: str | None) -> pl.Series | None:
    """Polars skips what `%Z` matches, so the word is found by its place from the end."""
    if not time_format:
        return text.str.extract(_LAST_WORD)
    if "%Z" not in time_format:
        return None
    words_after = len(time_format.partition("%Z")[2].split())
    name = r"([A-Za-z][\w/+:-]*|[+-][\d:]+)"
    return text.str.extract(rf"{name}(?:\s+\S+){{{words_after}}}$").fill_null("?")


def _in_zones(moments: pl.Series, names: pl.Series | None, zone: str) -> pl.Series:
    """`IST` and its like name several zones, so they count only as the clocks of `zone`."""
    found = _seconds(moments, zone)
    if names is None or getattr(moments.dtype, "time_zone", None):
        return found
    found = found.set(names.is_not_null(), None)
    for hour in ("earliest", "latest"):  # of the two that a change of the clocks repeats
        local = moments.dt.replace_time_zone(zone, ambiguous=hour, non_existent="null")
        same = (local.dt.to_string("%Z") == names).fill_null(False)
        found = _seconds(local, zone).zip_with(same, found)
    for name in names.filter(found.is_null() & moments.is_not_null()).drop_nulls().unique():
        if name in _UTC_NAMES or "/" in name:
            with suppress(pl.exceptions.PolarsError):  # no such zone
                rows = names.eq_missing(name).arg_true()
                own = "UTC" if name in _UTC_NAMES else name
                found = found.scatter(rows, _seconds(moments[rows], own))
    return found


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
