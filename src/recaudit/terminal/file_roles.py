"""What a file seems to hold, from its name and its first rows."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from recaudit.errors import InputError
from recaudit.reading.arrays import declared_separator, holds_arrays
from recaudit.reading.joined import joining_mark
from recaudit.reading.parts import data_files
from recaudit.reading.reader import Reader
from recaudit.reading.settings import TableFile, bare_name, column_key
from recaudit.reading.usual_names import USUAL_NAMES, named_like

_LIKELY = [
    f"{word}{end}" for word in ("user", "customer", "item", "product", "sku") for end in ("", "_id")
]
_MANY_ITEMS = r"(.*_)?(items|item_ids|recs|recommend.*|predictions?|top_?(k|n|\d+))(_.*)?"
_HELD_OUT = re.compile(
    r"(?<![a-z])(test|truth|relevant|held_?out|holdout|labels?|targets?)(?![a-z])"
)
_LISTS = re.compile(r"(?<![a-z])(top_?(k|n|\d+)|recs|recommend|predict|lists)")
_MOST_LOOSE_FILES = 20


@dataclass(frozen=True)
class FileLook:
    path: Path
    rows: pl.DataFrame  # the first block
    keys: dict[str, str]  # the settings that go beside its `path`

    @cached_property
    def role(self) -> str:
        keys = self.keys.keys()
        if not {"user", "item"} <= keys:
            return "users" if "user" in keys else "items"
        if "rank" in keys:
            return "lists"
        if "part" in keys or self.is_held_out:
            return "interactions"
        scored = "score" in keys and "time" not in keys
        return "lists" if self._arrays or scored else "interactions"

    @property
    def is_held_out(self) -> bool:
        other = self._named(_LISTS) or {"part", "score"} & self.keys.keys()
        return self._named(_HELD_OUT) and not other

    @property
    def _arrays(self) -> bool:
        return "item_separator" in self.keys or holds_arrays(self.rows[self.keys["item"]])

    def _named(self, pattern: re.Pattern[str]) -> bool:
        return any(pattern.search(column_key(name)) for name in (self.path.name, self.keys["item"]))


def looks_at(path: Path) -> list[FileLook]:
    """A folder holds the parts of one table, or else one file for each."""
    files = [file.path for file in data_files(path) if not file.table]
    if 1 < len(files) <= _MOST_LOOSE_FILES and all(file.parent == path for file in files):
        with suppress(InputError):  # an empty part, for one
            looks = list(map(_look_at, files))
            if len({look.role for look in looks}) > 1:
                return looks
    return [_look_at(path)]


def _look_at(path: Path) -> FileLook:
    reader = Reader(TableFile(path=path), [], _LIKELY)
    names = [
        bare_name(name)
        for name in reader.header.names
        if name.strip() and len(reader.header.find(name)) == 1
    ]
    columns = {f"column {at}": name for at, name in enumerate(names)}
    rows = next(reader.blocks(columns, optional=True)).select(*columns).rename(columns)
    keys = {
        key: found[0] for key, usual in USUAL_NAMES.items() if (found := named_like(usual, names))
    }
    if not {"user", "item"} & keys.keys():
        raise InputError(
            f"{path}: no column looks like user or item ids; it has {reader.header}. Write "
            "the config by hand."
        )
    if "user" in keys:
        for name in [keys["item"]] if "item" in keys else named_like(_MANY_ITEMS, names):
            as_items = {key: one for key, one in keys.items() if one != name} | {"item": name}
            if holds_arrays(rows[name]):
                return FileLook(path, rows, as_items)
            if mark := declared_separator(reader, name) or _mark_in(rows, keys["user"], name):
                return FileLook(path, rows, as_items | {"item_separator": mark})
    return FileLook(path, rows, keys)


def _mark_in(rows: pl.DataFrame, user: str, item: str) -> str | None:
    """What joins the items, in a table that has about one row for each user."""
    if rows[item].dtype != pl.String or rows.height > 3 * rows[user].n_unique():
        return None
    return joining_mark(rows[item].drop_nulls().unique())
