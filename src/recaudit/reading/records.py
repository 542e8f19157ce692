"""Arrays of records: which field is the value, and which gives the order."""

import re
from collections.abc import Mapping

import polars as pl

from recaudit.errors import InputError
from recaudit.reading.reader import Reader
from recaudit.reading.settings import column_key
from recaudit.reading.usual_names import USUAL_NAMES, named_like

# The field named as `rank` or as `score`. An empty name asks for the array's own order.
Order = Mapping[str, str]

# The fields that may hold the value, from the likeliest.
VALUE_FIELDS = {
    "item": ("item_id", USUAL_NAMES["item"], "id"),
    "category": (USUAL_NAMES["categories"], "name|label", "id"),
}
_MAY_RISE = r"(.*_)?(rank(ing)?|position|pos|order|index|idx|distance)"
_MAY_FALL = r".*(score|prediction)|(.*_)?(rating|pred|prob(ability)?|similarity|relevance|value)"


def column_of(reader: Reader, name: str) -> str:
    """The column to read for `name`, which may go on to a field of its records: `recs.sku`."""
    column = name.rpartition(".")[0]
    return column if column and not reader.has(name) and reader.has(column) else name


def values_and_scores(
    reader: Reader, block: pl.DataFrame, records: pl.Series, name: str, order: Order | None, of: str
) -> tuple[pl.Series, pl.Series | None]:
    """With an `order`, by rank or else by score. Ties keep their places."""
    fields = records.head(0).explode(empty_as_null=True).struct.fields
    keys = _order_fields(reader, fields, order or {})
    value = _value_field(reader, name, [one for one in fields if one not in keys.values()], of)
    if order is not None and keys:
        field = keys.get("rank") or keys["score"]
        blank = records.list.eval(_number(field).is_null()).list.any().fill_null(False)
        reader.refuse(block, blank, records.name, f"holds a record with no number as its {field!r}")
        key = _number(field) if "rank" in keys else -_number(field)
        records = records.list.eval(pl.element().sort_by(key, maintain_order=True))
    elif order == {}:
        _refuse_another_order(reader, records, name, [one for one in fields if one != value])
    scores = records.list.eval(_number(keys["score"])) if "score" in keys else None
    return records.list.eval(pl.element().struct.field(value)), scores


def _number(field: str) -> pl.Expr:
    return pl.element().struct.field(field).cast(pl.Float64, strict=False).fill_nan(None)


def _named(name: str, fields: list[str]) -> list[str]:
    return named_like(re.escape(column_key(name.rpartition(".")[2])), fields)


def _order_fields(reader: Reader, fields: list[str], order: Order) -> dict[str, str]:
    if order:
        found = {key: _named(name, fields) for key, name in order.items() if name}
        reader.require([order[key] for key in found if not found[key]])
    else:
        found = {key: named_like(USUAL_NAMES[key], fields) for key in ("rank", "score")}
    return {key: key if key in names else names[0] for key, names in found.items() if names}


def _value_field(reader: Reader, name: str, fields: list[str], of: str) -> str:
    column = column_of(reader, name)
    if column != name:
        candidates = [_named(name, fields)]
    else:
        unordered = [one for one in fields if not named_like(f"{_MAY_RISE}|{_MAY_FALL}", [one])]
        candidates = [*(named_like(usual, fields) for usual in VALUE_FIELDS[of]), unordered, fields]
    found = next(filter(None, candidates), [])
    if len(found) != 1:
        raise InputError(
            f"{reader.table.path}: the records in {column!r} have the fields "
            f"{', '.join(map(repr, fields))}. Name the {of}'s field after the column, as in "
            f"`{column}.{next(iter(fields), 'FIELD')}`."
        )
    return found[0]


def _refuse_another_order(reader: Reader, records: pl.Series, name: str, fields: list[str]) -> None:
    """A field such as `model_score` may give the order, which matters if the arrays' differs."""
    for pattern, sign in (_MAY_RISE, 1), (_MAY_FALL, -1):
        for field in named_like(pattern, fields):
            if records.list.eval(sign * _number(field).diff() < 0).list.any().any():
                raise InputError(
                    f"{reader.table.path}: the records in {name!r} are not in order of {field!r}. "
                    f"Set `rank: {field}` if its lowest is best, `score: {field}` if its highest "
                    "is, or `rank: ''` to keep the arrays' order."
                )
