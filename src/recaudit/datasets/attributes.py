"""Users' attributes, from a user file or from beside the interactions."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from recaudit.datasets.header import Header, read_header
from recaudit.datasets.settings import Table
from recaudit.datasets.tables import Reader
from recaudit.errors import InputError


class Attribute(NamedTuple):
    table: Table
    rows: pl.DataFrame  # user_id, text, line: each value that a user has, where it first appears


class Attributes(NamedTuple):
    columns: dict[str, Attribute]
    headers: dict[Table, Header]
    notes: dict[str, int]  # users or lines set aside, by reason


def read_attributes(
    users: Table | None, interactions: Table, names: Sequence[str], ids: pl.Series
) -> Attributes:
    """Those of the columns `names` that exist, for the users `ids`. The user file comes first."""
    found = Attributes({}, {}, {})
    for table in filter(None, [users, interactions]):
        header = found.headers[table] = read_header(table, [table.user], likely=names)
        here = [name for name in names if name not in found.columns and header.find(name)]
        if not here:
            continue
        ours = {f"column {at}": name for at, name in enumerate(here)}
        reader = Reader(table, {"user_id": table.user, **ours})
        rows = _distinct(pl.concat([_distinct(block) for block in reader.blocks()]))
        known = rows.filter(pl.col("user_id").is_in(ids.implode()))
        if table is users:
            if known.is_empty():
                raise InputError(
                    f"{table.path}: no id in column {table.user!r} matches a user of "
                    f"{interactions.path}. It has {rows['user_id'].head(3).to_list()}, and the "
                    f"interactions have {ids.head(3).to_list()}. Ids are compared as text."
                )
            matched = known["user_id"].n_unique()
            found.notes["in the user file, with no interactions"] = (
                rows["user_id"].drop_nulls().n_unique() - matched
            )
            found.notes["not in the user file"] = len(ids) - matched
            found.notes["unusable lines in the user file"] = (
                reader.skipped.total() + rows["user_id"].null_count()
            )
        for column, name in ours.items():
            found.columns[name] = Attribute(table, known.select("user_id", "line", text=column))
    return found


def _distinct(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.unique(rows.drop("line").columns, keep="first", maintain_order=True)
