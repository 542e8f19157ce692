"""The three decisions, and the ways in which a check once passed without checking."""

import polars as pl
import pytest
from invented import Shop, chance, people, text

import recaudit


@pytest.fixture(scope="module")
def shop():
    return Shop(people(6000, plan={"free": 0.2, "paid": 0.8}))


def check(shop, old, new, **options):
    return recaudit.check(
        old, new, shop.held_out, shop.users, groups="plan", live="none", **options
    )


def test_a_group_that_loses_fails_a_release_that_gains_overall(shop):
    found = check(shop, shop.lists(0.4), shop.lists(chance(0.5, 0.2, plan="free")))
    rows = found.changes.filter(metric="ndcg")
    assert (found.decision, found.passed, bool(found)) == ("failed", False, False)
    assert rows.filter(group="all")["change"].item() > 0
    assert rows.filter("fails")["group"].to_list() == ["free"]
    loss = -rows.filter("fails")["relative_change"].item()
    assert f"whose plan is free, NDCG@10 falls by {loss:.0%}" in text(found)
    assert "Measurably better off in NDCG@10: (plan: paid)." in text(found)


def test_a_pass_names_the_group_that_fares_worst(shop):
    found = check(shop, shop.lists(0.4), shop.lists(chance(0.5, 0.42, plan="free"), shared=0.7))
    assert found.decision == "passed"
    assert "The group that fares worst: for the 1," in text(found)
    old = shop.lists(0.4)
    assert check(shop, old, old, strict=True).passed


def test_a_loss_that_only_looks_too_large_is_undecided():
    shop = Shop(people(4000, plan={"free": 0.03, "paid": 0.97}), seed=2)
    found = check(shop, shop.lists(0.3), shop.lists(chance(0.33, 0.23, plan="free"), shared=0.5))
    assert found.changes.drop_nulls("holds").select("group", "holds").rows() == [
        ("free", "looks beyond")
    ]
    assert (found.decision, found.passed) == ("undecided", False)
    assert "more such users would settle it" in text(found)


def test_nine_users_who_lose_everything_do_not_pass():
    shop = Shop(people(9, plan={"free": 0.5, "paid": 0.5}))
    found = check(shop, shop.lists(1.0), shop.lists(0.0))
    assert found.decision == "undecided"
    assert "Nothing can be judged on under 10 users." in text(found)


@pytest.mark.parametrize("gate", ["diversity", "miscalibration"])
def test_a_gate_does_not_forget_users_who_lose_their_list(shop, gate):
    items = pl.DataFrame({"item_id": range(300), "categories": list("abcde") * 60})
    old, lost = (
        shop.lists(0.4),
        pl.col("user_id").is_in(shop.ids(plan="free")) & (pl.col("user_id") % 5 > 0),
    )
    found = check(shop, old, old.filter(~lost), train=shop.train, items=items, gate=[gate])
    row = found.changes.filter(metric=gate, group="free").row(0, named=True)
    assert not found.passed
    assert row["users"] == row["candidate_users"] < row["baseline_users"] / 4
