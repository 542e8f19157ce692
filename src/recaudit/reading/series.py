"""A column of Arrow, pandas or Python values as a Polars series."""

import json
import uuid
from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any

import numpy as np
import polars as pl

_FARTHEST_DAY = 3_000_000  # from 1970, which is past the year 9999
_PER_DAY = {"ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


def to_series(column: Any) -> pl.Series:
    """Raises for a column that has no reading."""
    if isinstance(column, pl.Series):
        if column.dtype not in (pl.Binary, pl.Object):
            return column
        column = column.to_list()
    import pyarrow as pa

    if hasattr(column, "iloc"):
        if column.dtype == "category":
            names = [_text(value) or "" for value in column.cat.categories]
            kind = pl.Enum(list(dict.fromkeys(names))) if column.cat.ordered else pl.String
            codes = pl.Series(column.cat.codes.to_numpy())
            return pl.Series(names, dtype=kind).gather(codes.set(codes < 0, None))
        if column.dtype.name.startswith(("period", "interval")) or column.dtype == object:
            column = column.astype(object).where(column.notna(), None).tolist()
    kinds = set(map(type, column)) if isinstance(column, list) else set()
    if any(issubclass(kind, date) for kind in kinds):
        return _moments(column)
    if set in kinds:  # Arrow would take it for a list, with an order
        return _mixed(column)
    try:
        array = column if hasattr(column, "type") else pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return _mixed(column)
    kind = array.type
    inner = getattr(kind, "value_type", kind)  # of an array's elements
    if isinstance(inner, pa.BaseExtensionType) or "binary" in str(inner).partition("<")[0]:
        return _mixed(array.to_pylist())
    if pa.types.is_interval(kind):
        return pl.Series(
            [
                one and interval_seconds(one.months, one.days, one.nanoseconds / 1e9)
                for one in array.to_pylist()
            ],
            dtype=pl.Float64,
        )
    if (known := _known_to_polars(kind)) != kind:
        array = array.cast(known)
    array.validate(full=True)  # Polars trusts that text is UTF-8, and crashes if it is not
    series = pl.Series(array)
    if pa.types.is_decimal(kind) and series.dtype == pl.String:
        return series.str.replace(r"^0E-\d+$", "0").str.replace(r"\.0+$|(\.\d+?)0+$", "${1}")
    return series


def interval_seconds(months: Any, days: Any, seconds: Any) -> Any:
    """Of an SQL interval. A month has 30 days, as it has for Postgres and DuckDB."""
    return (months * 30 + days) * 86_400 + seconds


def finite(moments: pl.Series) -> pl.Series:
    """A database's `infinity` is no date, and Polars panics at it."""
    unit = getattr(moments.dtype, "time_unit", None)
    farthest = _FARTHEST_DAY * (_PER_DAY[unit] if unit else 1)
    if farthest >= 2**63:
        return moments
    beyond = ~moments.to_physical().is_between(-farthest, farthest).fill_null(True)
    return moments.set(beyond, None) if beyond.any() else moments


def _known_to_polars(kind: Any) -> Any:
    """Polars panics at some of Arrow's types, and knows no zone such as +05:30."""
    import pyarrow as pa

    def known(field: Any) -> Any:
        return field.with_type(_known_to_polars(field.type))

    types = pa.types
    if types.is_timestamp(kind) and kind.tz:
        return pa.timestamp(kind.unit, "UTC")
    if types.is_decimal256(kind):
        return pa.string()
    if types.is_dictionary(kind) and not types.is_string(kind.value_type):
        return kind if types.is_large_string(kind.value_type) else _known_to_polars(kind.value_type)
    if types.is_struct(kind):
        return pa.struct(map(known, kind))
    if types.is_map(kind):
        return pa.map_(known(kind.key_field), known(kind.item_field))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        inner = known(kind.value_field)
        return kind if inner == kind.value_field else pa.large_list(inner)
    if types.is_nested(kind) or types.is_interval(kind) or types.is_run_end_encoded(kind):
        raise ValueError(f"its type is {kind}")
    return kind


def _moments(values: Sequence[Any]) -> pl.Series:
    """Arrow would give them all the first one's type, and a workbook gives midnight as a date."""
    if not all(one is None or (isinstance(one, date) and not _zone(one)) for one in values):
        return _mixed(values)
    if not any(isinstance(one, datetime) for one in values):
        return pl.Series(values, dtype=pl.Date)
    moments = [datetime.combine(one, time()) if type(one) is date else one for one in values]
    return pl.Series(moments, dtype=pl.Datetime("us"))


def _zone(moment: date) -> Any:
    return getattr(moment, "tzinfo", None)


def _mixed(values: Sequence[Any]) -> pl.Series:
    """As text, and arrays as JSON, so that records of mixed types keep their fields."""
    return pl.Series(list(map(_text, values)), dtype=pl.String)


def _text(value: Any) -> str | None:
    match value:
        case None:
            return None
        case bytes() if len(value) == 16 and not value.isascii():
            return str(uuid.UUID(bytes=value))
        case bytes():
            return value.decode()
        case float() if abs(value) > 2**53:
            return f"{value:E}"  # too large to be exact, and so no id
        case float() if value.is_integer():
            return str(int(value))
        case list() | tuple() | dict():
            return json.dumps(value, default=_plain)
        case set():
            return repr({_text(one) for one in value} or [])
        case np.ndarray():
            return _text(value.tolist())
    return str(value)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else _text(value)
