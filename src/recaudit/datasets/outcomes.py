"""Per-user outcomes that were measured elsewhere, such as clicks or watch time."""

from typing import Any

import numpy as np
import polars as pl

from recaudit.datasets.ledger import Ledger
from recaudit.datasets.settings import OutcomeFile
from recaudit.reading.ids import Coder, Ids
from recaudit.reading.near_misses import add_ids, own_ids
from recaudit.reading.reader import Reader
from recaudit.reading.values import NumberColumn, as_text, require_flat


def read_outcomes(table: OutcomeFile, frame: Any = None) -> tuple[Ids, pl.DataFrame, Ledger]:
    """The users, a row of measures for each of them, and what became of the table's rows."""
    reader = Reader(table, [table.user, *table.measures], frame=frame)
    columns = {f"column {at}": name for at, name in enumerate(table.measures)}
    numbers = {ours: NumberColumn(reader, ours) for ours in columns}
    coder, blocks = Coder(), []
    for block in reader.blocks({"user": table.user, **columns}):
        require_flat(reader, block, columns)
        add_ids(coder, reader, block, "user", table.user)
        read = [numbers[ours].read(block, f"a value of {name!r}") for ours, name in columns.items()]
        blocks.append(pl.DataFrame([block["line"], *read]))
    last = block.tail(1)
    summed = as_text(last["user"]).str.contains(r"(?i)^(grand )?(totals?|sum)\W*$")
    reader.refuse(last, summed.fill_null(False), "user", "is a sum, not a user: delete that row")
    column = coder.finish()
    users, places, _ = own_ids(column, table.ids)
    owners = column.spread(places)
    rows = pl.concat(blocks).with_columns(user=owners).filter(owners >= 0)
    again = rows.filter(~pl.col("user").is_first_distinct())
    named = again.with_columns(user=users.names.gather(again["user"]))
    why = "has a second row. Give each user one, with their total or mean"
    reader.refuse(named, named["user"].is_not_null(), "user", why)
    for one in numbers.values():
        one.finish()
    for ours, name in columns.items():
        if not rows[ours].count():
            reader.note(ours, f"{table.path}: column {name!r} holds no number")
    reader.finish()

    book, ones = Ledger(users), np.ones(len(users), int)
    book.count("read", "rows in the file", owners, reader.skipped.total())
    book.remark(
        "filtered",
        "no user id, or a malformed line",
        int((owners < 0).sum()) + reader.skipped.total(),
    )
    book.post("kept", "after merging and filters", ones, ones)
    book.post("evaluated", "has a row", ones, ones)
    rows = rows.sort("user").select(pl.col(ours).alias(name) for ours, name in columns.items())
    for measure in rows:
        book.post(
            "warning",
            f"no value of {measure.name!r}, so left out of its figures",
            measure.is_null().to_numpy(),
            ones,
        )
    return users, rows, book
