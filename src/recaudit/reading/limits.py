"""The largest tables that are read."""

from pathlib import Path

from recaudit.errors import InputError

MOST_ROWS = 4_000_000_000  # lines are numbered in 32 bits
MOST_IDS = 100_000_000
MOST_OTHER_COLUMNS = 200  # of a user file, which are read for the search alone


def refuse_rows(path: Path, rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"{path} has more than {MOST_ROWS:,} rows, which is the limit. Export a sample of the "
            "users, or give lists as arrays."
        )


def refuse_ids(path: Path, column: str, ids: int) -> None:
    if ids > MOST_IDS:
        raise InputError(
            f"{path} has more than {MOST_IDS:,} different ids in {column!r}, which is the limit. "
            "Export a sample of the users."
        )
