"""What was read and left out of one dataset, laid out for the page."""

from typing import NamedTuple

import polars as pl

from recaudit.group_names import ALL
from recaudit.report.results import Results

_USERS_BY_STAGE = ("read", "kept", "evaluated")


class GroupAccount(NamedTuple):
    group: str
    users: list[int]  # read, kept and evaluated
    remarks: str


def totals(results: Results) -> pl.DataFrame:
    """Rows about the whole dataset, or about a whole grouping that it lacks."""
    return results["data"].filter((pl.col("grouping") == ALL) | (pl.col("stage") == "skipped"))


def by_group(results: Results, grouping: str) -> list[GroupAccount]:
    accounts = []
    for rows in results["data"].filter(grouping=grouping).partition_by("group"):
        users = [int(rows.filter(stage=stage)["users"].sum()) for stage in _USERS_BY_STAGE]
        rest = rows.filter(~pl.col("stage").is_in(_USERS_BY_STAGE)).select(
            "stage", "reason", "users"
        )
        remarks = [f"{stage}: {reason} ({count:,})" for stage, reason, count in rest.rows()]
        accounts.append(GroupAccount(rows["group"][0], users, "; ".join(remarks)))
    return accounts
