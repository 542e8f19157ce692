"""What a file seems to hold, and which of its columns are the ids and the time."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import polars as pl

from recaudit.errors import InputError
from recaudit.guessing.excerpt import Excerpt
from recaudit.guessing.measures import CLICK, click_flag, named_measures
from recaudit.guessing.user_columns import arm_in
from recaudit.reading.arrays import declared_separator
from recaudit.reading.joined import joining_mark
from recaudit.reading.parts import data_files
from recaudit.reading.settings import column_key
from recaudit.reading.usual_names import USUAL_NAMES, mentions, named_like

Role = Literal["interactions", "impressions", "outcomes", "lists", "users", "items"]
_MANY_ITEMS = r"(.*_)?(items|item_ids|recs|recommend.*|predictions?|top_?(k|n|\d+))(_.*)?"
_NO_DURATION = r"t|time|day|(.*_)?(at|ts|timestamp|date|datetime)"
_SHOWN = r"in_?view|shown|displayed|served|impressions?|slate|candidates"
_HELD_OUT = re.compile(
    r"(?<![a-z])(test|truth|relevant|held_?out|holdout|labels?|targets?)(?![a-z])"
)
_LISTS = re.compile(r"(?<![a-z])(top_?(k|n|\d+)|recs|recommend|predict|lists)")
_MOST_LOOSE_FILES = 20


@dataclass(frozen=True, eq=False)
class FileLook:
    path: Path
    excerpt: Excerpt
    keys: dict[str, str]  # the settings that go beside its `path`
    clicks: str | None  # a flag, or a slate's clicked items

    @cached_property
    def role(self) -> Role:
        keys, excerpt = self.keys.keys(), self.excerpt
        if "item" not in keys:
            return "outcomes" if "user" not in keys or named_measures(excerpt) else "users"
        if "user" not in keys:
            return "items"
        if self.clicks and not (self.is_held_out or "part" in keys):
            if "time" in keys or not excerpt.repeats():
                return "impressions"
        elif not excerpt.repeats() and arm_in(excerpt) and named_measures(excerpt):
            return "outcomes"
        if "rank" in keys and not self._is_log:
            return "lists"
        if "part" in keys or self.is_held_out:
            return "interactions"
        scored = "score" in keys and ("time" not in keys or self._named(_LISTS))
        return "lists" if self.has_arrays or scored else "interactions"

    @property
    def is_held_out(self) -> bool:
        other = self._named(_LISTS) or {"part", "score"} & self.keys.keys() or arm_in(self.excerpt)
        return self._named(_HELD_OUT) and not other

    @property
    def has_arrays(self) -> bool:
        return "item_separator" in self.keys or self.keys.get("item") in self.excerpt.arrays

    @property
    def _is_log(self) -> bool:
        """A list's rows share their time, but clicks that note their position do not."""
        if "time" not in self.keys or self.has_arrays or self._named(_LISTS):
            return False
        rows = self.excerpt.rows
        return 2 * rows.n_unique([self.keys["user"], self.keys["time"]]) > rows.height

    def _named(self, pattern: re.Pattern[str]) -> bool:
        return any(pattern.search(column_key(name)) for name in (self.path.name, self.keys["item"]))


def looks_at(path: Path) -> list[FileLook]:
    """A folder holds the parts of one table, or else one file for each."""
    paths = [file.path for file in data_files(path) if not file.table]
    if not (1 < len(paths) <= _MOST_LOOSE_FILES and all(one.parent == path for one in paths)):
        return [_look_at(path)]
    separate = False
    with suppress(InputError):  # an empty part, for one
        separate = _are_separate([_look_at(one, most_blocks=1) for one in paths])
    return [_look_at(one) for one in (paths if separate else [path])]


def _are_separate(looks: list[FileLook]) -> bool:
    """Parts with the same columns may seem to differ by their values, as one with no click does."""
    roles = {look.role for look in looks}
    headers = {frozenset(map(column_key, look.excerpt.reader.header.names)) for look in looks}
    if len(headers) == 1:
        return len(roles) > 1 and "lists" in roles
    return len(roles) > 1 or len(frozenset.intersection(*headers)) <= 1


def _look_at(path: Path, most_blocks: int | None = None) -> FileLook:
    excerpt = Excerpt.of(path, most_blocks)
    every = [*excerpt.rows.columns, *excerpt.arrays]
    named = {key: named_like(usual, every) for key, usual in USUAL_NAMES.items()}
    named["user"] = [excerpt.user] if excerpt.user else []
    named["time"] = _times(excerpt, named["time"])
    named["item"] = [name for name in named["item"] if _is_mostly_given(excerpt, name)]
    keys = {key: found[0] for key, found in named.items() if found}
    if slate := _slate(excerpt):
        return FileLook(path, excerpt, keys | {"item": slate[0]}, slate[1])
    clicks = click_flag(excerpt)
    if excerpt.user:
        for name in named["item"][:1] or named_like(_MANY_ITEMS, every):
            as_items = {key: one for key, one in keys.items() if one != name} | {"item": name}
            if name in excerpt.arrays:
                return FileLook(path, excerpt, as_items, clicks)
            if mark := declared_separator(excerpt.reader, name) or _mark_in(excerpt, name):
                return FileLook(path, excerpt, as_items | {"item_separator": mark}, clicks)
    return FileLook(path, excerpt, keys, clicks)


def _is_mostly_given(excerpt: Excerpt, name: str) -> bool:
    return name in excerpt.arrays or 2 * len(excerpt.present(name)) > excerpt.rows.height


def _times(excerpt: Excerpt, names: list[str]) -> list[str]:
    """Real times before other values of that name, and a moment before its mere date."""
    names = [name for name in names if name in excerpt.filled]
    real = {name: one.n_unique() for name in names if (one := excerpt.seconds(name)) is not None}
    finest = [name for name, distinct in real.items() if 2 * distinct >= max(real.values())]
    words = [name for name in names if excerpt.numbers(name) is None]
    return finest or words or named_like(_NO_DURATION, names)


def _slate(excerpt: Excerpt) -> tuple[str, str] | None:
    """The array of the items that were shown, and the column of those that were clicked."""
    item = f"({USUAL_NAMES['item']})"
    clicked = [name for name in excerpt.arrays if mentions(f"({CLICK})(s|e?d)?", name)]
    others = [name for name in excerpt.arrays if name not in clicked]
    clicked += named_like(f"({item}_)?(clicked|chosen|selected)(_{item})?", excerpt.rows.columns)
    shown = [name for name in others if mentions(_SHOWN, name)]
    if any(mentions("click(s|ed)?", name) for name in clicked):
        shown += named_like(f"{item}|{_MANY_ITEMS}", others)
    return (shown[0], clicked[0]) if excerpt.user and shown and clicked else None


def _mark_in(excerpt: Excerpt, item: str) -> str | None:
    """What joins the items, if their name is a plural or a user has about one row."""
    cells = excerpt.rows[item]
    several = len(cells) <= 3 * excerpt.users or named_like(_MANY_ITEMS, [item])
    if several and cells.dtype == pl.String:
        return joining_mark(cells.drop_nulls().unique())
    return None
