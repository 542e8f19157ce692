"""Ids that are one id written two ways, and would otherwise pass for misses."""

import numpy as np
import polars as pl

from recaudit.reading.ids import Coder, Ids, Places
from recaudit.reading.limits import refuse_ids
from recaudit.reading.reader import Reader
from recaudit.reading.values import as_text, is_flat

_PLAIN = r"^(0|[1-9a-z][0-9a-z_-]*)$"  # neither key below changes these


def _same_text(names: pl.Series) -> pl.Series:
    """Less the `.0` of a float, and in one Unicode form."""
    return names.str.normalize("NFC").str.replace(r"^(-?\d+)\.0+$", "$1")


def _look_alike(names: pl.Series) -> pl.Series:
    loose = _same_text(names).str.normalize("NFKC").str.to_lowercase()
    return loose.str.replace(r"^0+(.)", "$1")


def add_ids(coder: Coder, reader: Reader, block: pl.DataFrame, column: str, name: str) -> None:
    coder.add(exact_ids(reader, block, column, name))
    refuse_ids(reader.table.path, name, coder.at_least)


def stand_ins(
    coder: Coder, reader: Reader, block: pl.DataFrame, column: str, name: str
) -> pl.Series:
    found = coder.stand_in(exact_ids(reader, block, column, name))
    refuse_ids(reader.table.path, name, coder.at_least)
    return found


def exact_ids(reader: Reader, block: pl.DataFrame, column: str, name: str) -> pl.Series:
    """Floats become whole numbers. Faults are noted on the reader."""
    values = block[column]
    if not is_flat(reader, block, column, name):
        values = pl.repeat(None, block.height, dtype=pl.String, eager=True).alias(column)
    elif values.dtype.is_float():
        inexact = values.abs() >= 2.0 ** (24 if values.dtype == pl.Float32 else 53)
        why = f"in {name!r} is a float too large to be an exact id. Export ids as text or integers"
        reader.refuse(block, inexact.fill_null(False), column, why)
        if not inexact.any() and (values == values.floor()).all():
            values = values.cast(pl.Int64)
    return values


def _may_match(names: pl.Series, others: pl.Series) -> pl.Series:
    """Could each of `names` be another spelling of one of `others`? Most ids are plain, and keys
    for millions of them would be dear."""
    odd = others.filter(~others.str.contains(_PLAIN))
    return ~names.str.contains(_PLAIN) | names.is_in(_look_alike(odd).implode())


def own_ids(values: pl.Series, rule: str | None) -> tuple[Ids, Places, pl.Series]:
    """A table's ids, each value's place among them, and the ids that only look alike."""
    if values.dtype.is_integer():
        text = as_text(values)
        by_text = text.arg_sort()
        return Ids(text[by_text]), by_text.arg_sort().cast(pl.Int32).to_numpy(), text.clear()
    names, alike = values, values.clear()
    if rule != "exact" and len(at := _may_match(names, names).arg_true()):
        doubtful = names[at]
        key = (_look_alike if rule == "loose" else _same_text)(doubtful)
        if key.n_unique() < len(key):
            spellings = pl.DataFrame({"name": doubtful, "key": key})
            usual = pl.col("name").sort_by(pl.col("name") != pl.col("key"), "name").first()
            doubtful = spellings.select(usual.over("key")).to_series()
            names = names.clone().scatter(at, doubtful)
        distinct = doubtful.unique()
        alike = distinct.filter(_look_alike(distinct).is_duplicated()).sort()
    order = names.arg_sort().to_numpy()
    ranked = names[order]
    fresh = np.append(True, (ranked[1:] != ranked[:-1]).to_numpy())[: len(names)]
    places = np.empty(len(names), np.int32)
    places[order] = fresh.cumsum() - 1
    return Ids(ranked.filter(fresh)), places, alike


def match(values: pl.Series, known: Ids, reader: Reader, name: str) -> tuple[Places, int]:
    """The place in `known` of each of these distinct ids, and how many needed respelling."""
    places, rule, respelt = known.places(values).copy(), reader.table.ids, 0
    for key in () if rule == "exact" else (_same_text, _look_alike):
        strays = np.flatnonzero(places < 0)
        text = as_text(values[strays])
        if not len(strays) or not len(at := _may_match(known.names, text).arg_true()):
            break
        theirs = pl.DataFrame({"key": key(known.names[at]), "known": known.names[at], "place": at})
        pairs = pl.DataFrame({"key": key(text), "at": strays, "text": text}).join(theirs, "key")
        if pairs.is_empty():
            continue
        if pairs["at"].is_duplicated().any() or (key is _look_alike and rule != "loose"):
            shown = pairs.sort("text", "known").head(3).select("text", "known").rows()
            reader.note(
                name,
                f"{reader.table.path}: {pairs['at'].n_unique():,} ids in {name!r} match the "
                "dataset's but for letter case or leading zeros: "
                + ", ".join(f"{ours!r} for {other!r}" for ours, other in shown)
                + ". Mend them, or set `ids: loose` to take them for the same, or `ids: exact` "
                "for different.",
            )
            break
        places[pairs["at"].to_numpy()] = pairs["place"].to_numpy()
        respelt += pairs.height
    if len(values) and (places < 0).all() and rule != "exact":
        reader.finish()  # near misses explain more than the message for no match would
    return places, respelt


def no_match(reader: Reader, name: str, values: pl.Series, known: Ids) -> str:
    return (
        f"{reader.table.path}: no id in column {name!r} is in the dataset. It has "
        f"{as_text(values).sort().head(3).to_list()}, and the dataset has "
        f"{known.names.head(3).to_list()}. Ids are compared as text."
    )
