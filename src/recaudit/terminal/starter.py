"""`recaudit init`: a commented config from a look at the user's files."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from recaudit.errors import InputError
from recaudit.reading.dates import dates
from recaudit.reading.reader import Reader
from recaudit.reading.settings import TableFile, column_key
from recaudit.terminal.file_roles import FileLook, looks_at

_MOST_VALUES, _MOST_GROUPINGS, _TESTED_SHARE = 20, 5, 0.2


def write_config(paths: Sequence[Path], target: Path) -> str:
    if not paths:
        raise InputError("name your files: recaudit init events.csv people.csv lists.parquet")
    if target.exists():
        raise InputError(f"{target} is already there. Move it away, or run this in another folder.")
    looks = [look for path in paths for look in looks_at(path)]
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


def _entry(look: FileLook, *keys: str, more: str = "") -> str:
    named = {"path": str(look.path)} | {key: look.keys[key] for key in keys if key in look.keys}
    return "{" + ", ".join(f"{key}: {_quoted(value)}" for key, value in named.items()) + more + "}"


def _lines(by_role: dict[str, list[FileLook]]) -> Iterator[str]:
    (events,), users = by_role["interactions"], by_role["users"]
    lists = _by_name(by_role["lists"])
    held_out = bool(lists) and events.is_held_out
    groups = [name for look in users for name in _groupings(look)]
    yield "# Written by `recaudit init` from a look at your files. docs/config.md lists every key."
    yield "datasets: [own]"
    models = f"models: {_listed(list(lists) or ['Pop', 'ItemKNN', 'EASE'])}"
    yield f"{models} # add Pop or EASE to compare with" if lists and not held_out else models
    yield "seeds: [1]"
    if held_out:
        yield "# Columns to compare users by. [a, b] is an intersection."
    else:
        groups.append("activity")
        yield (
            "# Columns to compare users by. activity, taste and history need none, and [a, b] is "
            "an intersection."
        )
    yield f"groups: {_listed(groups)}" if groups else "# groups: [plan]"
    yield "\nsources:\n  own:"
    if held_out:
        yield "    # By its name, this file holds only what the lists should have found."
    keys = ("user", "item", "item_separator", "rating", "time", "part")
    yield f"    interactions: {_entry(events, *keys, more=', held_out: true' if held_out else '')}"
    for look in users:
        yield f"    users: {_entry(look, 'user', 'birth_date')}"
    for look in by_role["items"]:
        yield f"    items: {_entry(look, 'item', 'categories', 'provider')}"
    if "rating" in events.keys:
        yield "    # min_rating: 4 # count only the rows rated at least this"
    if "part" not in events.keys and not held_out:
        yield from _split_lines(_late_day(events), required=bool(lists))
    if lists:
        yield "\nvariants:"
        for name, look in lists.items():
            entry = _entry(look, "user", "item", "item_separator", "rank", "score")
            yield f"  {_quoted(name)}: {{recommendations: {entry}}}"
    if len(lists) > 1:
        first, second, *_ = map(_quoted, lists)
        yield (
            f"\n# release: {{baseline: {first}, candidate: {second}, tolerance: 0.05}} # for "
            "`recaudit check`"
        )


def _by_name(lists: list[FileLook]) -> dict[str, FileLook]:
    names = [_name(look.path) for look in lists]
    if len(set(names)) < len(names):
        names = [f"{name}-{at + 1}" if at else name for at, name in enumerate(names)]
    return dict(zip(names, lists, strict=True))


def _split_lines(day: str | None, required: bool) -> Iterator[str]:
    if required:  # a guess could test the system on rows that it was trained on
        yield (
            "    # Fill in the day on which your lists were made. Later rows are what they are "
            "tested on."
        )
        line = "    split: {method: cutoff, test_from: YYYY-MM-DD}"
        if day:
            yield f"{line} # the last fifth of the rows starts near {day}"
        else:
            yield f"{line} # if every row is later, set `held_out: true` beside its `path` instead"
    elif day:
        yield (
            f"    # split: {{method: cutoff, test_from: {day}}} # test on the latest rows, not on "
            "random ones"
        )


def _groupings(users: FileLook) -> list[str]:
    few = [
        column.name
        for column in users.rows
        if column.name != users.keys["user"] and not column.dtype.is_nested()
        if column_key(column.name) == "age"
        or 2 <= column.drop_nulls().n_unique() <= min(_MOST_VALUES, len(column) / 2)
    ]
    return list(dict.fromkeys(few[:_MOST_GROUPINGS] + ["age"] * ("birth_date" in users.keys)))


def _late_day(events: FileLook) -> str | None:
    if "time" not in events.keys:
        return None
    reader = Reader(TableFile(path=events.path), [events.keys["time"]])
    blocks = reader.blocks({"time": events.keys["time"]})
    seconds = pl.concat(dates(block["time"].gather_every(10), None) for block in blocks)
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
