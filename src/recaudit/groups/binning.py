"""From one column's values to groups."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from recaudit.core.group_names import UNKNOWN
from recaudit.groups import spellings
from recaudit.groups.attributes import Attribute
from recaudit.groups.group import Group
from recaudit.groups.groupings import Grouping
from recaudit.groups.settings import DEFAULT_MISSING, GroupSettings, for_column
from recaudit.reading import times
from recaudit.reading.dates import dates
from recaudit.reading.values import NumberColumn, as_text

_YEARS = r"(?i)\s*(years?( old)?|yrs?\.?|y/?o?)$"
_NUMBER_AND_UNIT = r"^[^\w<>≤≥]*\d[\d.,]*\s*\p{L}{2,}$"
_MOST_BRACKETS = 20
_PLACE_CODES = {"NA": "^[A-Z]{2}$", "na": "^[a-z]{2}$"}
_REGIONS = "^(EU|EMEA|APAC|APJ|LATAM|MENA|ANZ)$"


class Classified(NamedTuple):
    grouping: Grouping
    unknown: dict[str, np.ndarray]  # the users who had a value that could not be used, by reason
    dated: bool = False


def bin_labels(edges: Sequence[Any]) -> list[str]:
    """`<20`, `20-39`, `40+` for whole edges; `<0.5`, `0.5 to <2`, `2+` for others."""
    if isinstance(edges[0], date):
        inner = [f"{low} to before {high}" for low, high in pairwise(edges)]
        return [f"before {edges[0]}", *inner, f"from {edges[-1]}"]
    if all(edge == int(edge) for edge in edges) and min(edges) >= 0:
        inner = [
            f"{low:.0f}" if high - low == 1 else f"{low:.0f}-{high - 1:.0f}"
            for low, high in pairwise(edges)
        ]
    else:
        inner = [f"{low:.15g} to <{high:.15g}" for low, high in pairwise(edges)]
    return [f"<{edges[0]:.15g}", *inner, f"{edges[-1]:.15g}+"]


def as_number(edge: Any) -> float:
    if isinstance(edge, date):
        return datetime(*edge.timetuple()[:3], tzinfo=UTC).timestamp()
    return float(edge)


def binned(
    name: str, numbers: np.ndarray, edges: Sequence[Any], labels: Sequence[str] = ()
) -> Grouping:
    """NaN is unknown. Dates are seconds since 1970."""
    codes = np.searchsorted(list(map(as_number, edges)), numbers, side="right").astype(np.int32)
    codes[np.isnan(numbers)] = len(edges) + 1
    return Grouping(name, [*(labels or bin_labels(edges)), UNKNOWN], codes, numbers)


def classify(name: str, attribute: Attribute, users: int, settings: GroupSettings) -> Classified:
    """Faults are noted on the attribute's reader."""
    rows = present(attribute, settings)
    edges, limits = for_column(settings.bins, name), for_column(settings.ranges, name)
    wants_dates = bool(edges) and isinstance(edges and edges[0], date)
    if wants_dates or rows["value"].dtype in (pl.Date, pl.Datetime) or _look_dated(rows["value"]):
        return _by_date(
            name, Attribute(attribute.reader, rows), users, edges if wants_dates else ()
        )
    ruled_out: dict[str, np.ndarray] = {}
    if edges or limits:
        rows = rows.with_columns(
            number=numbers_of(name, Attribute(attribute.reader, rows), bool(edges))
        )
    # A column with no number in it is already in brackets, such as 18-24.
    if numeric := "number" in rows.columns and bool(rows["number"].count()):
        reasons = {"not a number": pl.col("number").is_null()} if edges else {}
        if limits:
            outside = ~pl.col("number").is_between(*limits).fill_null(True)
            reasons[f"outside {limits[0]:g} to {limits[1]:g}"] = outside
        for reason, bad in reasons.items():
            ruled_out[reason], rows = rows.filter(bad)["user"].to_numpy(), rows.filter(~bad)
    if numeric and edges:
        by_row = binned(name, rows["number"].to_numpy(), edges)
    else:
        by_row = spellings.categories(name, rows["value"], for_column(settings.values, name))
    return Classified(_by_user(by_row, Attribute(attribute.reader, rows), users), ruled_out)


def present(attribute: Attribute, settings: GroupSettings) -> pl.DataFrame:
    """The rows whose value does not mean `unknown`."""
    rows, missing = attribute.rows, [UNKNOWN, *(word.lower() for word in settings.missing)]
    if rows["value"].dtype.is_numeric() and not any(word[-1:].isdigit() for word in missing):
        return rows
    text = as_text(rows["value"])
    distinct = text.unique()
    blank = distinct.str.to_lowercase().is_in(missing)
    if settings.missing == DEFAULT_MISSING:
        blank &= ~distinct.is_in(_codes_like_na(distinct.filter(~blank)))
    return rows.filter(~text.is_in(distinct.filter(blank).implode())) if blank.any() else rows


def _codes_like_na(others: pl.Series) -> list[str]:
    """Among codes of regions or countries, `NA` is North America or Namibia."""
    found = []
    for code, pattern in _PLACE_CODES.items():
        two_letters = others.str.contains(pattern).sum() > len(others) / 2
        regions = _REGIONS if code.isupper() else _REGIONS.lower()
        if two_letters or others.str.contains(regions).any():
            found.append(code)
    return found


def numbers_of(name: str, attribute: Attribute, required: bool) -> pl.Series:
    """Null for words. If numbers are `required`, a word that holds a digit is a fault."""
    reader, rows = attribute
    column = NumberColumn(reader, "value")
    if rows["value"].dtype.is_numeric():
        return column.parse(rows)
    text = as_text(rows["value"])
    distinct = rows.with_columns(text).unique("value", keep="first", maintain_order=True)
    numbers = column.parse(distinct.with_columns(pl.col("value").str.replace(_YEARS, "")))
    if required:
        column.finish()
        digits = distinct["value"].str.contains(r"\d")
        brackets = not numbers.count() and len(numbers) <= _MOST_BRACKETS
        if not brackets or distinct["value"].str.contains(_NUMBER_AND_UNIT).all():
            why = f"is not a plain number, but {name!r} is binned. Mend it, or set its `bins` to []"
            reader.refuse(distinct, numbers.is_null() & digits, "value", why)
    return text.replace_strict(distinct["value"], numbers, return_dtype=pl.Float64)


def user_numbers(name: str, attribute: Attribute, users: int) -> np.ndarray:
    """NaN for a user with no value."""
    reader, rows = attribute
    column = NumberColumn(reader, "value")
    owners, values = rows["user"].to_numpy(), column.read(rows, f"a value of {name!r}").to_numpy()
    column.finish()
    if _one_each(rows, users):
        return values
    numbers = np.full(users, np.nan)
    numbers[owners] = values
    note_conflicts(name, attribute, np.abs(numbers[owners] - values) > 0)
    return numbers


def _one_each(rows: pl.DataFrame, users: int) -> bool:
    """Is there a row for each user, in their order?"""
    owners = rows["user"].to_numpy()
    return len(owners) == users and bool((owners[1:] > owners[:-1]).all())


def _look_dated(values: pl.Series) -> bool:
    if values.dtype != pl.String or values.is_empty():
        return False
    return bool(values.head(100).str.contains(r"^\d{4}[-/]\d\d?[-/]\d").all())


def _by_date(name: str, attribute: Attribute, users: int, edges: Any) -> Classified:
    """With no edges, by calendar year."""
    reader, rows = attribute
    seconds = dates(rows["value"], reader.table.time_format)
    times.refuse_misread(reader, rows, "value", seconds)
    rows, seconds = rows.filter(seconds.is_not_null()), seconds.drop_nulls()
    years = pl.from_epoch(seconds.cast(pl.Int64)).dt.year().clip(1, 9999).unique().sort().to_list()
    labels = () if edges else list(map(str, years or [UNKNOWN]))
    by_row = binned(
        name, seconds.to_numpy(), edges or [date(year, 1, 1) for year in years[1:]], labels
    )
    return Classified(_by_user(by_row, Attribute(reader, rows), users), {}, dated=True)


def _by_user(by_row: Grouping, attribute: Attribute, users: int) -> Grouping:
    """Several rows for a user are fine unless their values fall in different groups."""
    if _one_each(attribute.rows, users):
        return by_row
    rows, codes = attribute.rows.filter(by_row.known), by_row.codes[by_row.known]
    owners = rows["user"].to_numpy()
    of_user = np.full(users, len(by_row.groups) - 1, np.int32)
    of_user[owners[::-1]] = codes[::-1]
    note_conflicts(by_row.name, Attribute(attribute.reader, rows), of_user[owners] != codes)
    numbers = None
    if by_row.numbers is not None:
        numbers = np.full(users, np.nan)
        np.fmin.at(numbers, owners, by_row.numbers[by_row.known])
    return Grouping(by_row.name, by_row.groups, of_user, numbers)


def note_conflicts(name: str, attribute: Attribute, torn: np.ndarray) -> None:
    """`torn` marks the rows that disagree with their user's first."""
    if torn.any():
        reader, rows = attribute
        other = rows.filter(torn).row(0, named=True)
        one = rows.filter(user=other["user"]).row(0, named=True)
        reader.note(
            name,
            f"{reader.place(one['line'], other['line'])}: one user has conflicting values of "
            f"{name!r}, {one['value']!r} and {other['value']!r} (users in conflict: "
            f"{rows.filter(torn)['user'].n_unique():,}). Give each user one value.",
        )


def ages(attribute: Attribute, settings: GroupSettings, day: date) -> Attribute:
    """Whole years on `day`, from dates of birth or from years."""
    reader, rows = attribute.reader, present(attribute, settings)
    year = as_text(rows["value"]).str.extract(r"^(\d{4})$").cast(pl.Int32)
    seconds = dates(rows["value"], reader.table.time_format)
    times.refuse_misread(reader, rows, "value", seconds.fill_null(year * 0.0))
    born = pl.from_epoch(seconds.cast(pl.Int64))
    waiting = born.dt.month().cast(pl.Int32) * 100 + born.dt.day() > day.month * 100 + day.day
    age = (day.year - born.dt.year() - waiting.cast(pl.Int32)).fill_null(day.year - year)
    return Attribute(reader, rows.with_columns(value=age).drop_nulls("value"))


def intersect(name: str, columns: Sequence[Grouping]) -> Grouping:
    """Unknown in any column is unknown in all."""
    if len(columns) == 1:
        return Grouping(name, columns[0].groups, columns[0].codes, columns[0].numbers)
    known = np.logical_and.reduce([column.known for column in columns])
    shape = [len(column.groups) for column in columns]
    cells = np.ravel_multi_index([column.codes[known] for column in columns], shape)
    occupied = pl.Series(cells).unique().sort().to_numpy()
    codes = np.full(len(known), len(occupied), np.int32)
    codes[known] = np.searchsorted(occupied, cells)
    values = [
        tuple(column.groups[at] for column, at in zip(columns, cell, strict=True))
        for cell in zip(*np.unravel_index(occupied, shape), strict=True)
    ]
    titles = tuple(column.name for column in columns)
    defined = [*(Group("named", titles, one) for one in values), Group("unknown", titles)]
    return Grouping(name, [*map(" x ".join, values), UNKNOWN], codes, defined=defined)
