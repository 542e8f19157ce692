"""Findings, causes, withholding and providers, as `recaudit.audit` gives them."""

import numpy as np
import polars as pl
import pytest

import recaudit
from recaudit.groups.groupings import Grouping
from recaudit.statistics.adjustment import Covariates, explain
from recaudit.statistics.cohorts import Cohorts


def audited(shop, lists=None, users=None, **options):
    lists = shop.lists.filter(model="ItemKNN") if lists is None else lists
    users = shop.users if users is None else users
    return recaudit.audit(lists, shop.held_out, users, train=shop.train, **options)


def test_a_group_is_tested_once_over_the_pooled_models(shop_tables):
    row = shop_tables.findings.filter("primary", group="F").row(0, named=True)
    gaps = shop_tables.groups.filter("primary", group="F")["gap"]
    assert (row["models"], row["verdict"]) == ("ItemKNN, LightGCN, Pop", "worse")
    assert row["gap"] == pytest.approx(gaps.mean())
    assert (row["worse_under"], row["better_under"]) == ("LightGCN", "ItemKNN")


def test_causes_add_up_to_the_gap(shop_tables):
    keys = ["model", "grouping", "group"]
    sums = (
        shop_tables.causes.filter(pl.col("grouping") != "segment")
        .group_by(keys)
        .agg(pl.col("part").sum())
    )
    both = sums.join(shop_tables.groups.filter("primary"), keys)
    assert both.height == sums.height > 20
    assert both["part"].to_numpy() == pytest.approx(both["gap"].to_numpy())


def test_parts_equal_least_squares_whatever_their_order():
    random = np.random.default_rng(0)
    codes = np.arange(150) % 2  # too few users for the splines to bend
    size, taste = random.normal(codes, 1), random.normal(-codes, 1)
    scores = (size + 2 * taste + codes + random.normal(size=150))[:, None]
    slopes = np.linalg.lstsq(np.column_stack([size, taste, codes == 0, codes < 2]), scores)[0]
    cohorts = Cohorts([Grouping("g", ["a", "b"], codes)])
    for curved in {"size": size, "taste": taste}, {"taste": taste, "size": size}:
        terms = Covariates({}, curved, np.ones(150))
        found = explain(
            scores, cohorts.gaps(scores), terms, terms.imbalance(cohorts), *cohorts.groupings
        )
        assert found.rest.value[0] == pytest.approx(slopes[2], rel=1e-4)
        assert found.parts["size"].value[0] == pytest.approx(
            slopes[0] * cohorts.gaps(size)[0], rel=1e-4
        )


def test_missing_lists_are_counted_and_named_as_the_cause(shop):
    found = audited(shop, shop.lists.filter(pl.col("user_id") >= 50, model="ItemKNN"))
    assert found.findings.filter("primary", group="F")["no_list"].item() == 50
    assert found.data.filter(group="F", reason="no list")["users"].item() == 50
    share = found.causes.filter(group="F", cause="no list or a short one")["share"].item()
    assert share == pytest.approx(1, abs=0.2)
    assert "50 users with no list" in " ".join(repr(found).split())
    assert "method: fill" in repr(found)


def test_no_one_person_is_published(shop, tmp_path):
    gender = pl.when(pl.col("user_id") == 7).then(pl.lit("me@example.org")).otherwise("gender")
    users = shop.users.with_columns(gender=gender).filter(pl.col("gender").ne_missing("X"))
    found = audited(shop, users=users)
    page = found.write_report(tmp_path / "report.html").read_text()
    assert "example.org" not in "".join(
        [page, repr(found), *(t.write_csv() for t in found.tables.values())]
    )
    for name, table in found.tables.items():
        if "group" in table.columns:
            figures = table.filter(grouping="gender", group="(small groups)").select(
                pl.col(pl.Float64)
            )
            assert not any(column.count() for column in figures), name
    assert found.data.filter(stage="pooled", grouping="gender")["users"].item() == 1
    assert (
        "me@example.org"
        in audited(shop, users=users, settings={"small_groups": "show"}).groups["group"]
    )


def test_providers_shares_equal_counting_rows(shop):
    items = pl.DataFrame({"item_id": range(80), "provider": ["big"] * 60 + ["small"] * 20})
    row = (
        audited(shop, items=items).providers.filter(group="F", provider="small").row(0, named=True)
    )
    for name, rows in {
        "exposure": shop.lists.filter(model="ItemKNN"),
        "held_out": shop.held_out,
    }.items():
        share = (rows.filter(pl.col("user_id") < 100)["item_id"] >= 60).mean()
        assert row[f"{name}_share_low"] < row[f"{name}_share"] == pytest.approx(share)
    assert row["catalogue_share"] == 0.25


def test_a_users_own_metric_is_judged_like_any_other(shop):
    def late_items(lists, k):
        rows = lists.filter(pl.col("rank") <= k)
        return rows.group_by("user_id").agg((pl.col("item_id").cast(int) >= 40).mean())

    rows = shop.lists.filter(pl.col("user_id") < 100, model="ItemKNN")
    found = audited(shop, metrics=[late_items]).groups.filter(metric="late_items", group="F")
    assert found["mean"].item() == pytest.approx((rows["item_id"] >= 40).mean())
