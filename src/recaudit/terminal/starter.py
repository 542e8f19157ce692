"""`recaudit init`: a commented config from a look at the user's files."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from recaudit.errors import InputError
from recaudit.reading import times
from recaudit.reading.reader import Reader
from recaudit.reading.settings import TableFile, column_key
from recaudit.reading.values import as_text

_ID = r"(_?(id|ids|no|key))?"
# The names that each key's column tends to have.
_NAMES = {
    "user": rf"(user|customer|member|client|account|visitor|person|profile|u){_ID}|userid",
    "item": rf"(item|product|sku|article|movie|book|track|video|content|asin|isbn|i)s?{_ID}"
    r"|recommendations|recs|top_.*",
    "rating": r"rating|stars",
    "time": r"at|ts|t|time|timestamp|date|datetime|bought|.*_(at|time|date|ts)",
    "part": r"part|split|set",
    "rank": r"rank|position|pos",
    "score": r"score|prediction",
    "categories": r"categor(y|ies)|genres?|tags",
    "provider": r"provider|brand|studio|seller|publisher|artist|author|vendor|supplier",
    "birth_date": r"(date_of_)?birth(_?date|day|_year)?|dob|born",
}
_MOST_VALUES, _MOST_GROUPINGS, _TESTED_SHARE = 20, 5, 0.2


@dataclass(frozen=True)
class _Look:
    path: Path
    rows: pl.DataFrame  # the first block
    keys: dict[str, str]

    @property
    def role(self) -> str:
        if {"user", "item"} <= self.keys.keys():
            items = self.rows[self.keys["item"]]
            arrays = items.dtype.is_nested() or as_text(items).str.starts_with("[").all()
            ordered = "rank" in self.keys or (
                "score" in self.keys and not {"time", "part"} & self.keys.keys()
            )
            return "lists" if arrays or ordered else "interactions"
        return "users" if "user" in self.keys else "items"

    def entry(self, *keys: str) -> str:
        named = {"path": str(self.path)} | {key: self.keys[key] for key in keys if key in self.keys}
        return "{" + ", ".join(f"{key}: {_quoted(value)}" for key, value in named.items()) + "}"


def write_config(paths: Sequence[Path], target: Path) -> str:
    if not paths:
        raise InputError("name your files: recaudit init events.csv people.csv lists.parquet")
    if target.exists():
        raise InputError(f"{target} is already there. Move it away, or run this in another folder.")
    looks = list(map(_look_at, paths))
    by_role = {
        role: [look for look in looks if look.role == role]
        for role in ("interactions", "users", "items", "lists")
    }
    for role, found in by_role.items():
        if len(found) > 1 and role != "lists":
            raise InputError(
                f"{found[0].path} and {found[1].path} both look like {role}. Name one, or "
                "their folder."
            )
    if not by_role["interactions"]:
        raise InputError("no file looks like interactions: rows of a user, an item, and no rank")
    target.write_text("\n".join(_lines(by_role)) + "\n", encoding="utf-8")
    told = "".join(f"{look.path}: {look.role}\n" for look in looks)
    return f"{told}Wrote {target}. Check its guesses and fill in any date, then run `recaudit`."


def _look_at(path: Path) -> _Look:
    likely = [
        f"{word}{end}"
        for word in ("user", "customer", "item", "product", "sku")
        for end in ("", "_id")
    ]
    reader = Reader(TableFile(path=path), [], likely)
    names = [
        name.strip()
        for name in reader.header.names
        if name.strip() and len(reader.header.find(name)) == 1
    ]
    block = next(
        reader.blocks({f"column {at}": name for at, name in enumerate(names)}, optional=True)
    )
    rows = block.select(pl.col(f"column {at}").alias(name) for at, name in enumerate(names))
    keys = {
        key: name
        for key, pattern in _NAMES.items()
        for name in reversed(names)
        if re.fullmatch(pattern, column_key(name))
    }
    if not {"user", "item"} & keys.keys():
        raise InputError(
            f"{path}: no column looks like user or item ids; it has {reader.header}. Write "
            "the config by hand."
        )
    return _Look(path, rows, keys)


def _lines(by_role: dict[str, list[_Look]]) -> Iterator[str]:
    (events,), users = by_role["interactions"], by_role["users"]
    lists = {
        f"{_name(look.path)}-{at + 1}" if at else _name(look.path): look
        for at, look in enumerate(by_role["lists"])
    }
    if len({_name(look.path) for look in by_role["lists"]}) == len(lists):
        lists = {_name(look.path): look for look in by_role["lists"]}
    yield "# Written by `recaudit init` from a look at your files. docs/config.md lists every key."
    yield "datasets: [own]"
    yield (
        f"models: {_listed(list(lists) or ['Pop', 'ItemKNN', 'EASE'])}"
        + " # add Pop or EASE to compare with" * bool(lists)
    )
    yield "seeds: [1]"
    yield (
        "# Columns to compare users by. activity, taste and history need none, and [a, b] is "
        "an intersection."
    )
    yield f"groups: {_listed([*(name for look in users for name in _groupings(look)), 'activity'])}"
    yield "\nsources:\n  own:"
    yield f"    interactions: {events.entry('user', 'item', 'rating', 'time', 'part')}"
    yield from (f"    users: {look.entry('user', 'birth_date')}" for look in users)
    yield from (
        f"    items: {look.entry('item', 'categories', 'provider')}" for look in by_role["items"]
    )
    if "rating" in events.keys:
        yield "    # min_rating: 4 # count only the rows rated at least this"
    if "part" not in events.keys:
        day = _late_day(events)
        if lists:
            # A guess could test the system on rows that it was trained on.
            yield (
                "    # Fill in the day on which your lists were made. Later rows are what "
                "they are tested on."
            )
            yield (
                "    split: {method: cutoff, test_from: YYYY-MM-DD}"
                + f" # the last fifth of the rows starts near {day}" * bool(day)
            )
        elif day:
            yield (
                f"    # split: {{method: cutoff, test_from: {day}}} # test on the latest rows, "
                "not on random ones"
            )
    if lists:
        yield "\nvariants:"
        yield from (
            f"  {_quoted(name)}: {{recommendations: {look.entry('user', 'item', 'rank', 'score')}}}"
            for name, look in lists.items()
        )
    if len(lists) > 1:
        first, second, *_ = map(_quoted, lists)
        yield (
            f"\n# release: {{baseline: {first}, candidate: {second}, tolerance: 0.05}} # for "
            "`recaudit check`"
        )


def _groupings(users: _Look) -> list[str]:
    few = [
        column.name
        for column in users.rows
        if column.name != users.keys["user"] and not column.dtype.is_nested()
        if column_key(column.name) == "age"
        or 2 <= column.drop_nulls().n_unique() <= min(_MOST_VALUES, len(column) / 2)
    ]
    return list(dict.fromkeys(few[:_MOST_GROUPINGS] + ["age"] * ("birth_date" in users.keys)))


def _late_day(events: _Look) -> str | None:
    if "time" not in events.keys:
        return None
    reader = Reader(TableFile(path=events.path), [events.keys["time"]])
    blocks = reader.blocks({"time": events.keys["time"]})
    seconds = pl.concat(times.dates(block["time"].gather_every(10), None) for block in blocks)
    late = seconds.quantile(1 - _TESTED_SHARE)
    return None if late is None else datetime.fromtimestamp(late, UTC).date().isoformat()


def _name(path: Path) -> str:
    return re.sub(r"[^\w-]+", "-", path.name.partition(".")[0]).strip("-") or "lists"


def _quoted(text: str) -> str:
    """Bare where YAML would read it as this very text."""
    bare = re.fullmatch(r"[A-Za-z_][\w./-]*", text) and text.lower() not in (
        "yes",
        "no",
        "on",
        "off",
        "true",
        "false",
        "null",
    )
    return text if bare else json.dumps(text, ensure_ascii=False)


def _listed(names: list[str]) -> str:
    return f"[{', '.join(map(_quoted, dict.fromkeys(names)))}]"
