"""`recaudit erase`: take users out of the stored periods."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from recaudit.core.files import atomic
from recaudit.errors import InputError
from recaudit.findings.wording import count
from recaudit.workflow.receipts import SUFFIX, Receipt

PERIODS = Path("results/periods")


def erase(users: Sequence[str]) -> str:
    """The next run works every figure out again from what is left."""
    if not users:
        raise InputError("name the ids of the users to erase: recaudit erase ID...")
    if not PERIODS.is_dir():
        raise InputError(f"there are no stored periods in {PERIODS.absolute()}")
    found: set[str] = set()
    for path in PERIODS.glob("*/*/pending-*"):  # rows that an interrupted run left
        path.unlink()
    for path in sorted(PERIODS.glob("*/*/*.parquet")):
        table = pl.read_parquet(path, glob=False)
        theirs = table.get_column("user_id", default=pl.Series(dtype=pl.String)).is_in(users)
        if theirs.any():
            found |= set(table["user_id"].filter(theirs))
            path.with_name(f"{path.stem}-sums.parquet").unlink(missing_ok=True)
            with atomic(path) as scratch:
                table.filter(~theirs).write_parquet(scratch, compression_level=1)
    for path in PERIODS.glob(f"*/.*{SUFFIX}") if found else ():
        if receipt := Receipt.read(
            path
        ):  # so that its job runs again, and takes no edit for damage
            replace(receipt, code="erased").after(receipt.outputs).write()
    absent = f" Not found: {', '.join(sorted({*users} - found))}." if {*users} - found else ""
    return f"Erased {count(len(found), 'user')} from the stored periods.{absent}"
