"""Columns with an array in each row: native lists, arrays of records, and arrays as text."""

import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import polars as pl

from recaudit.errors import InputError
from recaudit.reading.array_text import parse_array
from recaudit.reading.dictionaries import is_coded
from recaudit.reading.reader import Reader
from recaudit.reading.records import VALUE_FIELDS, Order, values_and_scores
from recaudit.reading.usual_names import named_like
from recaudit.reading.values import NO_VALUE, as_text

_TEXTS = pl.List(pl.String)
_SAMPLE = 1000
_OPENS = r"""^(\[|\{|(array|tensor|list)\(\[|\((['"]|np\.|\)$|-?[\d.]+,))"""
_CLEARLY_OPENS = r"""^\[\s*(['"{]|\d+,).*\]$"""
_NAME_IN_BRACKETS = r"""^(\[[^\[\],'"]*\]|\{[^{},'"]*\})[^\]}]+$"""
_WINDOWS_GUID = r"^\{[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12}\}$"


def _sequence(element: str, between: str) -> str:
    return rf"\s*{element}({between}{element})*\s*"


# Most arrays are flat and have no escapes. A cell that matches one of these whole grammars needs no
# call of Python: its elements are the matches of the second pattern, less their quotes.
_WORD, _QUOTED = r"[0-9A-Za-z_][0-9A-Za-z_.:/-]*", r"""('[^'"\\]*'|"[^'"\\]*")"""
_COMMA, _SPACE = r"\s*,\s*", r"\s+"
_PLAIN_FORMS = {
    rf"^\[{_sequence(_QUOTED, f'({_COMMA}|{_SPACE})')}\]$": _QUOTED,
    rf"^\[({_sequence(_WORD, _COMMA)}|{_sequence('[0-9]+', _SPACE)})\]$": _WORD,
    rf"^\{{{_sequence(_WORD, ',')}\}}$": _WORD,
}
_PLAIN_RECORDS = r"""^\[(\{(('[^'"\\{}]*'|[0-9e.+-]+)[:,]? ?)+\}[,\s]*)+\]$"""
_NULL_WORD = r"[\[{,\s](null|NULL|None|nan|NaN)[\]},\s]"


def declared_separator(reader: Reader, name: str) -> str | None:
    """RecBole's `genres:token_seq` says that spaces separate the column's values."""
    titles = (reader.header.names[at] for at in reader.header.find(name))
    return " " if any(title.strip().endswith(":token_seq") for title in titles) else None


def is_bracketed(text: pl.Series) -> pl.Series:
    """Does each cell start an array? One that was cut off does, but the name `[REC] 2` does not."""
    return (text.str.contains(_OPENS) & ~text.str.contains(_NAME_IN_BRACKETS)).fill_null(False)


def holds_arrays(cells: pl.Series) -> bool:
    """Is the column nested, or text in brackets? Joined ids could be single ones, so they fail."""
    if cells.dtype != pl.String:
        return cells.dtype.is_nested()
    if cells.str.starts_with("[").any() and cells.str.contains(_CLEARLY_OPENS).any():
        return True
    sample = cells.gather_every(1 + len(cells) // _SAMPLE)
    if not sample.str.contains(_OPENS).any():
        return False
    sample = sample.filter(~sample.str.to_lowercase().is_in(NO_VALUE))
    return (is_bracketed(sample) & ~sample.str.contains(_WINDOWS_GUID)).sum() > len(sample) / 2


def as_lists(
    reader: Reader,
    block: pl.DataFrame,
    column: str,
    name: str,
    *,
    separator: str = ",",
    ordered: bool = True,
    of: str = "item",
) -> pl.Series:
    """`block[column]` as a list of plain values for each row. Faults are noted on the reader.

    `name` is the column as the user named it, perhaps with a field: see `records.column_of`. Text
    with no brackets is split at `separator`, unless that is empty. If `ordered`, records go by
    their rank or score, and sets are refused. `of` is `item` or `category`, and chooses among the
    fields of records. A blank cell gives a null.
    """
    return scored_lists(reader, block, column, name, separator, {} if ordered else None, of)[0]


def scored_lists(
    reader: Reader,
    block: pl.DataFrame,
    column: str,
    name: str,
    separator: str,
    order: Order | None,
    of: str = "item",
) -> tuple[pl.Series, pl.Series | None]:
    """The same, with the scores of records that have them."""
    cells, scores = _unwrapped(block[column]), None
    if cells.dtype == pl.Struct:
        raise InputError(
            f"{reader.table.path}: column {name!r} holds one record in a row, with the fields "
            f"{', '.join(cells.struct.fields)}. Give it one value, or an array."
        )
    if cells.dtype == pl.String:
        block = block.with_columns(cells)
        cells = _unwrapped(_parsed(reader, block, column, separator, order is not None))
    elif cells.dtype != pl.List:
        cells = _split(as_text(cells), "")
    if _inner(cells) == pl.Struct:
        cells, scores = values_and_scores(reader, block, cells.alias(column), name, order, of)
    elif cells.list.len().sum():  # these were taken for the names of fields
        reader.require([name, *filter(None, (order or {}).values())])
    if _inner(cells).is_nested():
        raise InputError(
            f"{reader.table.path}: column {name!r} holds nested arrays; give each row one array"
        )
    if not (_inner(cells).is_numeric() or is_coded(_inner(cells))):
        text = pl.element().cast(pl.String).str.strip_chars()
        cells = cells.list.eval(pl.when(text != "").then(text))
        if block[column].dtype == pl.String:
            _refuse_rounded(reader, block, column, cells)
    return cells.alias(column), scores


def exploded(
    reader: Reader, block: pl.DataFrame, items: pl.Series, beside: Mapping[str, str]
) -> pl.DataFrame:
    """A row for each of the `items`, and one with a null for an empty array.

    Those of the columns `beside` that hold arrays go along, and the others are repeated.
    """
    block, arrays = block.with_columns(items), [items.name]
    for column, name in beside.items():
        cells = block[column]
        if holds_arrays(cells):
            if cells.dtype == pl.String:
                cells = _parsed(reader, block, column, ",", ordered=True)
            cells = _unwrapped(cells).alias(column)
            if cells.dtype == pl.List:
                lengths = block[items.name].list.len().fill_null(0)
                uneven = cells.list.len().fill_null(0) != lengths
                reader.refuse(block, uneven, "user", f"has not as many values in {name!r} as items")
                block = block.with_columns(cells).filter(~uneven)
                arrays.append(column)
    filled = (pl.when(pl.col(column).list.len() > 0).then(column) for column in arrays)
    return block.with_columns(filled).explode(arrays, empty_as_null=True)


def _refuse_rounded(reader: Reader, block: pl.DataFrame, column: str, cells: pl.Series) -> None:
    """NumPy prints large floats as `1.23456789e+11`."""
    if block[column].str.contains("e+", literal=True).any():
        rounded = cells.list.eval(pl.element().str.contains(r"^\d\.\d*e\+\d+$")).list.any()
        why = "holds ids that were printed as floats. Export them as text or integers"
        reader.refuse(block, rounded.fill_null(False), column, why)


def _inner(cells: pl.Series) -> Any:
    assert isinstance(cells.dtype, pl.List)
    return cells.dtype.inner


def _unwrapped(cells: pl.Series) -> pl.Series:
    """Less the one-field records that warehouses put around an array and around its elements."""
    while True:
        if cells.dtype == pl.Array:
            cells = cells.arr.to_list()
        elif cells.dtype == pl.Map:
            cells = cells.map.entries()
        elif cells.dtype == pl.Struct and len(cells.struct.fields) == 1:
            cells = cells.struct[0].alias(cells.name)
        elif cells.dtype == pl.List and _wraps_a_record(_inner(cells)):
            cells = cells.list.eval(pl.element().struct[0])
        else:
            return cells


def _wraps_a_record(kind: Any) -> bool:
    return kind == pl.Struct and len(kind.fields) == 1 and kind.fields[0].dtype == pl.Struct


def _split(text: pl.Series, separator: str) -> pl.Series:
    if not separator:
        return text.reshape((len(text), 1)).arr.to_list().list.drop_nulls()
    return text.str.split(separator).list.filter(pl.element().str.strip_chars() != "")


def _parsed(
    reader: Reader, block: pl.DataFrame, column: str, separator: str, ordered: bool
) -> pl.Series:
    text = block[column]
    short = text.str.len_bytes() <= max(map(len, NO_VALUE))
    if short.any():
        text = text.set(short & text.str.to_lowercase().is_in(NO_VALUE), None)
    rest = is_bracketed(text)
    with suppress(pl.exceptions.PolarsError):
        if text.str.contains(r"""^\[\s*\{\s*['"]""").any():
            records = _as_json(text).str.json_decode(infer_schema_length=None)
            if _is_exact(_inner(records)):
                return records
    found = _split(text.set(rest, None), separator)
    for grammar, element in _PLAIN_FORMS.items():
        if rest.any():
            plain = rest & text.str.contains(grammar) & ~text.str.contains(_NULL_WORD)
            words = text.set(~plain, None).str.extract_all(element)
            if element == _QUOTED:
                words = words.list.eval(pl.element().str.strip_chars("'\""))
            found, rest = words.zip_with(plain, found), rest & ~plain
    return _parsed_singly(reader, block, column, found, rest, ordered) if rest.any() else found


def _as_json(text: pl.Series) -> pl.Series:
    """Python's and NumPy's plainest records differ from JSON only in their quotes and commas."""
    plain = text.str.contains(_PLAIN_RECORDS).fill_null(False)
    if not plain.any():
        return text
    quoted = text.str.replace_all("'", '"', literal=True)
    return quoted.str.replace_all(r"\}\s+\{", "},{").zip_with(plain, text)


def _is_exact(kind: Any) -> bool:
    """Were JSON's records decoded with no loss? Ids that became floats may have lost digits."""
    if kind != pl.Struct:
        return False
    floats = [field.name for field in kind.fields if field.dtype.is_float()]
    return not any(named_like(pattern, floats) for pattern in VALUE_FIELDS["item"])


def _parsed_singly(
    reader: Reader,
    block: pl.DataFrame,
    column: str,
    found: pl.Series,
    rest: pl.Series,
    ordered: bool,
) -> pl.Series:
    """`found`, with the rows in `rest` filled in."""
    rows, faults = found.to_list(), defaultdict(list)
    for at, text in zip(rest.arg_true(), block[column].filter(rest), strict=True):
        try:
            rows[at] = parse_array(text, ordered)
        except ValueError as error:
            faults[str(error)].append(at)
    kinds = [{isinstance(one, dict) for one in row or () if one is not None} for row in rows]
    if any(True in kind for kind in kinds):
        for at in (at for at, kind in enumerate(kinds) if False in kind):
            faults["holds plain values, among arrays of records"].append(at)
            rows[at] = None
    for why, places in faults.items():
        reader.refuse(block[places], pl.repeat(True, len(places), eager=True), column, why)
    fields = {
        key: None for row in rows for one in row or () if isinstance(one, dict) for key in one
    }
    kind = pl.List(pl.Struct(dict.fromkeys(fields, pl.String))) if fields else _TEXTS
    encoded = [json.dumps(row and list(map(_flattened, row))) for row in rows]
    return pl.Series(column, encoded).str.json_decode(kind)


def _flattened(element: Any) -> Any:
    """A record's nested fields are of no use."""
    if isinstance(element, dict):
        return {key: value for key, value in element.items() if isinstance(value, str)} or None
    return element
