"""Numbers, times and parts from text. A value that could be misread is refused."""

import polars as pl

from recaudit.datasets.settings import Table
from recaudit.datasets.tables import place
from recaudit.errors import InputError

PARTS = pl.Enum(["train", "valid", "test"])
_PART_NAMES = {name: name for name in ("train", "valid", "test")} | {
    "training": "train",
    "validation": "valid",
    "val": "valid",
    "dev": "valid",
    "testing": "test",
}
_NO_VALUE = ["null", "na", "n/a", "#n/a", "nan", "nat", "none", "\\n", "-"]
_ISO_FORMATS = (
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%d %H:%M%#z",
    "%Y-%m-%d %H:%M",
    "%Y-%m-%d",
)


def refuse_any(block: pl.DataFrame, bad: pl.Series, column: str, table: Table, why: str) -> None:
    """Name the first row of `block` that is `bad`, and its value."""
    if bad.any():
        row = block.filter(bad).row(0, named=True)
        value = "a blank" if row[column] is None else repr(str(row[column])[:60])
        raise InputError(f"{place(table, row['line'])}: {value} {why}")


def to_number(text: pl.Series) -> pl.Series:
    """Null for what is not a finite number. `4,5` is one; `1,234` has two readings and is not."""
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        pointed = text.str.replace("−", "-", literal=True).str.replace(
            r"^([+-]?\d+),(\d{1,2}|\d{4,})$|^([+-]?0),(\d{3})$", "${1}${3}.${2}${4}"
        )
        numbers = pointed.cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def _unread(text: pl.Series, values: pl.Series) -> pl.Series:
    failed = values.is_null() & text.is_not_null()
    return failed & ~text.str.to_lowercase().is_in(_NO_VALUE) if failed.any() else failed


def numbers(block: pl.DataFrame, column: str, table: Table) -> pl.Series:
    values = to_number(block[column])
    why = f"is not a {column}: write a plain number, such as 1234.5"
    refuse_any(block, _unread(block[column], values), column, table, why)
    return values


def times(block: pl.DataFrame, table: Table, time_format: str | None) -> pl.Series:
    """Numbers as they are, and dates as seconds since 1970, in UTC unless they give a zone."""
    text = block["time"]
    values = pl.Series("time", [None] * len(text), pl.Float64) if time_format else to_number(text)
    if not time_format and values.has_nulls():
        text = text.str.replace(r"^(\d{4})[-/](\d\d?)[-/](\d\d?)T?\s*", "$1-$2-$3 ")
        text = text.str.strip_chars().str.replace(r" UTC$", "Z")
        # A format's year takes any number of digits, so 01-02-03 would pass for the year 1.
        text = text.set(~text.str.contains(r"^\d{4}-").fill_null(True), None)
    plain = values.is_not_null()
    for pattern in [time_format] if time_format else _ISO_FORMATS:
        if values.null_count() == block["time"].null_count():
            break
        try:
            dates = text.str.to_datetime(pattern, time_unit="us", strict=False)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{table.path}: `time_format` cannot be used: {error}") from error
        values = values.fill_null(dates.dt.epoch("us") / 1e6)
    why = (
        f"does not match `time_format` {time_format!r}"
        if time_format
        else "is not a number or an ISO 8601 time. Set `time_format`, such as '%d/%m/%Y %H:%M'"
    )
    refuse_any(block, _unread(block["time"], values), "time", table, why)
    if (values.is_not_null() & ~plain).any():
        refuse_any(block, plain, "time", table, "is a number among dates; use one kind of time")
    return values


def parts(block: pl.DataFrame, table: Table) -> pl.Series:
    values = block["part"].str.to_lowercase().replace_strict(_PART_NAMES, default=None)
    refuse_any(block, values.is_null(), "part", table, "is not a part: use train, valid or test")
    return values.cast(PARTS)
