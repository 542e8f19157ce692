import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fairlearn.metrics import MetricFrame, mean_prediction
from polars.testing import assert_frame_equal
from recaudit.auditing.scoring import user_metrics

import recaudit
from recaudit.errors import InputError

DOCS = Path(__file__).parents[2] / "docs"


def test_the_documented_example_runs_without_torch_or_snakemake():
    page = (DOCS / "python.md").read_text(encoding="utf-8")
    code, printed = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    before = "import sys, recaudit\nassert not {'numpy', 'polars'} & set(sys.modules)\n"
    after = "assert not {'torch', 'snakemake'} & set(sys.modules)"
    command = [sys.executable, "-c", before + code + after]
    assert subprocess.check_output(command, text=True) == printed


def test_every_column_is_documented(shop_tables):
    sections = dict(
        re.findall(r"### ([\w ]+)\n(.*?)(?=\n##)", (DOCS / "outputs.md").read_text("utf-8"), re.S)
    )
    for name, table in shop_tables._asdict().items():
        described = re.findall(r"`(\w+)`", sections[name] + sections["Shared columns"])
        assert set(table.columns) <= set(described), name


def test_the_planted_gap_is_found_under_its_model_alone(shop_tables):
    rows = shop_tables.groups.filter("primary", grouping="gender")
    verdicts = dict(rows.filter(model="LightGCN").select("group", "verdict").iter_rows())
    assert verdicts == {"F": "worse", "M": "better", "X": "too few", "unknown": "not compared"}
    assert set(rows.filter(verdict="worse")["model"]) == {"LightGCN"}
    women = {"metric": "ndcg", "k": 10, "group": "F"}
    assert shop_tables.families.filter(**women)["verdict"].item() == "larger"
    pair = shop_tables.comparisons.filter(**women, model="ItemKNN", other="LightGCN")
    means = dict(rows.filter(group="F").select("model", "mean").iter_rows())
    assert pair["verdict"].item() == "better"
    assert pair["difference"].item() == pytest.approx(means["ItemKNN"] - means["LightGCN"])
    spread = shop_tables.disparity.filter(metric="ndcg", k=10, grouping="gender", measure="recgap")
    assert spread.filter(model="LightGCN").select(pl.col("value") > pl.col("random_high")).item()


def test_means_difference_and_ratio_equal_fairlearns(shop, shop_tables):
    as_text = pl.col("^.*_id$").cast(pl.String)
    lists, held_out, users = (
        frame.with_columns(as_text) for frame in (shop.lists, shop.held_out, shop.users)
    )
    scores = user_metrics(lists.filter(model="LightGCN").lazy(), held_out, [5])
    scores = scores.join(users.drop_nulls(), "user_id")
    chosen = {"model": "LightGCN", "metric": "mrr", "k": 5, "grouping": "gender"}
    spread = shop_tables.disparity.filter(**chosen)
    for column, rows in (
        ("value", scores.filter(pl.col("gender") != "X")),
        ("value_all_groups", scores),
    ):
        mrr, gender = rows["mrr"].to_numpy(), rows["gender"].to_list()
        theirs = MetricFrame(
            metrics=mean_prediction, y_true=mrr, y_pred=mrr, sensitive_features=gender
        )
        ours = dict(spread.select("measure", column).iter_rows())
        assert (ours["difference"], ours["ratio"]) == pytest.approx(
            (theirs.difference(), theirs.ratio())
        )
    means = shop_tables.groups.filter(**chosen).head(3).select("group", "mean")
    assert dict(means.iter_rows()) == pytest.approx(theirs.by_group.to_dict())
    assert spread.select("groups", "groups_left_out").row(0) == (2, 1)


def test_shuffled_pandas_frames_give_identical_tables(shop, shop_tables):
    lists, held_out, users, train = (
        frame.sample(fraction=1, shuffle=True, seed=1).to_pandas()
        for frame in (shop.lists, shop.held_out, shop.users, shop.train)
    )
    users["user_id"] = users["user_id"].astype(float)
    users["gender"] = users["gender"].astype("category")
    again = recaudit.audit(lists, held_out, users, train=train, **shop.options)
    for ours, theirs in zip(shop_tables, again, strict=True):
        assert_frame_equal(ours, theirs, check_exact=True)


@pytest.mark.parametrize("gender", [["F", "M"] * 20, ["F"] * 40, [None] * 40, ["F"]])
@pytest.mark.parametrize("item", ["wanted", "seen", "other"])
def test_degenerate_studies_give_the_same_columns_and_no_nan(shop_tables, gender, item):
    users = pl.DataFrame({"user_id": range(len(gender)), "gender": gender})
    lists, held_out, train = (
        users.select("user_id", item_id=pl.lit(name), rank=1) for name in (item, "wanted", "seen")
    )
    train = pl.concat(
        [train, train.head(1).with_columns(user_id=pl.col("user_id") - 1, item_id=pl.lit("other"))]
    )
    tables = recaudit.audit(lists, held_out, users, train=train, settings={"draws": 199})
    assert tables.overall["mean"][0] == (item == "wanted")
    assert set(tables.groups["verdict"]) <= {"inconclusive", "equivalent", "not compared"}
    for table, usual in zip(tables, shop_tables, strict=True):
        assert table.schema == usual.schema
        assert all(
            np.isfinite(c.drop_nulls().to_numpy()).all() for c in table.select(pl.col(pl.Float64))
        )


def test_without_training_items_nothing_is_invented(shop):
    tables = recaudit.audit(
        {"mine": shop.lists.filter(model="Pop")}, shop.held_out, shop.users, settings={"draws": 199}
    )
    assert tables.groups["adjusted_gap"].count() == tables.notions["history"].count() == 0
    assert (
        tables.popularity["mean_popularity"].count() == tables.profiles["profile_mean"].count() == 0
    )
    assert tables.overall.select("model", "health").row(0) == ("mine", "not assessed")


@pytest.mark.parametrize(
    ("argument", "spoil", "message"),
    [
        ("lists", lambda s: s.lists.drop("rank"), "`rank` or `score`"),
        ("lists", lambda s: s.lists.drop("model"), "at rank 1"),
        ("lists", lambda s: s.lists.with_columns(rank=pl.lit("top")), "not a number"),
        ("lists", lambda s: s.lists.with_columns(item_id=-1 - pl.col("item_id")), "no item id"),
        ("held_out", lambda s: s.held_out.clear(), "has no rows"),
        ("held_out", lambda s: s.held_out.drop("item_id"), "no column 'item_id'"),
        ("held_out", lambda s: s.held_out.with_columns(pl.col("item_id").shift()), "row 0"),
        ("train", lambda s: s.held_out, "both `train` and `held_out`"),
        ("users", lambda s: s.users.with_columns(pl.col("user_id") + 999), "no id in `users`"),
        ("users", lambda s: s.users.with_columns(pl.col("user_id") // 7), "conflicting"),
        ("groups", lambda s: ["gender", "job"], "no column 'job'"),
    ],
)
def test_unusable_frames_are_refused(shop, argument, spoil, message):
    arguments = {"lists": shop.lists, "held_out": shop.held_out, "users": shop.users}
    with pytest.raises(InputError, match=message):
        recaudit.audit(**arguments | {argument: spoil(shop)})
