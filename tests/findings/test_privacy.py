"""Trying to read one person from what is meant to be shared."""

import json
import re
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from invented import Shop, chance, people, text

import recaudit
from recaudit.findings.publishing import Policy
from recaudit.render import latex, views


def shared(result, tmp_path):
    """The page's own data and `findings.json`."""
    page = result.write_report(tmp_path / "page.html").read_text()
    (payload,) = json.loads(re.search(r'id="study"[^>]*>(.*?)</script>', page, re.S)[1])
    return page, payload, json.loads(result.write_findings(tmp_path / "f.json").read_text())


def means(result, metric="spend"):
    """As published: each group's, and everyone's."""
    report = result._report
    found = dict(report["findings"].filter(metric=metric).select("group", "mean").rows())
    return found | {"all": report["overall"].filter(metric=metric)["mean"].item()}


def attempts(world, subtract, seeds=range(12)):
    """How far each subtraction is from the one person's value, in deviations of all values."""
    errors = []
    for seed in seeds:
        spend = np.random.default_rng(seed).gamma(4, 25, 200)
        table, groups = world(pl.DataFrame({"spend": spend}).with_row_index("user_id"))
        found = recaudit.audit_outcomes(table, measures="spend", groups=groups)
        exact = dict(found.findings.filter(metric="spend").select("group", "mean").rows()) | {
            "all": found.overall.filter(metric="spend")["mean"].item()
        }
        assert subtract(exact) == pytest.approx(table["spend"][0])
        errors.append(abs(subtract(means(found)) - table["spend"][0]) / spend.std())
    return np.array(errors)


def label(**ends):
    """Each value up to its last user."""
    column = pl.lit(None, pl.String)
    for value, end in reversed(ends.items()):
        column = pl.when(pl.col("user_id") < end).then(pl.lit(value)).otherwise(column)
    return column


def test_two_groupings_that_differ_by_one_user():
    def world(table):
        columns = {
            "country": label(FR=1, DE=41, UK=200).replace("FR", "UK"),
            "language": label(de=41, en=200),
        }
        return table.with_columns(**columns), list(columns)

    errors = attempts(world, lambda mean: 41 * mean["de"] - 40 * mean["DE"])
    assert np.median(errors) > 0.5  # no better than guessing the mean


def test_a_group_in_which_one_user_has_a_value():
    def world(table):
        spend = pl.when(~pl.col("user_id").is_between(1, 11)).then("spend")
        return table.with_columns(spend, plan=label(staff=12, free=100, paid=200)), "plan"

    errors = attempts(
        world, lambda mean: 189 * mean["all"] - 88 * mean["free"] - 100 * mean["paid"]
    )
    assert np.median(errors) > 0.5
    table, _ = world(pl.DataFrame({"spend": np.arange(200.0)}).with_row_index("user_id"))
    found = recaudit.audit_outcomes(table, measures="spend", groups="plan")
    assert found.disparity.filter(measure="worst").select(
        "value", "groups", "value_all_groups"
    ).row(0) == (pytest.approx(55.5), 2, None)


def test_a_lone_big_spender():
    def world(table):
        spend = pl.when(pl.col("user_id") == 0).then(pl.col("spend") * 500).otherwise("spend")
        return table.with_columns(spend, plan=label(vip=1, free=100, paid=200)), "plan"

    errors = attempts(
        world, lambda mean: 200 * mean["all"] - 99 * mean["free"] - 100 * mean["paid"]
    )
    assert errors.min() > 100


@pytest.fixture(scope="module")
def with_one_withheld():
    users = people(600, plan={"free": 0.15, "paid": 0.85})
    shop = Shop(users.with_columns(users["plan"].clone().scatter(0, "me@example.org")))
    lists = shop.lists(chance(0.5, 0.1, plan="free")).filter(pl.col("user_id") > 0)
    held_out = pl.concat([shop.held_out, pl.DataFrame({"user_id": [0], "item_id": [999]})])
    items = pl.DataFrame(
        {"item_id": [*range(300), 999], "categories": ["a", "b"] * 150 + ["embarrassing"]}
    )

    def audit(**options):
        return recaudit.audit(
            lists, held_out, shop.users, train=shop.train, items=items, groups="plan", **options
        )

    return audit(settings={"research": True}), audit(settings={"small_groups": "show"})


def test_a_pool_of_one_has_no_counts_and_no_category_of_its_own(with_one_withheld, tmp_path):
    found, shown = with_one_withheld
    page, payload, record = shared(found, tmp_path)
    typeset = b"".join(content for _, content in latex.tables(found._report)).decode()
    page = page.partition('<script type="module">')[0]
    for printed in (page, json.dumps(record), text(found), typeset):
        assert not re.search(
            r"example\.org|embarrassing|\b1 user\b|no list \(|\(1\)|n = 1\b", printed
        )
    assert "embarrassing" in json.dumps(shared(shown, tmp_path)[1])
    for view in payload["views"]:
        assert all(
            count is None or count % 10 == 0
            for count in view.get("users", {"values": []})["values"]
        )


def test_one_withheld_user_does_not_change_what_is_said_of_others(with_one_withheld):
    found, shown = (
        one._report.outline.leading.entries[0].details["How much"] for one in with_one_withheld
    )
    rounded, exact = (
        [int(one) for one in re.findall(r"(\d+)%", words)[:3]] for words in (found, shown)
    )
    assert rounded == pytest.approx(exact, abs=5)


def test_no_digit_is_finer_than_the_standard_error_supports(tmp_path):
    shop = Shop(people(2000, plan={"free": 0.3, "paid": 0.7}))
    found = recaudit.audit(shop.lists(0.4), shop.held_out, shop.users, groups="plan")
    for finding in shared(found, tmp_path)[2]["findings"]:
        exact = found.findings.filter(metric=finding["metric"], group=finding["group"]["values"][0])
        error = (exact["mean_high"] - exact["mean_low"]).item() / 3.92
        value = finding["mean"]["value"]
        assert value == round(value, -int(np.floor(np.log10(error))))
        assert value == pytest.approx(exact["mean"].item(), abs=error)


def test_a_rounded_figure_loses_only_the_zeros_at_its_end():
    report = SimpleNamespace(is_rounded=True)
    cells = [views.cell(report, value, "+.3f") for value in (-0.106, 0.1, 10.0, 0.005)]
    assert cells == ["−0.106", "+0.1", "+10", "+0.005"]


def test_a_column_with_no_type_cannot_be_published():
    with pytest.raises(TypeError, match="'spend' needs a type"):
        Policy(10, True, {}).with_steps(pl.DataFrame({"users": [20], "spend": [1.5]}), {})
