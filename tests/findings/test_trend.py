"""Periods: the alerts, and the store that outlives the logs."""

from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import weeks
from experiments import people
from invented import text
from polars.testing import assert_frame_equal
from rates import rates
from weeks import MONDAY, WEEK, for_a, monitored, weekly_rows

import recaudit
from recaudit.analyses.monitoring import monitored_outcomes
from recaudit.api import analyse
from recaudit.datasets.periods import Calendar, Extent
from recaudit.datasets.settings import OutcomeFile, UserFile
from recaudit.errors import InputError
from recaudit.evidence.history import look_share
from recaudit.evidence.outcomes import OutcomeSources
from recaudit.evidence.setup import Setup
from recaudit.evidence.shelf import FolderShelf
from recaudit.groups.membership import UserSources
from recaudit.groups.settings import GroupSettings
from recaudit.notebook.results import Audit
from recaudit.statistics.settings import AuditSettings
from recaudit.terminal.erasing import erase

USERS = people(np.random.default_rng(0), 4000).drop("arm", "age", "country")


def log_of(count, factors=1.0, **options):
    return weekly_rows(np.random.default_rng(1), USERS, factors, count, **options)


def audit(log, **options):
    options = {"groups": "group", "period": "week", "columns": {"time": "at"}} | options
    return recaudit.audit_outcomes(log, USERS, ratios={"rate": ["clicks", "shown"]}, **options)


def alerts_of(found):
    week = (pl.col("period").dt.epoch("s") - MONDAY) // WEEK
    return found.trend.drop_nulls("alert").select("group", week, "alert").rows()


def test_a_gap_raises_one_alert_as_it_opens_widens_and_closes():
    factors = weeks.SEASON * for_a(0.7, 2, 8) * for_a(0.5, 5, 8)
    found = audit(log := log_of(10, factors))
    assert alerts_of(found) == [("A", 2, "new"), ("A", 5, "worse"), ("A", 8, "resolved")]
    assert found.digest == "- data, the week of 2026-11-09: nothing changed.\n"
    week = log.filter(at=MONDAY + 5 * WEEK).join(USERS, "user_id").group_by("group")
    means = dict(week.agg(pl.col("clicks").sum() / pl.col("shown").sum()).rows())
    row = found.trend.filter(alert="worse").row(0, named=True)
    assert row["gap"] == pytest.approx(means["A"] - means["B"])
    alone = audit(log.filter(at=MONDAY + 5 * WEEK), period=None).findings.filter(group="A")
    assert row["gap_high"] - row["gap_low"] == pytest.approx(
        alone["gap_high"].item() - alone["gap_low"].item(), rel=0.15
    )
    assert (
        "Worse: for users whose group is A"
        in audit(log.filter(pl.col("at") <= MONDAY + 5 * WEEK)).digest
    )


def test_the_same_users_each_week_are_no_more_evidence():
    first = log_of(1, for_a(0.93))
    again = pl.concat(first.with_columns(pl.col("at") + week * WEEK) for week in range(12))
    assert alerts_of(audit(again)) == []


def test_the_shares_of_all_looks_add_up_to_the_error_rate():
    assert sum(map(look_share, range(1, 27))) == pytest.approx(0.5)
    assert sum(map(look_share, range(1, 10**5))) < 1


def test_pooling_finds_a_lasting_gap_and_tells_an_odd_week_as_that():
    lasting = audit(log_of(10, for_a(0.87)))
    assert lasting.findings.filter(group="A")["verdict"].item() == "worse"
    odd = audit(log_of(5, for_a(0.1, 2, 3)))
    assert odd.findings.filter(group="A")["withheld"].item() == "one period"
    assert "that is down to the week of 2026-09-21" in text(odd)
    assert odd.segments.is_empty()
    busy = pl.when(pl.col("week") % 2 == 0, group="A").then(40).otherwise(10)
    seasonal = audit(log_of(4, 0.5 + pl.col("week") % 2, activity=busy))
    assert seasonal.findings.filter(group="A")["withheld"].item() == "seasons"
    assert alerts_of(seasonal) == []


def test_a_segment_is_followed_once_found():
    on_tv = pl.when(pl.col("week").is_between(1, 2), device="tv").then(0.4).otherwise(1)
    found = audit(log_of(5, on_tv))
    assert alerts_of(found) == [("device tv", 1, "new"), ("device tv", 3, "resolved")]
    assert found.trend.filter(grouping="segment").height == 4


def test_an_unfinished_period_raises_no_alert():
    log = log_of(4, for_a(0.3, 3)).with_columns(pl.col("at") + pl.col("user_id") % 7 * 86_400)
    assert alerts_of(audit(log)) == [("A", 3, "new")]
    found = audit(log.filter(pl.col("at") < MONDAY + 3.5 * WEEK))
    assert alerts_of(found) == []
    assert "Unfinished, so not judged yet: the week of 2026-09-28." in found.digest


def test_periods_follow_the_zone_and_the_calendar():
    moment = np.array([1_790_809_200.0, np.nan])  # 23:00 UTC on Wednesday 30 September 2026
    assert Calendar("month").starts(moment).to_list() == [date(2026, 9, 1), None]
    assert Calendar("month", "Asia/Kathmandu").starts(moment)[0] == date(2026, 10, 1)
    assert Calendar("week").starts(moment)[0] == date(2026, 9, 28)
    first, end = Calendar("month").bounds(date(2026, 2, 1))
    assert end - first == 28 * 86_400
    assert not Calendar("month").is_finished([(date(2026, 2, 1), Extent(9, first, end - 10**6))])
    with pytest.raises(InputError, match="`period` needs dates"):
        audit(log_of(2).with_columns(at=3))


def test_a_digest_has_five_lines_at_most():
    shops = USERS.with_columns(shop=pl.col("user_id") % 16)
    log = weekly_rows(
        np.random.default_rng(0), shops, pl.when(pl.col("shop") < 7).then(0.1).otherwise(2), 1
    )
    options = {"groups": "shop", "period": "week", "columns": {"time": "at"}}
    lines = recaudit.audit_outcomes(log, shops, measures="clicks", **options).digest.splitlines()
    assert (len(lines), lines[-1]) == (5, "- And 3 more changes, in the report.")


def test_a_running_experiment_needs_more_evidence_at_each_look():
    table = people(np.random.default_rng(0), 20_000)
    log = weekly_rows(np.random.default_rng(2), table, 1.0, 1)
    options = {"columns": {"time": "at", "arm": "arm"}, "release": weeks.RELEASE}
    once = recaudit.audit_outcomes(
        log, table, ratios={"rate": ["clicks", "shown"]}, groups="group", **options
    )
    assert (once.decision, monitored(log, table, **options).decision) == ("passed", "undecided")
    assert rates(partial(weeks.running, for_a=0.7, days=2), 1) == {
        "ever fails": 1,
        "ever passes": 0,
    }


def test_dated_lists_are_followed_in_item_ndcg():
    rng, owners = np.random.default_rng(0), np.arange(4000).repeat(4)
    week = np.tile(np.arange(4), 4000)
    events = pl.DataFrame(
        {"user_id": owners, "item_id": week + owners % 50 * 4, "at": MONDAY + week * WEEK}
    )
    hurt = (USERS["group"] == "A").to_numpy()[owners] & (week == 3)
    found = pl.Series(rng.random(len(owners)) < np.where(hurt, 0.25, 0.5))
    lists = events.with_columns(item_id=pl.when(found).then("item_id").otherwise(999), rank=1)
    options = {"groups": "group", "period": "week", "columns": {"time": "at"}}
    result = recaudit.audit(lists, events, USERS, **options)
    assert alerts_of(result) == [("A", 3, "new")]
    assert result.findings.filter("primary", group="A")["withheld"].item() == "one period"
    with pytest.raises(InputError, match="'model' has one list for each user"):
        recaudit.audit(lists.filter(at=MONDAY).drop("at"), events, USERS, **options)


class Job:
    """The workflow's step, on a folder of weekly parts."""

    def __init__(self):
        self.log = log_of(5, for_a(0.6, 3)).with_columns(
            pl.col("at") + pl.col("user_id") % 7 * 86_400
        )
        self.store = Path("results/periods/data/week")
        USERS.write_parquet("users.parquet")

    def week(self, week):
        return self.log.filter((pl.col("at") - MONDAY) // WEEK == week)

    def write(self, *weeks):
        for week in weeks:
            self.week(week).write_parquet(f"log/{week}.parquet", mkdir=True)

    def run(self, groups=("group",)):
        table = OutcomeFile(path=Path("log"), time="at", ratios={"rate": ("clicks", "shown")})
        setup = Setup(
            dataset="data",
            audit=AuditSettings().for_data(public=False),
            outcomes=table,
            period="week",
        )
        users = UserSources(UserFile(path=Path("users.parquet")))
        parts = {str(path): str(hash(path.read_bytes())) for path in Path("log").iterdir()}
        sources = OutcomeSources(setup, GroupSettings(groups=groups), users)
        observed, data = monitored_outcomes(sources, FolderShelf(self.store), parts)
        return Audit(analyse([observed], {"data": data}), {})

    def written(self):
        return {path.name: path.stat().st_mtime_ns for path in self.store.glob("2026*")}


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Job()


def test_only_a_new_period_is_computed_and_old_ones_outlive_their_logs(job):
    job.write(0, 1, 2)
    job.run()
    before = job.written()
    Path("log/0.parquet").unlink()
    job.week(1).filter(pl.col("at") > MONDAY + 1.5 * WEEK).write_parquet("log/1.parquet")
    job.write(3, 4)
    found, whole = job.run(), audit(job.log)
    assert before.items() < job.written().items()
    assert_frame_equal(found.trend, whole.trend)
    assert_frame_equal(found.findings, whole.findings)
    assert "New: for users whose group is A" in found.digest  # though a run was missed
    assert job.run().digest == found.digest
    assert job.run(["device"]).trend.filter(group="tv").height == 5


def test_a_restated_or_late_period_is_redone_and_says_so(job):
    job.write(0, 2)
    job.run()
    job.write(1)
    job.week(0).sample(fraction=1, shuffle=True, seed=0).write_parquet("log/0.parquet")
    assert job.run().digest.endswith("data: Arrived late, and redone: the week of 2026-09-14.\n")
    more = job.week(0).head(500).with_columns(clicks=pl.col("clicks") * 0)
    more.write_parquet("log/more.parquet")
    found = job.run()
    assert found.digest.endswith("data: Restated, and redone: the week of 2026-09-07.\n")
    same = audit(pl.concat([more, *map(job.week, range(3))]))
    assert_frame_equal(found.findings, same.findings)

    Path("log/0.parquet").unlink()
    more.write_parquet("log/still-more.parquet")
    kept = job.run()
    assert_frame_equal(kept.findings, same.findings)
    assert "newer rows are ignored, as part of its log is gone" in text(kept)


def test_a_restated_period_raises_only_the_alerts_that_were_not_told(job):
    job.write(0, 1, 2)
    job.week(3).join(USERS.filter(group="B"), "user_id", "semi").write_parquet("log/3.parquet")
    assert "Missing: the log has under a quarter as many users of (group: A)" in job.run().digest
    job.write(3)
    assert "New: for users whose group is A" in job.run().digest
    job.week(3).head(3).write_parquet("log/late.parquet")
    for _ in range(2):
        found = job.run()
        assert found.digest.startswith("- data, the week of 2026-09-28: nothing changed.")
        assert "Restated" in found.digest
        assert "Gaps that stand from before: (group: A)" in text(found)
        assert "All 4 weeks together: " in text(found)


def test_an_erased_user_is_in_no_stored_file_and_no_figure(job):
    job.write(0, 1)
    job.run()
    assert erase(["7", "nobody"]) == "Erased 1 user from the stored periods. Not found: nobody."
    found = job.run()
    tables = [pl.read_parquet(path) for path in job.store.glob("*.parquet")]
    assert not any("7" in table["user_id"] for table in tables if "user_id" in table.columns)
    without = audit(pl.concat(map(job.week, range(2))).filter(pl.col("user_id") != 7))
    assert_frame_equal(found.trend, without.trend)
