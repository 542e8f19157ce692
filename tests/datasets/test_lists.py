from pathlib import Path

import polars as pl
import pytest

from recaudit.datasets.events import Events
from recaudit.datasets.holdout import Holdout
from recaudit.datasets.settings import OwnLists
from recaudit.errors import InputError
from recaudit.lists.cleaned import clean
from recaudit.lists.supplied import read_lists
from recaudit.reading.values import PARTS
from recaudit.workflow.steps._named import read_named

SPLIT = pl.DataFrame(
    [
        *[("a", "t", "train"), ("a", "v", "valid"), ("a", "x", "test")],
        *[("b", "y", "test"), ("c", "z", "test")],
    ],
    ["user_id", "item_id", "part"],
    orient="row",
)


@pytest.fixture
def imported(write):
    def imported(order, rows, depth=100, **options):
        SPLIT.sort("user_id", "item_id").write_parquet("split.parquet")
        events, ids = read_named(Path("split.parquet"), "user", "item")
        holdout = Holdout.of(Events(ids["user"], ids["item"], events.cast({"part": PARTS})))
        table = OwnLists(path=Path(write("l.csv", f"user_id,item_id,{order}\n{rows}")), **options)
        lists, _, counts, _ = clean(read_lists(table, holdout)[""], holdout, depth)
        return lists.named(holdout.users), counts

    return imported


def test_seen_and_repeated_items_go_and_unknown_ones_keep_their_place(imported):
    rows = "a,x,10\na,t,0\na,new,1\na,v,2\na,new,3\na,y,9\na,z,11\nb,t,1\nq,x,1\nq,y,2\nc,,\n"
    lists, counts = imported("rank", rows, depth=3)
    assert lists.drop("score").rows() == [
        ("a", 1, "new"),
        ("a", 2, "y"),
        ("a", 3, "x"),
        ("b", 1, "t"),
    ]
    assert counts == {
        "rows": 10,
        "longest": 7,
        "deepest": 3,
        "fullest": 3,
        "respelt_ids": 0,
        "skipped_lines": 1,
        "unknown_users": 1,
        "unknown_user_rows": 2,
        "repeated": 1,
        "seen": 2,
        "beyond_depth": 1,
        "unknown_items": 1,
        "users_without_list": 1,
        "users_with_list": 2,
        "short_lists": 1,
    }


def test_scores_rank_from_the_highest_and_tie_by_item_id(imported):
    lists, _ = imported("score", "a,z,-1\na,y,2e1\na,x,-1\n")
    assert lists.rows() == [("a", 1, "y", 20), ("a", 2, "x", -1), ("a", 3, "z", -1)]


def test_lists_of_only_seen_items_are_empty(imported):
    lists, counts = imported("rank", "a,t,1\n")
    assert (lists.height, counts["users_without_list"], counts["short_lists"]) == (0, 3, 0)


@pytest.mark.parametrize(
    ("order", "rows", "message"),
    [
        ("place", "a,x,1\n", "l.csv: no column 'rank'"),
        ("rank", "a,x,1\nb,x,1\na,y,1\n", "lines 2 and 4: user 'a' has both 'x' and 'y' at rank 1"),
        ("score", "a,x,1\na,y,NaN\n", "line 3: 'NaN' where the score should be"),
        ("rank", "a,x,1\na,y,\n", "line 3: a blank where the rank should be"),
        ("rank", "a,x,1\na,y,2nd\n", r"^[^\n]*line 3: '2nd' is not a rank[^\n]*$"),
        ("rank", "0,x,1\n", r"no id in column 'user_id' .* \['0'\]"),
        ("rank", "a,0,1\n", r"no id in column 'item_id' .* \['0'\]"),
    ],
)
def test_lists_with_no_single_reading_are_refused(imported, order, rows, message):
    with pytest.raises(InputError, match=message):
        imported(order, rows)


def test_ids_that_differ_in_case_are_never_silent_misses(imported):
    with pytest.raises(InputError, match=r"'X' for 'x'.*`ids: loose`"):
        imported("rank", "a,X,1\nb,y,1\n")
    assert imported("rank", "a,X,1\nb,y,1\n", ids="loose")[0]["item_id"].to_list() == ["x", "y"]
    assert imported("rank", "a,X,1\nb,y,1\n", ids="exact")[1]["unknown_items"] == 1


@pytest.mark.parametrize(
    ("columns", "cells", "options"),
    [
        ("note", '"y,x",', {}),
        ("note", "y x,", {"item_separator": " "}),
        ("rank", '"[""x"",\n""y""]","[2, 1]"', {}),
        ("score", '"y,x","{0.9,0.5}"', {}),
        (
            "note",
            "\"[{'k': 'x', 'p': 1}, {'k': 'y', 'p': 2}]\",",
            {"item": "item_id.k", "score": "p"},
        ),
        ("note", "\"[{'id': 'y', 'rank': 2}, {'id': 'x', 'rank': 1}]\",", {"rank": ""}),
    ],
)
def test_a_row_may_hold_a_whole_list(imported, columns, cells, options):
    lists, counts = imported(columns, f"a,{cells}\nb,,\n", **options)
    assert lists.drop("score").rows() == [("a", 1, "y"), ("a", 2, "x")]
    assert counts["skipped_lines"] == 1


def test_a_misnamed_order_and_an_unknown_separator_are_refused(imported):
    for rows in ("a,x,1\n", 'a,"[x,y]",1\n', "a,\"[{'item': 'x'}]\",1\n"):
        with pytest.raises(InputError, match="no column 'place'"):
            imported("note", rows, rank="place")
    with pytest.raises(InputError, match="set `item_separator`"):
        imported("note", "a,x|y,1\n")
    with pytest.raises(InputError, match="line 2: 'a' has not as many values in 'score'"):
        imported("score", 'a,"[x,y]",[1]\n')
