"""Users' columns, from a user file or from beside the interactions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from recaudit.datasets.ledger import Reason
from recaudit.errors import InputError
from recaudit.reading.ids import Coder, Ids
from recaudit.reading.limits import MOST_OTHER_COLUMNS
from recaudit.reading.near_misses import add_ids, match, no_match
from recaudit.reading.reader import Reader
from recaudit.reading.settings import UserRows, bare_name, column_key
from recaudit.reading.values import joined

NOT_PLAIN = "does not hold one plain value to a row"


class Attribute(NamedTuple):
    reader: Reader
    rows: pl.DataFrame  # `user` as a place, `line` and `value`, which is never null


@dataclass
class Attributes:
    columns: dict[str, Attribute] = field(default_factory=dict)  # those that were asked for
    others: dict[str, Attribute | str] = field(default_factory=dict)  # or why one has no reading
    readers: list[Reader] = field(default_factory=list)
    notes: dict[str, int] = field(default_factory=dict)  # users or lines set aside, by reason
    strangers: int = 0  # users of the user file alone, whose places follow the others'

    def read(
        self,
        table: UserRows,
        names: Sequence[str],
        users: Ids,
        frame: Any = None,
        *,
        own: bool,
        with_strangers: bool = False,
    ) -> None:
        """Take those of `names` that are still lacking and, from users' `own` table, all others."""
        reader = Reader(table, [table.user], names, frame)
        self.readers.append(reader)
        wanted = [name for name in names if name not in self.columns and reader.has(name)]
        taken = {column_key(name) for name in (table.user, *wanted)}
        others = [
            bare_name(name)
            for name in (reader.header.names if own else ())
            if name.strip() and column_key(name) not in taken and len(reader.header.find(name)) == 1
        ]
        if not wanted and not own:
            return
        others, unread = others[:MOST_OTHER_COLUMNS], len(others[MOST_OTHER_COLUMNS:])
        columns = {f"column {at}": name for at, name in enumerate([*wanted, *others])}
        coder, blocks = Coder(users), []
        for block in reader.blocks({"user": table.user, **columns}, optional=True):
            nested = [ours for ours in columns if block[ours].dtype.is_nested()]
            reader.unreadable.update(nested)
            block = block.with_columns(pl.lit(None, pl.String).alias(ours) for ours in nested)
            if not own and not block["user"].dtype.is_nested():
                block = block.unique(["user", *columns], keep="first", maintain_order=True)
            add_ids(coder, reader, block, "user", table.user)
            blocks.append(block.drop("user"))
        column = coder.finish()
        places, respelt = match(column.values, users, reader, table.user)
        for ours, name in columns.items():
            if ours in reader.unreadable and name in wanted:
                reader.note(
                    ours, f"{table.path}: column {name!r} does not hold one plain value to a row"
                )
        reader.finish()
        if own:
            if (places < 0).all():
                raise InputError(no_match(reader, table.user, column.values, users))
            matched = np.count_nonzero(np.bincount(places[places >= 0]))
            self.notes = {
                str(Reason.NO_ROWS): int((places < 0).sum()),
                "not in the user file": len(users) - int(matched),
                "unusable lines in the user file": reader.skipped.total()
                + int((column.codes < 0).sum()),
                "in the user file under an id that ends in .0 or has another Unicode form": respelt,
            }
            if unread:
                why = (
                    f"with {unread:,} columns that are not searched, after the first "
                    f"{MOST_OTHER_COLUMNS}"
                )
                self.notes[why] = int(matched)
        if with_strangers:
            self.strangers = int((places < 0).sum())
            places = np.where(places < 0, len(users) + (places < 0).cumsum() - 1, places)
        owners = pl.DataFrame(
            {"user": column.spread(places), "line": pl.concat([b["line"] for b in blocks])}
        )
        for ours, name in columns.items():
            rows = owners.with_columns(value=joined([block[ours] for block in blocks]))
            found = Attribute(reader, rows.filter(pl.col("user") >= 0).drop_nulls("value"))
            if name in wanted:
                self.columns[name] = found
            else:
                self.others[name] = NOT_PLAIN if ours in reader.unreadable else found
