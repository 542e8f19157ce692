"""Every sentence against the tables that it comes from."""

import re

import numpy as np
import polars as pl
import pytest
import yaml
from invented import Shop, chance, people, text

import recaudit
from recaudit.errors import InputError

PLANS = {"free": 0.3, "paid": 0.7}


def percents(words):
    return [float(one.replace("−", "-")) / 100 for one in re.findall(r"([+−]?[\d.]+)%", words)]


@pytest.mark.parametrize("seed", range(12))
def test_a_random_studys_outline_agrees_with_its_tables(seed):
    rng = np.random.default_rng(seed)
    columns = {"plan": PLANS, "device": {"tv": 0.2, "web": 0.5, "app": 0.3}}
    shop = Shop(people(rng.choice([300, 1500, 5000]), seed, **columns), seed)
    lists = {
        name: shop.lists(chance(0.5, rng.choice([0.2, 0.4, 0.5, 0.6]), **whom), shared=0.7)
        for name, whom in {"b": {"plan": "free"}, "a": {"device": "tv"}}.items()
    }
    found = recaudit.audit(
        lists,
        shop.held_out,
        shop.users,
        train=shop.train,
        groups=list(columns),
        metrics=["hit"],
        live="none",
    )
    outline, rows = found._report.outline, found.findings.filter(metric="item_ndcg")
    topics = {topic.title: [*topic.entries, *topic.further] for topic in outline.topics}
    cards = [*outline.leading.entries, *outline.leading.further]
    own = found.groups.filter(model="b", metric="item_ndcg")
    assert own.select("gap", "verdict").equals(rows.select("gap", "verdict"))
    for row in rows.iter_rows(named=True):
        whose, name = (
            f"whose {row['grouping']} is {row['group']} are",
            f"({row['grouping']}: {row['group']})",
        )
        told = [
            card
            for card in cards
            if whose in card.text and "search" not in card.details["How sure"]
        ]
        assert len(told) == (row["verdict"] == "worse")
        for card in told:
            assert card.text.startswith(f"The {row['users']:,} users")
            assert card.text.endswith("served worse by b.")
            exact = [-row[f"relative_gap{end}"] for end in ("", "_high", "_low")]
            error = (exact[2] - exact[1]) / 3.92
            assert percents(card.details["How much"])[:3] == pytest.approx(
                exact, abs=max(error, 0.006)
            )
        if any(name in entry.text for entry in topics.get("Alike", [])):
            assert -0.1 <= row["relative_gap_low"] < row["relative_gap_high"] <= 0.1
            assert "worse" not in found.findings.filter(group=row["group"])["verdict"]
    assert ("served worse" in outline.headline) == bool(cards)
    pair = found.comparisons.filter(metric="ndcg", group="all").row(0, named=True)
    best = "b" if pair["difference"] > 0 else "a"
    claim = "has the highest" if pair["verdict"] == "inconclusive" else "is measurably best"
    assert topics["Between systems"][0].text.startswith(f"{best} {claim}")


@pytest.fixture(scope="module")
def shop():
    return Shop(
        people(3000, plan=PLANS, country={"DE": 0.5, "ES": 0.5}, device={"tv": 0.3, "web": 0.7})
    )


def test_findings_are_about_one_system(shop):
    lists = {"Pop": shop.lists(chance(0.5, 0.25, plan="free")), "v2": shop.lists(0.5)}

    def free_users(**options):
        found = recaudit.audit(
            lists, shop.held_out, shop.users, groups="plan", live="none", **options
        )
        return found, found.findings.filter("primary", group="free").row(0, named=True)

    first, row = free_users()
    assert (row["models"], row["verdict"]) == ("Pop", "worse")
    assert "Consider serving them from v2" in text(first)
    assert "under Pop" in first.chart().to_dict()["title"]["text"]
    assert free_users(subject="v2")[1]["verdict"] != "worse"
    assert free_users(subject="all")[1]["models"] == "Pop, v2"
    with pytest.raises(InputError, match="subject: 'v3' is not audited"):
        free_users(subject="v3")


def test_a_segment_can_lead_with_its_certainty_causes_and_next_step(shop):
    lists = shop.lists(chance(0.5, 0.1, country="ES", device="tv"))
    found = recaudit.audit(
        lists, shop.held_out, shop.users, train=shop.train, groups="plan", live="none"
    )
    outline = found._report.outline
    assert (
        outline.headline == "Users whose country is ES and device is tv are served worse by model."
    )
    assert list(outline.leading.entries[0].details) == ["How much", "Why", "How sure", "Next"]
    parts = found.causes.filter(grouping="segment")
    assert parts["part"].sum() == pytest.approx(found.segments["gap"].item())


def test_missing_lists_are_blamed_only_on_a_group_that_has_more_of_them(shop):
    free = pl.col("user_id").is_in(shop.ids(plan="free"))
    lists = shop.lists(0.5).filter(~free | (pl.col("user_id") % 3 > 0))
    found = recaudit.audit(lists, shop.held_out, shop.users, train=shop.train, groups="plan")
    (card,) = found._report.outline.leading.entries
    assert "of it comes from missing or short lists" in card.details["Why"]
    assert yaml.safe_load(card.config)["variants"]["model-fill"]["rerank"]["method"] == "fill"

    # Half of the paying users get a short list, which is a better one.
    short = (pl.col("plan") == "paid") & (pl.col("user_id") % 2 == 0)
    lists = shop.lists(pl.when(short).then(0.9).otherwise(0.3))
    lists = lists.filter(~pl.col("user_id").is_in(shop.ids(short)) | (pl.col("rank") < 5))
    found = recaudit.audit(lists, shop.held_out, shop.users, train=shop.train, groups="plan")
    (card,) = (one for one in found._report.outline.leading.entries if "free" in one.text)
    assert "comes from missing" not in card.details["Why"]
    assert "fill" not in card.config


@pytest.mark.parametrize(
    ("column", "value"),
    [("notifications", "all"), ("segment", "new"), ("width x height", "4 x 3"), ("all", "all")],
)
def test_no_name_has_a_meaning_of_its_own(column, value, tmp_path):
    table = people(600, **{column: {value: 0.3, "other": 0.7}}).with_row_index("user_id")
    table = table.with_columns(
        spend=pl.when(pl.col(column) == value).then(3).otherwise(9) + pl.col("user_id") % 3
    )
    found = recaudit.audit_outcomes(table, measures="spend", groups=column)
    assert found._report.outline.headline == f"Users whose {column} is {value} have lower spend."
    assert f"whose {column} is {value}" in found.write_report(tmp_path / "page.html").read_text()


def test_a_group_that_is_worse_off_by_any_measure_is_not_called_alike():
    rng = np.random.default_rng(0)
    table = people(8000, plan=PLANS).with_row_index("user_id")
    table = table.with_columns(
        pl.when(pl.col("user_id") >= 25).then("user_id"),
        clicks=rng.poisson(20, 8000),
        minutes=rng.gamma(9, np.where(table["plan"] == "free", 5, 10)),
    )
    told = text(recaudit.audit_outcomes(table, measures=["clicks", "minutes"], groups="plan"))
    assert "Users whose plan is free have lower minutes." in told
    assert "Any gap in clicks is under 10% for (plan: paid)." in told
    assert "Left out: 25 rows (no user id" in told


def test_finding_nothing_is_not_called_equality():
    shop = Shop(people(200, plan=PLANS))
    told = text(recaudit.audit(shop.lists(0.3), shop.held_out, shop.users, groups="plan"))
    assert "for 2 of 2 groups the data cannot tell" in told
    assert "no evidence of equal results" in told


def test_names_cannot_drive_a_terminal_or_break_a_figure():
    shop = Shop(people(600, **{"pl\x1b[2Jan": {"fr\x07ee": 0.3, "paid": 0.7}}))
    old, new = shop.lists(0.6), shop.lists(chance(0.6, 0.1, **{"pl\x1b[2Jan": "fr\x07ee"}))
    check = recaudit.check(old, new, shop.held_out, shop.users, groups="pl\x1b[2Jan", live="none")
    for printed in (repr(check), check.markdown, repr(check.audit), check.audit._repr_html_()):
        assert "fr ee" in printed
        assert not re.search("[\x07\x1b]", printed)
