"""How a table is read."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from recaudit.core.settings import REQUIRED, Strict, setting


def bare_name(name: str) -> str:
    """Less the type that RecBole's headers add, as in `age:float`."""
    return re.sub(r":(token|float)(_seq)?$", "", name.strip(), flags=re.IGNORECASE)


def column_key(name: str) -> str:
    """`User ID`, `user-id` and RecBole's `user_id:token` all name the column `user_id`."""
    return re.sub(r"[\s_-]+", "_", bare_name(name).casefold())


@dataclass(frozen=True, kw_only=True)
class TableFile(Strict):
    """A table, and how to read it."""

    path: Path = setting(REQUIRED, "A file, a folder of parts, or a glob such as `events/*.csv`.")
    encoding: str = setting("utf-8", "Text encoding, such as `cp1252` or `utf-16`.")
    separator: str | None = setting(None, "Unset finds it in the header.", min_length=1)
    quote: str = setting('"', "Quote character; empty for no quoting.", max_length=1)
    escape: str = setting("", "Escape character, such as a backslash.", max_length=1)
    columns: tuple[str, ...] | None = setting(None, "Names for a file with no header.")
    malformed: Literal["refuse", "skip"] = setting(
        "refuse", "What to do with a line of the wrong width. Skips are counted."
    )
    decimal: Literal[".", ","] | None = setting(
        None, "The decimal mark; the other one then groups thousands. Unset goes by the column."
    )
    time_format: str | None = setting(None, "Format of times that are not ISO 8601, as `%d/%m/%Y`.")
    ids: Literal["exact", "loose"] | None = setting(
        None, "Whether ids that differ only in case or leading zeros are different or the same."
    )

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding)
        except LookupError:
            raise ValueError(f"unknown text encoding {self.encoding!r}") from None


@dataclass(frozen=True, kw_only=True)
class UserRows(TableFile):
    user: str = setting("user_id", "Column of user ids.")
