"""Writing a summary table as Parquet, with a CSV twin that is safe to open in a spreadsheet."""

from pathlib import Path

import polars as pl

from recaudit.core.files import atomic

INTERNAL = pl.selectors.starts_with("_")  # the columns that users do not get
# Spreadsheets run a cell that starts like this as a formula; a leading quote keeps it text.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    return frame.with_columns(text.str.replace(_FORMULA, "'${1}"))


def write_table(frame: pl.DataFrame, parquet_path: Path) -> None:
    """Write `frame` to `parquet_path`, and beside it with the suffix `.csv`."""
    with atomic(parquet_path) as parquet, atomic(parquet_path.with_suffix(".csv")) as csv:
        frame.write_parquet(parquet)
        spreadsheet_safe(frame).write_csv(csv)
