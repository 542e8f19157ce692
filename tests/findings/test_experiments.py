"""Experiments and impression logs, against SciPy and cases worked out by hand."""

import re

import experiments
import numpy as np
import polars as pl
import pytest
from invented import text
from polars.testing import assert_frame_equal
from rates import rates
from scipy import stats

import recaudit
from recaudit.datasets.outcome_rows import OutcomeRows
from recaudit.datasets.outcomes import Log, totals_of
from recaudit.datasets.settings import OutcomeFile
from recaudit.errors import InputError

RELEASE, ARM = experiments.RELEASE, {"arm": "arm"}


@pytest.fixture(scope="module")
def trial():
    rng = np.random.default_rng(0)
    table, earlier = experiments.people(rng, 8000), rng.normal(50, 10, 8000)
    hurt = ((table["group"] == "A") & (table["arm"] == "test")).to_numpy()
    visits = 1 + rng.poisson(4, 8000)
    return table.with_columns(
        earlier=earlier,
        minutes=(earlier + rng.normal(0, 5, 8000)) * (1 - 0.15 * hurt),
        visits=visits,
        errors=rng.binomial(visits, 0.2),
    ).drop("device", "country")


def audit(table, **options):
    options = {
        "measures": "minutes",
        "groups": "group",
        "release": RELEASE,
        "columns": ARM,
    } | options
    return recaudit.audit_outcomes(table, **options)


def row_of(found, **equal):
    return found.changes.filter(**equal).row(0, named=True)


def arms(table, column):
    return [table.filter(arm=arm)[column].to_numpy() for arm in ("test", "control")]


@pytest.mark.parametrize(
    ("table", "world", "answer", "rate"),
    [
        ("experiments", "all gain 5%", "passed", 1),
        ("experiments", "a ninth, whom no group names, lose 30%", "failed", 1),
        ("experiments", "the same, but A gains nothing", "a smaller lift", 1),
        ("experiments", "the test loses 10% of its users", "undecided", 1),
        ("experiments", "it loses 20% of A", "a mismatch", 1),
        ("sessions", "one chance of a click", "A has a verdict", 0),
        ("sessions", "A's is 10% lower", "A has a verdict", 1),
        ("surfaces", "A is on the feed twice as much", "some remains", 0),
        ("surfaces", "both", "some remains", 1),
        ("Pareto spend", "A spends 25% less", "spend_capped", 1),
    ],
)
def test_an_invented_world_gets_its_answer(table, world, answer, rate):
    assert rates(experiments.TABLES[table][world], 3)[answer] == rate


def test_each_group_is_set_against_its_own_control(trial):
    found = audit(trial)
    row = row_of(found, group="A")
    welch = stats.ttest_ind(*arms(trial.filter(group="A"), "minutes"), equal_var=False)
    low, high = welch.confidence_interval()
    assert row["change"] == pytest.approx((low + high) / 2)
    assert row["change_high"] - row["change_low"] == pytest.approx(high - low, rel=0.1)
    assert (found.decision, found.passed, row["basis"]) == ("failed", False, "randomised")
    assert f"For the {trial.filter(group='A').height:,} users whose group is A" in text(found)
    assert "defined after the test began" in found.markdown
    assert "served worse" not in text(found)


def test_earlier_values_narrow_the_interval_as_a_regression_does(trial):
    row, own = (
        row_of(audit(trial, before={"minutes": "earlier"}), group="B"),
        trial.filter(group="B"),
    )
    design = np.column_stack([own["arm"] == "test", own["earlier"], np.ones(own.height)])
    slopes, (squares,), *_ = np.linalg.lstsq(design, own["minutes"].to_numpy())
    error = np.sqrt(squares / own.height * np.linalg.inv(design.T @ design)[0, 0])
    assert row["change"] == pytest.approx(slopes[0], abs=0.02 * error)
    assert row["change_high"] - row["change_low"] == pytest.approx(3.92 * error, rel=0.1)

    new = trial.with_columns(pl.when(pl.col("user_id") % 4 > 0).then("earlier"))
    found = audit(new, before={"minutes": "earlier"}, groups=["group", "history"])
    assert row_of(found, group="all")["users"] == 8000
    assert row_of(found, group="new")["users"] == 2000


def test_several_measures_gate_each_in_its_own_direction(trial):
    worse = trial.with_columns(
        minutes="earlier", errors=pl.col("errors") + (pl.col("arm") == "test")
    )
    options = {"ratios": {"rate": ["errors", "visits"]}, "lower_is_better": "rate"}
    lenient = audit(worse, **options)
    assert lenient.passed
    assert "Worse on measures that do not decide: for all 8,000 users, rate rises" in text(lenient)
    strict = audit(worse, release=RELEASE | {"metrics": ["minutes", "rate"]}, **options)
    assert set(strict.changes.filter("fails")["metric"]) == {"rate"}
    sums = (sum(arms(worse, name)[0]) for name in ("errors", "visits"))
    assert row_of(strict, metric="rate", group="all")["candidate_mean"] == pytest.approx(
        next(sums) / next(sums)
    )


def test_several_candidates_share_a_control(trial):
    third = trial.filter(arm="control").with_columns(pl.col("user_id") + 10_000, arm=pl.lit("2"))
    found = audit(pl.concat([trial, third]), release=RELEASE | {"candidate": [2, "test"]})
    assert "2 against control on data (passed)" in text(found)
    assert "test against control on data (failed)" in text(found)
    assert found.decision == "failed"


def test_a_mismatch_of_the_arms_blocks_a_pass(trial):
    same = trial.with_columns(minutes="earlier")
    assert audit(same, shares={"control": 1, "test": 1}).passed
    found = audit(same, shares={"control": 0.45, "test": 0.55})
    counts = [len(one) for one in arms(same, "minutes")]
    expected = stats.binomtest(counts[0], 8000, 0.55).pvalue
    assert np.log(row_of(found, group="all")["p_sample_ratio"]) == pytest.approx(
        np.log(expected), rel=0.02
    )
    assert found.decision == "undecided"
    assert "does not fit the planned split of 45/55" in text(found)


def test_users_in_two_arms_or_none_are_counted_and_left_out(trial):
    again = trial.filter(arm="control").head(40).with_columns(arm=pl.lit("test"))
    armless = trial.head(25).with_columns(pl.col("user_id") + 10_000, arm=None)
    found = audit(pl.concat([trial, again, armless], how="vertical_relaxed"))
    rest = audit(trial.join(again, "user_id", "anti"))
    assert_frame_equal(found.changes, rest.changes)
    assert "Left out for being in two arms: 40 users." in found.markdown
    assert "25 rows (no arm)" in text(found)


def test_users_whom_only_one_of_the_two_files_has_are_counted_beside_the_decision(trial):
    outcomes, users = (
        trial.select("user_id", "minutes")[30:],
        trial.select("user_id", "arm", "group"),
    )
    found = recaudit.audit_outcomes(
        outcomes, users[:-50], measures="minutes", groups="group", release=RELEASE, columns=ARM
    )
    assert "Left out for having no known arm: 50 users." in found.markdown
    assert "in the user file but not in the outcomes: 30 users." in found.markdown
    assert "too few users to judge" not in found.markdown  # nobody is in the group `unknown`


def test_users_of_a_misspelt_arm_are_counted_beside_the_decision(trial):
    misspelt = pl.when(pl.int_range(pl.len()) < 20).then(pl.lit("test.")).otherwise("arm")
    found = audit(trial.with_columns(arm=misspelt))
    assert "an arm that `release` does not name: 20 users." in text(found)


def test_a_column_that_the_test_moved_makes_no_harmed_segment(trial):
    moved = trial.with_columns(minutes="earlier").with_columns(
        engaged=pl.col("minutes") + 8 * (pl.col("arm") == "test") > 55
    )
    found = audit(moved.drop("earlier"))
    assert found.passed
    assert "'engaged' differs between the arms" in text(found)
    assert audit(moved, groups="engaged").decision == "undecided"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "activity"}, "'activity' must come from before"),
        ({"groups": [["arm", "group"]]}, "take 'arm' out"),
        ({"columns": {}}, "Name the column of each user's `arm`"),
        ({"release": RELEASE | {"candidate": "tset"}}, "no user's 'arm' is 'tset'.*control, test"),
        ({"before": {"minutes": "erlier"}}, "no column 'erlier' gives each user's earlier value"),
        ({"shares": {"control": 1}}, "shares: give one for both"),
        ({"columns": ARM | {"user": "customer"}}, "no column 'customer'"),
    ],
)
def test_a_mistake_in_an_experiment_is_named(trial, options, message):
    with pytest.raises(InputError, match=message):
        audit(trial, **options)


def test_a_table_needs_no_id_and_no_attributes(trial):
    found = audit(trial.select("arm", "minutes"), groups=None)
    assert found.changes["change"].item() == pytest.approx(
        row_of(audit(trial), group="all")["change"]
    )
    assert "each row counts as one user" in text(found)
    with pytest.raises(InputError, match="but 'customer' repeats"):
        audit(pl.concat([trial, trial]).rename({"user_id": "customer"}))
    with pytest.raises(InputError, match="has a second row"):
        audit(pl.concat([trial, trial]))


def test_the_search_reads_the_tables_own_columns_even_if_mostly_zero():
    rng = np.random.default_rng(0)
    balance = rng.choice([0, -1, 1], 9000, p=[0.88, 0.005, 0.115]) * rng.gamma(2, 40, 9000)
    table = pl.DataFrame(
        {"balance": balance, "gender": rng.choice(["F", "M"], 9000)}
        | {"profit": rng.normal(-3 - 2 * (balance > 0))}
    )
    found = recaudit.audit_outcomes(table, measures="profit")
    assert found.segments["users"].to_list() == [(balance > 0).sum()]
    assert found.disparity.filter(measure="ratio")["value"].item() is None


@pytest.fixture(scope="module")
def slates():
    rng = np.random.default_rng(1)
    owners = np.arange(600).repeat(rng.integers(1, 8, 600))
    free = owners % 3 == 0
    shown = (rng.random((len(owners), 40)) + free[:, None] * (np.arange(40) >= 10)).argsort()[:, :5]
    flags = rng.random(shown.shape) < 0.2
    return pl.DataFrame(
        {
            "user_id": owners,
            "at": 1_780_000_000 + rng.integers(10**6, size=len(owners)),
            "plan": np.where(free, "free", "paid"),
            "item_id": shown.tolist(),
            "flags": flags.tolist(),
            "clicked": [row[mask].tolist() for row, mask in zip(shown, flags, strict=True)],
        }
    )


def test_slates_and_single_impressions_give_the_same_ratio_of_sums(slates):
    items = pl.DataFrame({"item_id": range(40), "provider": ["big"] * 10 + ["small"] * 30})
    items = items.with_columns(categories=pl.col("item_id") // 10)
    options = {"groups": "plan", "columns": {"time": "at"}, "items": items}
    rows = slates.drop("clicked").explode("item_id", "flags", empty_as_null=True)
    single, *others = (
        recaudit.audit_outcomes(table, measures=name, **options)
        for table, name in [(rows, "flags"), (slates, "flags"), (slates, "clicked")]
    )
    for found in others:
        assert_frame_equal(*(one.findings.select("gap", "gap_low") for one in (single, found)))
        assert_frame_equal(single.providers, found.providers)
    free = single.findings.filter(group="free")
    means, own = dict(free.select("metric", "mean").rows()), rows.filter(plan="free")
    assert (means["flags"], means["diversity"]) == pytest.approx((own["flags"].mean(), 0))
    assert free["verdict"].to_list()[1:] == ["worse", "worse"]
    assert single.providers.filter(group="free", provider="big")["exposure_share"].item() == 1
    assert single.popularity.filter(group="free")["coverage"].item() == 0.25
    with pytest.raises(InputError, match="neither some of the row's items, nor a number for each"):
        recaudit.audit_outcomes(slates.with_columns(clicked=[77]), measures="clicked", **options)


@pytest.mark.parametrize(
    "clicked",
    [
        ([[2], [], [1], None], [None] * 4),
        ([2, None, 1, None], [None] * 4),
        ([[0, 0, 1], [0, 0, 0], [0, 1, 0], [0, 0, 0]], [[0, 0, 0]] * 4),
    ],
    ids=["ids", "one id", "flags that could be ids"],
)
def test_slates_with_no_click_count_though_a_whole_part_has_none(clicked, tmp_path):
    for part, values in enumerate(reversed(clicked)):
        rows = {"user_id": range(4), "at": part, "shown": [[0, 1, 2]] * 4, "clicked": values}
        pl.DataFrame(rows).write_parquet(tmp_path / f"{part}.parquet")
    table = OutcomeFile(path=tmp_path, time="at", item="shown", measures=("clicked",))
    totals = totals_of(Log.of(OutcomeRows(table, []), as_names=False))
    assert (totals.tops[0].tolist(), totals.bottoms[0].tolist()) == ([1, 0, 1, 0], [6] * 4)


def test_a_users_first_value_counts_in_any_order_and_any_number_of_parts(slates):
    later = (pl.col("at") > pl.col("at").min().over("user_id")) & (pl.col("user_id") < 300)
    upgraded = slates.with_columns(plan=pl.when(later).then(pl.lit("paid")).otherwise("plan"))
    options = {
        "measures": "clicked",
        "groups": "plan",
        "columns": {"time": "at", "item": "item_id"},
    }
    found = recaudit.audit_outcomes(upgraded.sample(fraction=1, shuffle=True, seed=0), **options)
    assert_frame_equal(found.findings, recaudit.audit_outcomes(slates, **options).findings)
    assert "several values of 'plan', of which their first counts" in text(found)


def test_a_gap_that_only_the_mix_of_surfaces_makes_is_put_down_to_it():
    # Everyone clicks 1 in 10 on the feed, and 5 in 10 in search.
    rows = [
        (user, "AB"[user % 2], surface, at < clicks, at)
        for user in range(400)
        for surface, clicks in [("feed", 1)] * (3 - 2 * (user % 2)) + [("search", 5)]
        for at in range(10)
    ]
    log = pl.DataFrame(rows, ["user_id", "group", "surface", "click", "at"], orient="row")
    options = {"measures": "click", "groups": "group", "columns": {"time": "at"}}
    found = recaudit.audit_outcomes(log, context="surface", **options)
    parts = dict(found.causes.filter(group="A").select("cause", "part").rows())
    assert parts == pytest.approx({"surface": 0.2 - 0.3, "unexplained": 0})
    assert "About all of it comes from the mix of surface in their rows; no gap is" in text(found)


def test_a_result_is_false_unless_its_release_passed(trial):
    assert not audit(trial)
    assert audit(trial.with_columns(minutes="earlier"))
    assert audit(trial, release=None)


def test_a_loss_on_another_measure_names_the_group_that_bears_it(trial):
    found = audit(trial, measures=["earlier", "minutes"])
    assert re.search(r"do not decide: for all .*; for the \S+ users whose group is A", text(found))


def test_an_uneven_split_that_nobody_stated_is_called_a_guess(trial):
    uneven = trial.filter((pl.col("arm") == "control") | (pl.col("user_id") % 3 > 0))
    assert "fits a split of 60/40. That split is a guess" in text(audit(uneven))
    assert "guess" not in text(audit(trial))


def test_a_rare_events_relative_interval_is_fiellers(trial):
    chance = np.where(trial["arm"] == "test", 0.04, 0.02)
    rare = trial.with_columns(minutes=np.random.default_rng(0).random(8000) < chance)
    row, (new, old) = row_of(audit(rare), group="all"), arms(rare, "minutes")
    new, old = sorted([new, old], key=np.mean, reverse=True)
    (a, va), (b, vb) = ((one.mean(), 1.96**2 * one.var() / len(one)) for one in (new, old))
    low, high = np.sort(np.roots([b * b - vb, -2 * a * b, a * a - va])) - 1
    assert row["relative_change_low"] == pytest.approx(low, abs=0.07)
    assert row["relative_change_high"] == pytest.approx(high, abs=0.12)
