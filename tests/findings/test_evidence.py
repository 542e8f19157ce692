"""A claim goes no further than its evidence: small cases, and a few seeds of benchmarks/logs.py."""

import logs
import numpy as np
import polars as pl
import pytest
from invented import Shop, chance, people, text
from rates import rates

import recaudit
from recaudit.errors import InputError

DAY, START = logs.DAY, logs.START


@pytest.fixture(scope="module")
def shop():
    return Shop(people(3000, plan={"free": 0.3, "paid": 0.7}))


def audit(shop, lists, held_out=None, **options):
    held_out = shop.held_out if held_out is None else held_out
    return recaudit.audit(lists, held_out, shop.users, groups="plan", **options)


@pytest.mark.parametrize(
    ("table", "world", "answer", "rate"),
    [
        ("exposure", "the baseline's log; 14% better", "undecided", 1),
        ("exposure", "the candidate's log; A loses 18%", "passed", 0),
        ("exposure", "a third system's log, imitated for A, who loses 18%", "passed", 0),
        ("exposure", "20 random slots; 14% better", "passed", 1),
        ("exposure", "both arms, 90/10; 14% better", "passed", 1),
        ("exposure", "both arms, 90/10; as good", "failed", 0),
        ("habit", "equal lists, on which A relies less", '"served worse"', 0),
        ("habit", "equal lists, on which A relies less; 20 random slots", "`worse`", 0),
        ("habit", "equal lists, and A likes twice as much; 20 random slots", "`worse`", 0),
        ("leavers", "30% of A have useless lists", "`equivalent`", 0),
        ("leavers", "and A gives up sooner", "`better`", 0),
        ("leavers", "equal lists", "`equivalent`", 1),
        ("stale", "no gap, A is active later; the first day's lists", "`worse`", 0),
        ("stale", "no gap, A picks more new items; the first day's lists", "`worse`", 0),
        ("stale", "A is active earlier, and loses 25%; dated lists", "`worse`", 1),
        ("accidents", "the same, and A loses 25%", "`worse`", 1),
        ("accidents", "accounts, no gap", '"served worse"', 0),
        ("release", "5% of users lose 30%", "passed", 0),
        ("release", "5% better, with 100 groups", "passed", 1),
    ],
)
def test_a_misleading_log_misleads_no_verdict(table, world, answer, rate):
    assert rates(logs.TABLES[table][world], 3)[answer] == rate


def test_a_release_check_asks_whose_lists_were_on_screen(shop):
    lists = shop.lists(0.4)
    with pytest.raises(InputError, match=r"^Whose lists were on screen[^.]*\.$"):
        recaudit.check(lists, lists, shop.held_out, shop.users, groups="plan")
    with pytest.raises(InputError, match="live: 'v9' is not audited"):
        audit(shop, lists, live="v9")


@pytest.mark.parametrize(
    ("live", "for_a_loss", "for_a_gain"),
    [
        ("none", "failed", "passed"),
        ("baseline", "undecided", "passed"),
        ("candidate", "failed", "undecided"),
        ("other", "undecided", "undecided"),
    ],
)
def test_only_a_decision_against_the_logs_favour_stands(shop, live, for_a_loss, for_a_gain):
    def decided(new, held_out=shop.held_out):
        found = recaudit.check(shop.lists(0.4), new, held_out, shop.users, groups="plan", live=live)
        assert ("would settle it" in text(found)) == (found.decision == "undecided")
        return found.decision

    worse, better = shop.lists(0.25), shop.lists(0.5)
    assert (decided(worse), decided(better)) == (for_a_loss, for_a_gain)
    # Here the users' own finds tell the same story, so both decisions stand.
    ways = shop.held_out.with_columns(via=np.resize(["lists", "search"], shop.held_out.height))
    assert (decided(worse, ways), decided(better, ways)) == ("failed", "passed")


def test_lost_lists_fail_a_release_whatever_the_log_favours(shop):
    old = shop.lists(0.4)
    new = old.filter(~pl.col("user_id").is_in(shop.ids(plan="free")) | (pl.col("user_id") % 2 > 0))
    found = recaudit.check(old, new, shop.held_out, shop.users, groups="plan", live="baseline")
    assert set(found.changes.filter("fails")["metric"]) == {"has_list"}


@pytest.mark.parametrize(
    ("live", "basis", "words"),
    [
        (None, "shaped", "later choices appear less in the lists from model"),
        ("model", "shaped", "later choices appear less in the lists from model"),
        ("none", "offline", "are served worse by model"),
    ],
)
def test_the_basis_sets_the_words(shop, live, basis, words, tmp_path):
    found = audit(shop, shop.lists(chance(0.5, 0.3, plan="free")), live=live)
    assert set(found.findings["basis"]) == {basis}
    assert words in text(found)
    page = found.write_report(tmp_path / "page.html").read_text()
    assert ("served worse" in page) == (basis == "offline")


def test_random_slots_alone_are_scored_and_the_rest_is_counted(shop):
    surfaces = np.resize(["Explore", "home", "search"], shop.held_out.height)
    log, lists = shop.held_out.with_columns(surface=surfaces), shop.lists(0.5)
    options = {"columns": {"via": "surface"}, "live": "model"}
    found = audit(shop, lists, log, values={"surface": {"random": ["explore"]}}, **options)
    alone = audit(shop, lists, log.filter(surface="Explore"))
    assert found.findings["gap"].equals(alone.findings["gap"])
    assert set(found.findings["basis"]) == {"randomised"}
    assert "which leaves out 6,000 rows" in text(found)
    with pytest.raises(InputError, match="no value of 'surface' stands for 'lists'"):
        audit(shop, lists, log, values={"surface": {"lists": ["hom"]}}, **options)
    with pytest.raises(InputError, match="stands for 'lists' or 'random'"):
        audit(shop, lists, log, **options)


def test_each_event_is_scored_against_the_last_list_before_it():
    events = [("a", "x", 5), ("a", "y", 12), ("a", "z", 12), ("a", "w", 25), ("b", "x", 1)]
    events += [("b", "y", 10)]
    lists = [("a", 10, ["y", "p", "x"]), ("a", 0, ["p", "x", "z"]), ("a", 20, []), ("a", 30, ["w"])]
    lists += [("b", 10, ["y", "x", "p"])]
    found = recaudit.audit(
        pl.DataFrame(lists, ["user_id", "made_at", "item_id"], orient="row"),
        pl.DataFrame(events, ["user_id", "item_id", "at"], orient="row"),
        pl.DataFrame({"user_id": ["a", "b"], "plan": ["a", "b"]}),
        groups="plan",
        columns={"time": "at"},
        settings={"small_groups": "show"},
    )
    means = {(row[0], row[1]): row[2] for row in found.groups["metric", "group", "mean"].rows()}
    assert means["item_ndcg", "A"] == pytest.approx((1 / np.log2(3) + 1 + 0 + 0) / 4)
    assert means["recall", "A"] == pytest.approx((1 + 2 * 0.5 + 0) / 4)
    assert (means["has_list", "A"], means["has_list", "B"], means["hit", "B"]) == (0.75, 0.5, 0.5)
    assert "2 rows came while the user had no list" in text(found)


@pytest.mark.parametrize(
    ("made", "message"),
    [(START + DAY, "every list was made after"), (3, "one holds dates and the other plain")],
)
def test_lists_whose_times_cannot_be_right_are_refused(shop, made, message):
    with pytest.raises(InputError, match=message):
        audit(
            shop,
            shop.lists(0.4).with_columns(at=made),
            shop.held_out.with_columns(at=START),
            columns={"time": "at"},
        )


def test_one_list_must_hold_in_its_first_days_and_its_age_is_told(shop):
    lists, rng = shop.lists(chance(0.5, 0.25, plan="free")), np.random.default_rng(0)
    day = pl.Series(rng.integers(30, size=shop.held_out.height))

    def told(day):
        log = shop.held_out.with_columns(at=START + day * DAY)
        found = audit(shop, lists, log, columns={"time": "at"}, live="none")
        return found.findings.filter("primary", group="free").row(0, named=True), text(found)

    row, words = told(day)
    assert (row["verdict"], row["withheld"]) == ("worse", None)
    assert "days old for half of the later choices, and 29 days for the last" in words
    row, words = told(day + pl.col("user_id").is_in(shop.ids(plan="free")) * 5)
    assert (row["verdict"], row["withheld"]) == ("inconclusive", "stale lists")
    assert "but not measurably in the first 4 days" in words


def test_items_with_no_earlier_row_are_not_new_to_lists_that_hold_them(shop):
    train = shop.train.with_columns(pl.col("item_id") + 1000)
    found = audit(shop, shop.lists(chance(0.5, 0.3, plan="free")), train=train, live="none")
    assert found.findings.filter("primary", group="free")["verdict"].item() == "worse"


def test_the_item_that_makes_a_gap_is_named(shop):
    fans = shop.users.filter(plan="free").select(pl.col("user_id").cast(pl.Int64), item_id=999)
    log = pl.concat([shop.held_out, fans], how="vertical_relaxed")
    found = audit(shop, shop.lists(0.5), log, live="none")
    row = found.findings.filter(metric="item_ndcg", group="free").row(0, named=True)
    assert (row["verdict"], row["withheld"], row["item"]) == ("inconclusive", "one item", "999")
    assert "but without the item '999' that could be chance" in text(found)
    assert found.segments.is_empty()

    old = pl.concat([shop.lists(0.5), fans.with_columns(rank=-1)], how="vertical_relaxed")
    check = recaudit.check(old, shop.lists(0.5), log, shop.users, groups="plan", live="none")
    assert check.decision == "undecided"
    assert "without the item '999'" in text(check)


@pytest.mark.parametrize("with_history", [True, False])
def test_return_rates_are_findings_that_can_withhold_a_verdict(with_history):
    shop = Shop(people(12_000, plan={"free": 0.3, "paid": 0.7}))
    left = pl.col("user_id").is_in(shop.ids(plan="free")) & (pl.col("user_id") % 2 == 0)
    train = shop.train if with_history else None
    found = audit(shop, shop.lists(0.5), shop.held_out.filter(~left), train=train, live="none")
    rows = {row["metric"]: row for row in found.findings.filter(group="free").to_dicts()}
    rate = rows["return_rate"]
    assert (rate["basis"], rate["verdict"], rate["others_mean"]) == ("observed", "worse", 1)
    assert rate["mean"] == pytest.approx(0.5, abs=0.02)
    assert (rows["ndcg"]["verdict"], rows["ndcg"]["withheld"]) == ("inconclusive", "users who left")
    assert "made a later choice and could be scored, against 100%" in text(found)


def test_missing_and_short_lists_are_outcomes_of_their_own():
    shop = Shop(people(900, plan={"free": 0.08, "paid": 0.92}))
    free = pl.col("user_id").is_in(shop.ids(plan="free"))
    lists = shop.lists(0.05).filter(~free | ((pl.col("user_id") % 3 == 0) & (pl.col("rank") < 6)))
    found = audit(shop, lists)
    worse = found.findings.filter(group="free", verdict="worse")
    assert {"has_list", "full_list"} <= set(worse["metric"])
    assert "Users whose plan is free are served worse by model" in text(found)
    assert "of them get a list, against 100% of other users" in text(found)


def test_depth_finds_a_gap_below_the_top_and_shallow_lists_are_left_out_of_it(shop):
    def under(padding, lists):
        filler = shop.users.select(pl.col("user_id").cast(pl.Int64)).join(
            pl.DataFrame({"item_id": range(1000, 1000 + padding), "rank": range(-padding, 0)}),
            how="cross",
        )
        return pl.concat([filler, lists])

    lists = {"deep": under(20, shop.lists(chance(0.5, 0.3, plan="free"))), "top": shop.lists(0.5)}
    found = audit(shop, lists, live="none")
    assert found.findings.filter(verdict="worse")["metric"].to_list() == ["deep_ndcg"]
    assert "on Item NDCG@30" in text(found)
    assert found.overall.filter(metric="deep_ndcg", model="top")["mean"].item() is None


def test_a_cluster_is_one_value_for_each_user_and_must_exist(shop):
    with pytest.raises(InputError, match="no column 'home' gives each user's cluster"):
        audit(shop, shop.lists(0.4), cluster="home")
    twice = pl.concat([shop.users.with_columns(home=home) for home in (1, 2)])
    with pytest.raises(InputError, match="conflicting values of 'home'"):
        recaudit.audit(shop.lists(0.4), shop.held_out, twice, groups="plan", cluster="home")


def test_copies_of_a_user_in_one_cluster_add_no_certainty(shop):
    def copied(frame):
        copies = frame.with_columns(home="user_id").join(pl.DataFrame({"n": range(4)}), how="cross")
        return copies.with_columns(user_id=pl.col("user_id") * 4 + pl.col("n")).drop("n")

    def widths(*frames, **options):
        found = recaudit.check(*frames, groups="plan", live="none", **options)
        gaps, changes = (one.filter(metric="ndcg") for one in (found.audit.findings, found.changes))
        return [
            *gaps["gap_high"] - gaps["gap_low"],
            *changes["change_high"] - changes["change_low"],
        ]

    frames = shop.lists(0.4), shop.lists(0.45, shared=0.5), shop.held_out, shop.users
    assert widths(*map(copied, frames), cluster="home") == pytest.approx(widths(*frames), rel=0.05)
