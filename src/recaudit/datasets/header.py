"""Finding a table's header and dialect."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple, TextIO

import polars as pl

from recaudit.datasets.settings import Table
from recaudit.errors import InputError

_TITLE_LINES = 50
_LONGEST_HEADER = 100_000
# A column's name may hold a comma or a space, so those are the last to be believed.
_SEPARATORS = ("\t", ";|", ",", " ")


class Header(NamedTuple):
    names: list[str]
    separator: str = ""
    line: int = 0  # lines above the first row

    def find(self, name: str) -> list[int]:
        return [at for at, own in enumerate(self.names) if column_key(own) == column_key(name)]

    def __str__(self) -> str:
        return ", ".join(repr(name[:40]) for name in self.names[:40])


def column_key(name: str) -> str:
    """`User ID`, `user-id` and RecBole's `user_id:token` all name the column `user_id`."""
    bare = re.sub(r":(token|float)(_seq)?$", "", name.strip().casefold())
    return re.sub(r"[\s_-]+", "_", bare)


def is_parquet(table: Table) -> bool:
    return table.path.suffix.lower() in (".parquet", ".pq")


def open_text(table: Table, newline: str | None = None) -> TextIO:
    if table.path.suffix.lower() == ".gz":
        return gzip.open(table.path, "rt", encoding=table.encoding, newline=newline)
    return table.path.open(encoding=table.encoding, newline=newline)


@contextmanager
def explained(table: Table) -> Iterator[None]:
    """Turn a library's failure to read the file into an error that names it."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{table.path} is not {table.encoding} text ({error}). Set `encoding` beside its "
            "`path`, for example to cp1252 or utf-16. Save a spreadsheet as CSV."
        ) from error
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        raise InputError(f"{table.path} cannot be read: {error}") from error


def read_header(table: Table, needed: Sequence[str], likely: Sequence[str] = ()) -> Header:
    """The first line that names all `needed` columns and most `likely` ones, below any title."""
    with explained(table):
        if is_parquet(table):
            candidates = [
                Header(pl.scan_parquet(table.path.absolute(), glob=False).collect_schema().names())
            ]
        else:
            candidates = list(_candidates(table))
    if not candidates:
        raise InputError(f"{table.path} is empty")

    def fit(one: Header) -> tuple[int, ...]:
        hits = (sum(bool(one.find(name)) for name in names) for names in (needed, likely))
        return *hits, len(one.names) > 1 and one.separator != " "

    header = max(candidates, key=fit)
    place = f"{table.path}, line {header.line}" if header.line else str(table.path)
    for name in needed:
        if not header.find(name):
            raise InputError(
                f"{place}: no column {name!r}; the columns are {header}. Name the right one "
                "beside the file's `path`, or set `columns` if the file has no header."
            )
        if len(header.find(name)) > 1:
            raise InputError(f"{place}: more than one column is named {name!r}")
    return header


def _candidates(table: Table) -> Iterator[Header]:
    with open_text(table) as file:
        lines = [file.readline(_LONGEST_HEADER) for _ in range(_TITLE_LINES)]
    for number, raw in enumerate(lines, start=1):
        if "\0" in raw:
            raise UnicodeError(f"line {number} holds a zero byte")
        line = raw.lstrip("\ufeff").rstrip("\n")
        if not line.strip():
            continue
        for separator in [table.separator] if table.separator else _sniff(line):
            fields = _fields(line, separator, table.quote)
            if table.columns:
                yield Header(list(table.columns), separator)
                return
            yield Header(fields, separator, number)


def _sniff(line: str) -> list[str]:
    found = []
    for choices in _SEPARATORS:
        with suppress(csv.Error):
            found.append(csv.Sniffer().sniff(line, choices).delimiter)
    return found or [","]


def _fields(line: str, separator: str, quote: str) -> list[str]:
    if len(separator) > 1 or not quote:
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, quotechar=quote, skipinitialspace=True))
