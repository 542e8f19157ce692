"""Ids that Parquet stores as a dictionary stay one, so that each is cleaned and hashed once."""

from typing import Any

import polars as pl

from recaudit.reading.series import to_series

_NAMESPACE = "recaudit ids"
_ONE_TRIMMED_ID = r"^[^\s\[{(,]([^,]*[^\s,])?$"


def is_coded(kind: Any) -> bool:
    return isinstance(kind, pl.Categorical) and kind.categories.namespace() == _NAMESPACE


def elements(column: Any) -> Any:
    """Of an Arrow array, which may hold lists."""
    return column.values if hasattr(column, "offsets") else column


def as_coded(ids: pl.Series) -> pl.Series:
    return ids.cast(pl.Categorical(pl.Categories.random(_NAMESPACE)))


class DictionaryColumn:
    """Converts the blocks of an Arrow dictionary, or of lists of one. They become text unless each
    entry is a bare id."""

    def __init__(self) -> None:
        self._entries: Any = None

    def __call__(self, column: Any) -> pl.Series:
        ids = elements(column)
        if self._entries is None or not ids.dictionary.equals(self._entries):
            self._entries, names = ids.dictionary, to_series(ids.dictionary)
            self._names = as_coded(names) if names.str.contains(_ONE_TRIMMED_ID).all() else names
        values = self._names.gather(pl.Series(ids.indices))
        if ids is column:
            return values
        coded = is_coded(values.dtype)
        flat = (values.to_physical() if coded else values).to_arrow()
        lists = pl.Series(type(column).from_arrays(column.offsets, flat, mask=column.is_null()))
        return lists.list.eval(pl.element().cat.to(values.dtype)) if coded else lists
