import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fairlearn.metrics import MetricFrame, mean_prediction
from polars.testing import assert_frame_equal

import recaudit
from recaudit.errors import InputError

DOCS = Path(__file__).parents[2] / "docs"


def test_the_documented_example_runs_without_torch_or_snakemake():
    page = (DOCS / "python.md").read_text(encoding="utf-8")
    code, printed, *_ = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    before = "import sys, recaudit\nassert not {'numpy', 'polars'} & set(sys.modules)\n"
    after = "assert not {'torch', 'snakemake'} & set(sys.modules)"
    command = [sys.executable, "-c", before + code + after]
    assert subprocess.check_output(command, text=True) == printed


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
    pairs = shop.lists.filter(pl.col("rank") <= 5, model="LightGCN").join(
        shop.held_out, ["user_id", "item_id"]
    )
    first = pairs.group_by("user_id").agg(mrr=1 / pl.col("rank").min())
    scores = shop.users.drop_nulls().join(first, "user_id", "left").fill_null(0)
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
    for name, ours in shop_tables.tables.items():
        assert_frame_equal(ours, again.tables[name], check_exact=True)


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
    tables = recaudit.audit(
        lists, held_out, users, train=train, settings={"draws": 199, "research": True}
    )
    assert repr(tables)
    assert tables.overall["mean"][0] == (item == "wanted")
    assert set(tables.groups["verdict"]) <= {"inconclusive", "equivalent", "not compared"}
    for name, table in tables.tables.items():
        assert table.schema == shop_tables.tables[name].schema, name
        assert all(
            np.isfinite(c.drop_nulls().to_numpy()).all() for c in table.select(pl.col(pl.Float64))
        )


def test_without_training_items_nothing_is_invented(shop):
    tables = recaudit.audit(
        {"mine": shop.lists.filter(model="Pop")},
        shop.held_out,
        shop.users,
        settings={"draws": 199, "research": True},
    )
    assert tables.groups["adjusted_gap"].count() == tables.notions["history"].count() == 0
    assert (
        tables.popularity["mean_popularity"].count() == tables.profiles["profile_mean"].count() == 0
    )
    assert tables.overall.select("model", "health").row(0) == ("mine", "not assessed")


@pytest.mark.parametrize(
    ("argument", "spoil", "message"),
    [
        ("lists", lambda s: s.lists.drop("rank"), "'rank' or 'score'"),
        ("lists", lambda s: s.lists.drop("model"), "at rank 1"),
        ("lists", lambda s: s.lists.with_columns(rank=pl.lit("top")), "is not a rank"),
        (
            "lists",
            lambda s: s.lists.with_columns(item_id=-1 - pl.col("item_id")),
            "no id in column 'item_id'",
        ),
        ("held_out", lambda s: s.held_out.clear(), "`held_out` is empty"),
        ("held_out", lambda s: s.held_out.drop("item_id"), "no column 'item_id'"),
        ("held_out", lambda s: s.held_out.with_columns(pl.col("user_id") + 2.0**60), "user_id"),
        ("held_out", lambda s: [1, 2], "`held_out`"),
        ("k", lambda s: 11, "longer than the lists"),
        ("settings", lambda s: {"alfa": 1}, "did you mean 'alpha'"),
        ("train", lambda s: s.held_out, "`train`.* and `held_out`.* both train and test"),
        ("users", lambda s: s.users.with_columns(pl.col("user_id") + 999), "`users`: no id"),
        ("users", lambda s: s.users.with_columns(pl.col("user_id") // 7), "conflicting"),
        ("groups", lambda s: ["gender", "job"], "no column 'job'"),
    ],
)
def test_unusable_frames_are_refused(shop, argument, spoil, message):
    arguments = {"lists": shop.lists, "held_out": shop.held_out, "users": shop.users}
    arguments["train"] = shop.train
    with pytest.raises(InputError, match=message):
        recaudit.audit(**arguments | {argument: spoil(shop)})


def test_what_pandas_users_have(shop, shop_tables):
    users = shop.users.to_pandas().rename(columns={"user_id": "customer"}).set_index("customer")
    users["band"] = pd.cut(users["age"], [0, 30, 99])
    users["joined"] = pd.PeriodIndex(["2025-01", "2025-02"] * 150, freq="M")
    users["mixed"], users["junk"] = [1, "a"] * 150, [{"a": object()}] * 300
    arrays = shop.lists.filter(model="LightGCN").group_by(customer="user_id").agg("item_id")
    held_out = shop.held_out.rename({"user_id": "customer"}).to_pandas()
    groups = ["gender", "band", "joined", "mixed"]
    found = recaudit.audit(
        arrays.to_pandas(), held_out, users, groups=groups, columns={"user": "customer"}
    )
    rows = found.groups.filter("primary")
    assert {"(0, 30]", "2025-02", "1", "A"} <= set(rows["group"])
    expected = shop_tables.groups.filter("primary", model="LightGCN", group="F")["mean"].item()
    assert rows.filter(group="F")["mean"].item() == pytest.approx(expected)


def test_the_result_tells_draws_and_writes(shop_tables, tmp_path):
    assert "For users whose gender is F, later choices appear less" in repr(shop_tables)
    assert "<svg" in shop_tables._repr_html_()
    rows = shop_tables.chart("gaps", grouping="gender").to_dict()["datasets"]["rows"]
    assert len(rows) == 6
    assert "gender is F" in shop_tables.write_report(tmp_path / "report.html").read_text()
    with pytest.raises(AttributeError, match="no table 'changes', which needs release"):
        _ = shop_tables.changes


def test_outcomes_measured_elsewhere_follow_their_direction():
    random, late = np.random.default_rng(0), np.arange(2000) % 4 == 0
    columns = {"user_id": range(2000), "plan": np.where(late, "free", "paid")}
    columns |= {"minutes": random.gamma(2, 30 - 8 * late), "errors": random.poisson(1 + late)}
    frame = pl.DataFrame(columns)
    found = recaudit.audit_outcomes(
        frame, measures=["minutes", "errors"], lower_is_better=["errors"], groups="plan"
    ).findings.filter(group="free")
    assert found["verdict"].to_list() == ["worse", "worse"]
    assert found["mean"].to_list() == pytest.approx(
        frame.filter(late).select("minutes", "errors").mean().row(0)
    )


def test_a_spreadsheets_total_is_no_user():
    columns = {"user_id": ["a", "b", "Total:"], "plan": ["x", "y", None], "clicks": [1, 2, 3]}
    with pytest.raises(InputError, match="row 2: 'Total:' is a sum, not a user"):
        recaudit.audit_outcomes(pl.DataFrame(columns), measures=["clicks"], groups="plan")
