import gzip
import math
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from deltalake import DeltaTable, write_deltalake
from projects import ROOT, Project

from recaudit.config.merging import merged_config
from recaudit.config.problems import validated
from recaudit.config.study import Study
from recaudit.errors import InputError
from recaudit.guessing import excerpt
from recaudit.terminal.starter import write_config

USERS = range(60)
START = datetime(2026, 9, 1)


@pytest.fixture
def export(write):
    """Held-out items and lists, as ids joined by commas. The one hit is at rank 2."""

    def table(name, header, cell):
        text = header + "\n" + "".join(f"u{n}{cell(n)}\n" for n in USERS)
        write(f"export/{name}.gz", gzip.compress(text.encode()))

    table("shop.user", "user_id:token\tplan:token", lambda n: "\tfree" if n % 2 else "\tpaid")
    table("ground_truth.csv", "user_id,relevant_items_by_date", lambda n: f',"a{n},b{n}"')
    table("test_top3.csv", "user_id,plan,topk_items", lambda n: f',free,"x,a{n},y"')


def test_lists_and_held_out_rows_alone_run_from_init(export, tmp_path):
    project = Project(tmp_path)
    assert "Whose lists were on screen" in project.recaudit("init", "export")
    assert "The lists may have been on screen" in project.recaudit("tables")
    assert set(project.table("groups")["grouping"]) == {"plan"}
    gain = 1 / math.log2(3)
    ndcg = project.table("overall").filter(metric="ndcg")
    assert ndcg.select("users", "mean").row(0) == (60, pytest.approx(gain / (1 + gain)))

    # The same study, whose held-out rows are now a Delta table from which users get erased.
    rows = pl.DataFrame({"user_id": [f"u{n}" for n in USERS], "item_id": "x", "part": "test"})
    write_deltalake("truth", rows.to_arrow())
    config = yaml.safe_load(Path("config.yaml").read_text())
    config["sources"]["own"]["interactions"] = {"path": "truth", "part": "part"}
    Path("config.yaml").write_text(yaml.safe_dump(config))
    project.recaudit("data/prepared/own/interactions.parquet")
    DeltaTable("truth").delete("user_id = 'u7'")
    project.recaudit("data/prepared/own/interactions.parquet")
    assert pl.read_parquet("data/prepared/own/interactions.parquet").height == 59


def test_a_log_is_never_taken_for_held_out_rows_unless_its_name_says_so(export, write):
    write("latest.csv", "user_id,item_id,at\nu1,a1,2026-09-01\n")
    write_config([Path("latest.csv"), Path("export/test_top3.csv.gz")], Path("config.yaml"))
    source = yaml.safe_load(Path("config.yaml").read_text())["sources"]["own"]
    assert "held_out" not in source["interactions"]
    assert source["split"]["test_from"] == "YYYY-MM-DD"


@pytest.fixture
def init(tmp_path, monkeypatch):
    """The checked study, its source and what was printed, for tables given by name."""
    monkeypatch.chdir(tmp_path)

    def run(**tables):
        paths = [Path(f"{name}.parquet") for name in tables if not Path(name).is_dir()]
        for path in paths:
            pl.DataFrame(tables[path.stem]).write_parquet(path)
        paths += [Path(name) for name in tables if Path(name).is_dir()]
        told = write_config(paths, Path("config.yaml"))
        study = reread()
        return study, study.sources["own"], told

    return run


def reread():
    return validated(
        Study, merged_config([ROOT / "config.yaml", Path("config.yaml")], {}), "config"
    )


def people(**columns):
    """200 users, whose columns repeat the given values."""
    given = {name: [one[n % len(one)] for n in range(200)] for name, one in columns.items()}
    return {"user_id": list(range(200))} | given


def log(**columns):
    """Three rows for each of those users, a day apart."""
    rows = range(600)
    given = {name: [one[n % len(one)] for n in rows] for name, one in columns.items()}
    times = [START + timedelta(days=n % 3, seconds=n) for n in rows]
    return {"user_id": [n // 3 for n in rows], "at": times} | given


def test_an_experiment_runs_from_init_with_its_arm_in_the_user_file(tmp_path):
    """The control is called `none`, which would otherwise mean no value."""
    rng, users = np.random.default_rng(0), np.arange(4000)
    mailed, spent = users % 2 == 1, rng.gamma(9, 1, 4000)
    spend = spent + rng.random(4000) - 3 * (mailed & (users % 3 == 0))
    ids = {"customer": [f"c-{n}" for n in users]}
    pl.DataFrame(ids | {"spend": spend}).write_csv(tmp_path / "results.csv")
    described = {"treatment": np.where(mailed, "mail", "none"), "spend_last_month": spent}
    described |= {"plan": np.where(users % 3, "paid", "free"), "household_id": users // 2}
    pl.DataFrame(ids | described).write_csv(tmp_path / "people.csv")
    project = Project(tmp_path)
    assert "Took treatment = 'none' for the control" in project.recaudit(
        "init", "people.csv", "results.csv"
    )
    config = yaml.safe_load((tmp_path / "config.yaml").read_text())
    assert (config["groups"], config["cluster"]) == (["plan"], "household_id")
    project.recaudit("check", status=1)
    free = project.table("changes").filter(group="free")
    assert free["change"].item() == pytest.approx(-3, abs=0.05)  # so `before` was used


@pytest.mark.parametrize(
    ("column", "values", "control", "why"),
    [
        ("letter", ["Appeal", "Control", "Warning"], "Control", "by its name"),
        ("variant", ["new", "old"], "old", "by its name"),
        ("version", ["v10", "v9"], "v9", "only as it sorts first"),
        ("arm", ["new ranker", "popular"], "popular", "by the other arms' names"),
        ("treated", [True, False], "false", "by its name"),
        ("is_holdout", [0, 0, 0, 1], "1", "by the column's name"),
        ("arm", ["no control", "control"], "control", "by its name"),
    ],
)
def test_the_control_is_guessed_aloud(init, column, values, control, why):
    study, source, told = init(test=people(clicks=range(7), **{column: values}))
    assert (source.outcomes.arm, study.release.baseline) == (column, control)
    assert len(study.release.sides) == len(set(values))
    assert f"{control!r} for the control, {why}" in told


@pytest.mark.parametrize(
    "columns",
    [
        {"version": ["1.0", "2.0", "2.0"]},
        {"app_version": ["a", "b"]},
        {"parental_control": [True, False]},
        {"cancer_treatment_history": ["a", "b"]},
    ],
)
def test_a_column_that_users_may_have_chosen_is_no_arm(init, columns):
    study, source, _ = init(table=people(clicks=range(7), plan=["x", "y", "z"], **columns))
    assert (source.outcomes.arm, study.release) == (None, None)


def test_outcomes_and_their_earlier_values_are_no_groups(init):
    table = people(arm=["a", "b"], sex=["f", "m", "m"], familySize=[1, 2, 3, 4, 5])
    table |= people(voted2022=[0, 1, 1], voted2024=[1, 0, 1], voted2020=[1, 1, 0])
    table |= people(churned=["yes", "no", "no"], day_1_visits=[0, 1], day_7_visits=[1, 0, 0])
    table |= people(order_status=["open", "paid", "lost"], birth_year=range(1950, 2000))
    table |= people(badges=[0, 1, 2], layout=["grid", "rows"])  # an outcome? And the arm again
    del table["user_id"]
    study, source, told = init(voters=table)
    assert study.groups == ("sex", "familySize", "birth_year")
    assert study.bins["birth_year"] == (1960, 1975, 1985)
    assert source.outcomes.measures == ("voted2024", "day_1_visits", "day_7_visits", "churned")
    assert source.outcomes.before == {"voted2024": "voted2022"}
    assert source.outcomes.lower_is_better == ("churned",)
    assert "less is better only of 'churned'" in told


def test_a_log_with_a_click_flag_is_one_of_impressions(init):
    shown = log(item_id=range(50), isClick=[0, 1, 0, 0], dwell_time=range(90), hidden=[0, 0, 1])
    shown |= log(position=range(4), tab=["a", "b"], network=["wifi", "4g"], duration=range(30))
    shown |= {"country": [["ES", "FR"][n // 300] for n in range(600)]}
    study, source, _ = init(
        log=shown,
        people=people(followers=["[0,10)", "[10,100)"], converted=[0, 1]),
        films={"item_id": range(50), "genre": "drama"},
    )
    assert source.interactions is None
    assert source.outcomes.measures == ("isClick", "dwell_time", "hidden")
    assert (source.outcomes.time, source.outcomes.context) == ("at", ("position", "tab"))
    assert (source.outcomes.item, source.items.categories) == ("item_id", "genre")
    assert study.groups == ("country", "followers")


def test_parts_that_are_each_of_one_day_and_arm_are_seen_whole(init, monkeypatch):
    monkeypatch.setattr(excerpt, "_MOST_ROWS", 250)
    rows = pl.DataFrame(log(click=[0, 1], network=["wifi", "4g"]))
    rows = rows.with_columns(arm=pl.col("user_id") % 2, plan=pl.col("user_id") % 3)
    for at, part in enumerate(rows.sort("arm", "at").iter_slices(100)):
        ids = pl.col("user_id").cast(pl.String if at % 2 else pl.Int32)
        part.with_columns(ids).write_parquet(f"log/{at}.parquet", mkdir=True)
    study, source, _ = init(log=None)
    assert (source.outcomes.time, study.release.sides, study.groups) == (
        "at",
        ("0", "1"),
        ("plan",),
    )


@pytest.mark.parametrize("clicked", [[[2], []], [2, None, None, None]])
def test_slates_are_not_read_by_the_page_that_they_were_on(init, clicked):
    slates = log(article_id=[None, None, 7], ids_shown=[[1, 2, 3]], clicked=clicked)
    _, source, told = init(
        slates=slates, people=people(plan=["a", "b"]), history=people(earlier=[[1, 2]])
    )
    assert (source.outcomes.item, source.outcomes.measures) == ("ids_shown", ("clicked",))
    assert "history.parquet: not used" in told


def test_a_mostly_blank_column_is_not_the_item(init):
    _, source, _ = init(events=log(article_id=[None, None, 7], sku=range(40)))
    assert source.interactions.item == "sku"


def test_rows_that_were_only_shown_are_never_choices(init):
    with pytest.raises(InputError, match="'event' is 'impression' would count as the user's"):
        init(events=log(item_id=range(40), event=["impression", "click"]))
    lists = log(items=[[1, 2], [2, 3]])
    _, source, _ = init(events=log(item_id=range(40), clicked=[False, True]), served=lists)
    assert (source.interactions.rating, source.min_rating) == ("clicked", 1)


def test_clicks_alone_are_interactions_though_they_have_a_flag_and_a_position(init):
    _, source, _ = init(events=log(item_id=range(40), clicked=[1], position=range(5)))
    assert (source.interactions.item, source.min_rating) == ("item_id", None)


def test_live_is_asked_and_via_is_suggested_but_neither_is_guessed(init):
    events = log(item_id=range(40), surface=["home", "search", "explore"])
    study, source, told = init(events=events, v1=log(items=[[1, 2]]), v2=log(items=[[2, 1]]))
    assert (source.live, source.interactions.via, study.release) == (None, None, None)
    question = "Whose lists were on screen while the test rows were logged: v1, v2, other, none"
    text = Path("config.yaml").read_text()
    assert question in told
    assert question in text
    assert study.variants["v1"].recommendations.time == "at"
    assert source.split.test_from == START
    for key in ("via", "values", "release"):
        text = text.replace(f"# {key}:", f"{key}:")
    Path("config.yaml").write_text(text)
    assert reread().ways("own") == {"lists": ("home",), "random": ("explore",)}
    assert "Whose lists were on screen" in Project(Path.cwd()).recaudit("check", status=2)


def test_one_list_whose_rows_were_written_in_turn_is_not_dated(init):
    pl.DataFrame(log(item_id=range(40))).write_parquet("events.parquet")
    pl.DataFrame(log(item_id=range(40), rank=[1, 2, 3])).write_parquet("top3.parquet")
    write_config([Path("events.parquet"), Path("top3.parquet")], Path("config.yaml"))
    config = yaml.safe_load(Path("config.yaml").read_text())
    assert "time" not in config["variants"]["top3"]["recommendations"]
    assert config["sources"]["own"]["split"]["test_from"] == "YYYY-MM-DD"
