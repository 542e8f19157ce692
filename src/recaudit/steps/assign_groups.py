"""Put each user in a group of every grouping, and count the ledger by those groups."""

from pathlib import Path

import polars as pl

from recaudit.datasets.accounting import remarks, tally
from recaudit.datasets.attributes import read_attributes
from recaudit.datasets.grouping import assign_groups, refuse_crowds
from recaudit.datasets.settings import Grouping, Interactions, Table
from recaudit.errors import InputError
from recaudit.files import atomic
from recaudit.group_names import ALL, UNKNOWN


def run(
    *,
    dataset: str,
    table: Interactions,
    users: Table | None,
    settings: Grouping,
    ledger: Path,
    groups: Path,
    intake: Path,
) -> None:
    book = pl.read_parquet(ledger, glob=False)
    # Users whom the filters drop are grouped too, to show whom the filters fall on.
    ids = book["user_id"].drop_nulls().unique().sort()
    wanted = settings.groupings
    names = list(dict.fromkeys(column for columns in wanted.values() for column in columns))
    found = read_attributes(users, table, names, ids)
    lacking = {
        name: absent
        for name, columns in wanted.items()
        if (absent := [column for column in columns if column not in found.columns])
    }
    if len(lacking) == len(wanted):
        files = "; ".join(f"{one.path} has {header}" for one, header in found.headers.items())
        raise InputError(
            f"dataset {dataset!r} has none of the groupings {', '.join(map(repr, wanted))}. "
            f"Choose `groups` from its columns: {files}."
        )
    everyone = assign_groups(ids, found.columns, settings)
    kept = everyone.filter(
        pl.col("user_id").is_in(book.filter(pl.col("stage") == "kept")["user_id"].implode())
    )
    refuse_crowds(kept, found.columns, settings)

    notes = [(ALL, ALL, "noted", reason, count) for reason, count in found.notes.items() if count]
    unknowns = kept.drop_nulls("why").group_by("grouping", "why").len().sort("grouping", "why")
    notes += [(name, UNKNOWN, "unknown", why, count) for name, why, count in unknowns.iter_rows()]
    for name, absent in lacking.items():
        notes.append((name, ALL, "skipped", f"no column {absent[0]!r}", kept["user_id"].n_unique()))
        print(f"{dataset}: skipped grouping {name!r}, as there is no column {absent[0]!r}")
    with atomic(groups) as scratch:
        kept.drop("why").write_parquet(scratch)
    with atomic(intake) as scratch:
        pl.concat([tally(book, everyone), remarks(notes)]).write_parquet(scratch)
