"""The counts that could change a finding, and what was not looked at."""

from collections.abc import Iterator

import polars as pl

from recaudit.core.table_names import DATA
from recaudit.datasets.ledger import Reason
from recaudit.findings.quantities import Count
from recaudit.findings.results import Figures, Results
from recaudit.findings.wording import (
    count,
    listing,
    name_of,
    names_of,
    sentence,
    several,
    systems_of,
)
from recaudit.groups.groupings import IS_EVERYONE
from recaudit.metrics.registry import DEFAULT_K


def cautions(results: Results) -> list[str]:
    parts = (_exposure, _list_age, _lists, _training, _rows, _groups, _omissions)
    return [line for part in parts for line in part(results)]


def _totals(results: Results, *stages: str) -> list[Figures]:
    return results.rows(DATA, IS_EVERYONE, pl.col("stage").is_in(stages))


def _how_many(row: Figures) -> str:
    """Its rows or, where that is all that may be told, its users."""
    if row["rows"] is None:
        return count(row.count(), "user")
    if rows := row.amount("rows"):
        return count(Count(row["rows"], max(1, int(rows.step))), "row")
    return f"the rows of {count(row.count(), 'user')}"


def _exposure(results: Results) -> Iterator[str]:
    live = results.setup.live
    if results.basis == "shaped":
        shown = "Lists were" if live else "The lists may have been"
        remedy = "" if live else " If none were, set `live: none`."
        yield (
            f"{shown} on screen while users chose, so a group that relies on them less scores "
            f"lower even with lists as good.{remedy}"
        )
    for row in _totals(results, "noted"):
        if row["reason"] == Reason.NOT_RANDOM:
            yield f"Only choices in random slots are scored, which leaves out {_how_many(row)}."


def _list_age(results: Results) -> Iterator[str]:
    window, dated = results.scope.window, results.scope.dated
    once = [name for name in results.setup.subjects if name not in dated]
    if window and once and window.last > window.fresh:
        yield (
            f"Each user has one list from {systems_of(once)}. It was at least "
            f"{count(int(window.median), 'day')} old for half of the later choices, and "
            f"{count(int(window.last), 'day')} for the last."
        )


def _lists(results: Results) -> Iterator[str]:
    for row in _totals(results, "lists"):
        system, users = row["model"], count(row.count(), "user")
        if row["reason"] == Reason.NO_LIST:
            yield f"{system} has no list for {users}, who score 0."
        elif row["reason"] == Reason.NO_LIST_THEN:
            yield (
                f"{_how_many(row).capitalize()} came while the user had no list from {system}, and "
                "score 0."
            )
        elif row["reason"] == Reason.UNKNOWN_ITEMS:
            yield f"{system} lists items that the data lack for {users}; those count as misses."
        elif row["reason"] == Reason.UNKNOWN_USERS:
            yield f"{system}'s lists for users whom the data lack were left out ({_how_many(row)})."
    if results.k and results.k < DEFAULT_K and not results.setup.chose_k:
        yield (
            f"The lists hold at most {count(results.k, 'item')}, so only that many places were "
            "scored."
        )


def _training(results: Results) -> Iterator[str]:
    flagged = results["overall"].filter("flagged").unique("model", maintain_order=True)
    for (health,), rows in flagged.partition_by("health", as_dict=True).items():
        yield (
            f"{listing(rows['model'].to_list(), 4)} did not train well ({health}), so the gaps may "
            "not hold for a well-trained model."
        )


def _rows(results: Results) -> Iterator[str]:
    for row in _totals(results, "warning"):
        yield sentence(f"{_how_many(row)}: {row['reason']}")
    left_out = [
        f"{_how_many(row)} ({row['reason']})"
        for row in _totals(results, "filtered", "merged")
        if row["reason"] != Reason.TWO_ARMS or not results.setup.release
        if row["stage"] == "filtered" or row["reason"] == Reason.SEEN_BEFORE
    ]
    if left_out:
        yield f"Left out: {'; '.join(left_out)}."
    for row in _totals(results, "noted"):
        if row["reason"] == Reason.NO_HISTORY:
            yield sentence(f"{count(row.count(), 'user')} had no history to recommend from")
        elif row["reason"] == Reason.NO_IDS:
            yield "The table has no column of ids, so each row counts as one user."


def _groups(results: Results) -> Iterator[str]:
    least = results.setup.audit.min_users
    sizes = results.rows("profiles", ~IS_EVERYONE)
    if few := [row for row in sizes if row["_kind"] == "named" and row["users"] < least]:
        sized = [f"{count(row.count(), 'user')} ({name_of(row.group)})" for row in few]
        yield f"Too few to judge: {several(sized, 3)}."
    if pooled := [" and ".join(row["_columns"]) for row in sizes if row["_kind"] == "pooled"]:
        yield f"Groups of under {least} users are pooled and not named, by {several(pooled, 3)}."
    if unknown := [
        f"{count(row.count(), 'user')} by {row['_columns'][0]}"
        for row in sizes
        if row["_kind"] == "unknown" and len(row["_columns"]) == 1
    ]:
        yield f"Users with no value are left out of the gaps: {listing(unknown, 3)}."
    large = {row.group for row in sizes if row["_kind"] == "named" and row["users"] >= least}
    rows = results.rows("findings", pl.col("users") < least, metric=results.leading)
    if sparse := [row.group for row in rows if row.group in large]:
        yield (
            f"Too few users have a value of {results.score(results.leading)} in "
            f"{names_of(sparse, 3)}."
        )


def _omissions(results: Results) -> Iterator[str]:
    skipped = results["metrics"].drop_nulls("skipped").select("metric", "skipped").rows()
    if skipped:
        yield f"Not measured: {listing([f'{metric} ({why})' for metric, why in skipped])}."
    if results.setup.audit.segments and (
        columns := results.notes("unsearched")["reason"].to_list()
    ):
        yield f"Not searched for segments: {several(columns, 5)}."
    absent = results.notes("skipped")["grouping"].to_list()
    if absent and results.has_groups:
        yield f"This dataset lacks a column for the grouping by {several(absent, 5)}."
    if results.setup.has_items and "items" not in results.setup.offers:
        yield "The item table is not used, as periods keep no items."
    if results.has("notions") and (unconverged := int(results["notions"]["unconverged"].sum())):
        yield (
            f"{count(unconverged, 'figure')} of leakage are blank, as the classifier did not "
            "converge."
        )
