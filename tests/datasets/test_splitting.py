from pathlib import Path

import numpy as np
import polars as pl
import pytest

from recaudit.datasets.events import Events
from recaudit.datasets.settings import Splitting
from recaudit.datasets.splits import assign_parts, held_out
from recaudit.errors import InputError
from recaudit.reading.ids import Ids

SIZES = np.arange(1, 400)


@pytest.fixture(scope="module")
def recbole():
    from recbole.data.dataset import Dataset

    return Dataset


@pytest.mark.parametrize("ratios", [(0.8, 0.1, 0.1), (0.7, 0.1, 0.2), (0.5, 0.3, 0.2)])
def test_counts_equal_recboles(recbole, ratios):
    valid, test = held_out(SIZES, Splitting(valid=ratios[1], test=ratios[2]))
    theirs = [recbole._calcu_split_ids(None, size, ratios) for size in SIZES]
    assert np.column_stack([SIZES - valid - test, SIZES - test]).tolist() == theirs


def test_leave_one_out_counts_equal_recboles(recbole):
    users = [[user] * size for user, size in enumerate(SIZES)]
    theirs = recbole._split_index_by_leave_one_out(None, users, 2)[1:]
    for ours, rows in zip(held_out(SIZES, Splitting(method="leave-one-out")), theirs, strict=True):
        assert ours.tolist() == np.bincount(rows).tolist()


def one_user(times):
    rows = pl.DataFrame({"user": 0, "item": range(len(times)), "time": times})
    return Events(Ids(pl.Series(["u"])), Ids(rows["item"].cast(pl.String)), rows)


def test_a_seed_gives_the_split_that_pcg64_fixes():
    order = np.random.PCG64([7, 0]).random_raw(20).argsort()
    parts = assign_parts(one_user(range(20)), Splitting(), seed=7)
    assert parts.gather(order).to_list() == ["train"] * 16 + ["valid"] * 2 + ["test"] * 2
    assert not parts.equals(assign_parts(one_user(range(20)), Splitting(), seed=8))


@pytest.mark.parametrize(("method", "held"), [("temporal", 2), ("leave-one-out", 1)])
def test_the_latest_rows_are_held_out(method, held):
    parts = assign_parts(one_user(range(20, 0, -1)), Splitting(method=method), seed=1)
    assert parts.to_list() == ["test"] * held + ["valid"] * held + ["train"] * (20 - 2 * held)


def test_equal_times_do_not_favour_an_item():
    split = Splitting(method="temporal")
    tested = {assign_parts(one_user([5] * 4), split, seed).index_of("test") for seed in range(30)}
    assert tested == {0, 1, 2, 3}


def test_a_temporal_split_needs_every_time():
    with pytest.raises(InputError, match="1 pairs have none, first user 'u' with item '1'"):
        assign_parts(one_user([1, None, 3]), Splitting(method="temporal"), seed=1)


def test_small_users_and_a_user_with_every_item_are_counted(write, prepared):
    path = write("e.csv", "user_id,item_id,gender\na,x,F\na,y,F\na,z,F\nb,x,F\nc,x,M\nc,y,M\n")
    out = prepared({"interactions": {"path": path}})
    assert sorted(out.split.filter(user_id="a")["part"]) == ["test", "train", "valid"]
    women, men = out.counts("gender", "F"), out.counts("gender", "M")
    assert women["unevaluated", "too few rows to split"] == (1, 1)
    assert women["noted", "has every item, so only held-out items can be recommended"] == (3, 1)
    assert [stage for stage, _ in men] == ["read", "kept", "evaluated"]


def test_a_part_column_fixes_the_split(write, prepared):
    text = "user_id,item_id,fold,gender\na,x,Train,F\na,y,test,F\nb,z,validation,M\nc,x,test,M\n"
    source = {"interactions": {"path": write("e.csv", text), "part": "fold"}}
    for seed in (1, 2):
        out = prepared(source, seed=seed)
        assert out.split["part"].to_list() == ["train", "test", "valid", "test"]
    assert out.counts("gender", "M")["unevaluated", "no test row"] == (1, 1)
    assert out.counts("gender", "M")["noted", "evaluated with no training rows"] == (1, 1)
    write("e.csv", text.replace("test", "train"))
    with pytest.raises(InputError, match="column 'fold' leaves no test rows"):
        prepared(source)


def test_data_with_nobody_to_evaluate_is_refused(write, prepared):
    with pytest.raises(InputError, match="no user has the two rows"):
        prepared({"interactions": {"path": write("e.csv", "user_id,item_id,age\na,x,20\n")}})


def test_folds_test_every_row_once():
    rows = Events(None, None, pl.DataFrame({"user": np.arange(14).repeat(np.arange(1, 15))}))
    folds = [assign_parts(rows, Splitting(method="k-fold"), 3, fold) for fold in range(1, 6)]
    assert (sum((parts == "test").cast(int) for parts in folds) == 1).all()
    assert all(set(parts) == {"train", "valid", "test"} for parts in folds)


LOG = """user_id,item_id,at,stars
a,seen,2026-08-01,5
a,seen,2026-09-05,5
a,viewed,2026-08-01,1
a,viewed,2026-09-20,5
a,east,2026-09-01T01:00:00+02:00,5
a,local,2026-09-01 01:00,5
"""


@pytest.mark.parametrize(
    ("table", "source", "tested"),
    [
        ({}, {}, ["local"]),
        ({"time_zone": "Asia/Tokyo"}, {}, ["east", "local"]),
        ({}, {"repeats": True}, ["local", "seen", "viewed"]),
        ({"rating": "stars"}, {"min_rating": 4}, ["local", "viewed"]),
    ],
)
def test_a_cut_off_with_repeats_and_zones(write, prepared, table, source, tested):
    source = source | {"interactions": {"path": write("e.csv", LOG), "time": "at", **table}}
    out = prepared(source | {"split": {"method": "cutoff", "test_from": "2026-09-01"}})
    assert out.split.filter(part="test")["item_id"].to_list() == tested
    if not table and "repeats" not in source:
        assert out.counts()["merged", "repeats an item from before the cut-off"] == (2, 1)


@pytest.mark.parametrize(("ratings", "kept"), [("1,0,1", 2), ("1,-1,1", 2), ("0,7,10", 3)])
def test_rejected_rows_are_no_hits_but_implicit_zeros_are(write, prepared, ratings, kept):
    rows = "".join(f"a,{n},{rating}\n" for n, rating in enumerate(ratings.split(",")))
    table = {"path": write("e.csv", "user_id,item_id,liked\n" + rows), "rating": "liked"}
    assert prepared({"interactions": table}).split.height == kept


def test_held_out_rows_alone_make_a_split_on_which_no_model_trains(write, prepared):
    from recaudit.training.tensor_split import Split  # the other tests need no torch

    write("e.csv", "user_id,item_id,plan\na,x,free\n")
    found = prepared({"interactions": {"path": "e.csv", "held_out": True}}, groups=["plan"])
    assert found.split.rows() == [("a", "x", "test")]
    with pytest.raises(InputError, match="no row is for training"):
        Split.read(Path("out/split.parquet"))
