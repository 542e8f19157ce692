"""Finding a table's header, and the separator of delimited text."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from recaudit.reading.formats import open_text
from recaudit.reading.settings import TableFile, column_key

TITLE_LINES = 50
MOST_COLUMNS = 10_000
_LONGEST_HEADER = 1_000_000
# A column's name may hold a comma or a space, so those are the last to be believed.
_SEPARATORS = ("\t", ";|", ",", " ")


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str = ""
    line: int = 0  # lines above the first row

    def find(self, name: str) -> list[int]:
        return self._places.get(column_key(name), [])

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for at, name in enumerate(self.names):
            places.setdefault(column_key(name), []).append(at)
        return places

    def __str__(self) -> str:
        return ", ".join(repr(name[:40]) for name in self.names[:40])


def best_header(candidates: Iterable[Header], wanted: Sequence[Sequence[str]]) -> Header | None:
    """The first line that names most columns, below any title. `wanted` goes by importance."""

    def fit(one: Header) -> tuple[int, ...]:
        hits = (sum(bool(one.find(name)) for name in names) for names in wanted)
        return *hits, len(one.names) > 1 and one.separator != " "

    best, perfect = None, (*map(len, wanted), True)
    for one in candidates:
        if best is None or fit(one) > fit(best):
            best = one
        if fit(best) == perfect:
            break
    return best


def text_headers(path: Path, table: TableFile) -> Iterator[Header]:
    with open_text(path, table.encoding) as file:
        lines = [file.readline(_LONGEST_HEADER) for _ in range(TITLE_LINES)]
    for number, raw in enumerate(lines, start=1):
        if "\0" in raw:
            raise UnicodeError(f"line {number} holds a zero byte")
    for number, raw in enumerate(lines, start=1):
        line = raw.lstrip("\ufeff").rstrip("\n")
        if not line.strip():
            continue
        for separator in [table.separator] if table.separator else _sniff(line):
            if table.columns:
                yield Header(list(table.columns), separator)
                return
            yield Header(_fields(line, separator, table.quote), separator, number)


def _sniff(line: str) -> list[str]:
    found = []
    for choices in _SEPARATORS:
        with suppress(csv.Error):
            found.append(csv.Sniffer().sniff(line[:2000], choices).delimiter)
    return found or [","]


def _fields(line: str, separator: str, quote: str) -> list[str]:
    if len(separator) > 1 or not quote:
        fields = line.split(separator)
    else:
        csv.field_size_limit(max(_LONGEST_HEADER, csv.field_size_limit()))
        fields = next(
            csv.reader([line], delimiter=separator, quotechar=quote, skipinitialspace=True)
        )
    while len(fields) > 1 and not fields[-1].strip():  # a separator at the end of the line
        fields.pop()
    return fields
