"""The `recaudit` command, on the example of docs/audit-your-system.md."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal
from projects import ROOT, Project, copy_of, shown_in

import recaudit
from recaudit.config.merging import own_config_file
from recaudit.errors import InputError
from recaudit.workflow import verdicts

EXAMPLE = ROOT / "examples/event-log"


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    project = Project(copy_of("event-log", tmp_path_factory.mktemp("log") / "films"))
    subprocess.run([sys.executable, "invent.py"], cwd=project.folder, check=True)
    (project.folder / "terminal.txt").write_text(project.recaudit())
    return project


@pytest.fixture
def films(audited, tmp_path):
    return Project(shutil.copytree(audited.folder, tmp_path / "films"))


def test_the_guide_shows_the_examples_config_and_output(audited):
    assert (EXAMPLE / "config.yaml").read_text() in shown_in("audit-your-system.md", "yaml")
    terminal = (audited.folder / "terminal.txt").read_text()
    assert shown_in("audit-your-system.md", "text")[0] in terminal
    assert len(terminal.splitlines()) < 50
    assert set(audited.table("segments")["segment"]) == {"plan free", "country ES and device tv"}
    assert "plan is free are served worse" in audited.recaudit()  # also when nothing is stale


def test_the_advice_runs_as_written_and_removes_the_cause(films):
    advice = re.findall(r"^      (\w+: .*)$", (films.folder / "terminal.txt").read_text(), re.M)
    (films.folder / "next.yaml").write_text("\n".join(advice))
    films.recaudit("tables", "--configfile", "config.yaml", "next.yaml")
    parts = films.table("causes").filter(group="free", cause="no list or a short one")
    assert dict(parts.select("model", "part").rows()) == {
        "v1": pytest.approx(-0.04, abs=0.005),
        "v1-fill": 0,
    }


def test_the_release_check_fails_twice_and_still_writes_everything(films):
    for name, language in ("release.yaml", "yaml"), ("ci.sh", "sh"):
        assert (EXAMPLE / name).read_text() in shown_in("release-check.md", language)
    strict = ["--configfile", "config.yaml", "release.yaml"]
    for command in "sh ci.sh", f"recaudit check -v {' '.join(strict)}":
        done = films.shell(command, GITHUB_STEP_SUMMARY="comment.md")
        assert done.returncode == 1
        assert shown_in("release-check.md", "text")[0] in done.stderr
    assert (films.folder / "comment.md").read_text().startswith("### Release check: failed")
    assert 'id="release"' in (films.folder / "results/report.html").read_text()
    assert films.table("changes").filter("fails")["group"][0] == "60+"
    lenient = [*strict, "--config", "release={tolerance: 0.7}"]
    assert "Release check: passed" in films.recaudit("check", *lenient)
    assert "there is no target 'chek'" in films.recaudit("chek", status=2)
    assert "nothing has passed" in films.recaudit("check", "--until", "split", *lenient, status=2)

    (films.folder / "v2.parquet").write_text("broken")
    assert films.shell("sh ci.sh", GITHUB_STEP_SUMMARY="comment.md").returncode == 2
    assert (films.folder / "comment.md").read_text().endswith("did not finish\n")
    assert not [path for path in verdicts.FILES if (films.folder / path).exists()]


def test_frames_give_the_workflows_tables(audited):
    events = pl.read_parquet(audited.folder / "events/*/*.parquet")
    late = pl.col("at") >= pl.datetime(2026, 9, 1)
    found = recaudit.audit(
        {"v1": pl.read_parquet(audited.folder / "v1.parquet").rename({"items": "sku"})},
        events.filter(late),
        pl.read_csv(audited.folder / "people.csv"),
        train=events.filter(~late),
        items=pl.read_csv(audited.folder / "catalogue.csv"),
        groups=["gender", "age", "plan"],
        columns={"user": "customer", "item": "sku", "birth_date": "born", "age_on": "2026-09-01"}
        | {"categories": "genres", "provider": "studio", "time": "at", "via": "surface"},
        values={"surface": {"lists": ["home"], "random": ["explore"]}},
        live="v1",
        dataset="films",
    )
    for name, table in found.tables.items():
        keep = ~pl.col("stage").is_in(["period"]) if name == "data" else pl.lit(True)
        assert_frame_equal(table.filter(keep), audited.table(name).filter(keep))


def test_init_writes_a_config_that_needs_only_the_date(films):
    (films.folder / "config.yaml").unlink()
    files = ["events", "people.csv", "catalogue.csv", "v1.parquet"]
    films.recaudit("init", *files)
    text = (films.folder / "config.yaml").read_text()
    assert "already there" in films.recaudit("init", *files, status=2)
    assert "split.test_from: give a date such as" in films.recaudit(status=2)
    (films.folder / "config.yaml").write_text(text.replace("YYYY-MM-DD", "2026-09-01"))
    assert "plan" in yaml.safe_load(text)["groups"]
    assert "plan is free are served worse" in films.recaudit("tables")


def test_outcomes_need_no_lists_in_a_config_yml_with_braces_in_a_path(empty):
    rows = [f"{n},{'ab'[n % 2]},{n % 7 + 5 * (n % 2)}\n" for n in range(200)]
    (empty.folder / "{a} <logs>.csv").write_text("user_id,plan,clicks\n" + "".join(rows))
    source = {"outcomes": {"path": "{a} <logs>.csv", "measures": ["clicks"]}}
    empty.configure(sources={"shop": source}, groups=["plan"])
    (empty.folder / "config.yaml").rename(empty.folder / "config.yml")
    assert "Users whose plan is A have lower clicks" in empty.recaudit()
    assert (empty.folder / "results/report.html").exists()


def test_two_configs_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("config.yaml", "Config.yml.txt", "config.json"):
        Path(name).touch()
    assert own_config_file(but=tmp_path / "config.yaml") == Path("Config.yml.txt")
    with pytest.raises(InputError, match=r"both Config\.yml\.txt and config\.yaml"):
        own_config_file()


def test_help_version_and_failures_are_short(films):
    assert len(films.recaudit("--help").splitlines()) < 25
    assert films.recaudit("--version").startswith("recaudit 0.")
    assert "goes with no target" in films.recaudit("check", "--version", status=2)
    assert "rule all" not in films.recaudit("--configfile", "absent.yaml", status=2)
    with (films.folder / "people.csv").open("a") as people:
        people.write("1,2\n")
    cause, log = films.recaudit(status=2).strip().splitlines()
    assert "people.csv, line 8002" in cause
    assert log.endswith("logs/assign_groups/films.log")
    assert "Building DAG" in films.recaudit("--verbose", status=2)


def test_a_home_that_cannot_be_written_to(films, monkeypatch):
    (films.folder / "results/report.html").unlink()
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv(
        "HOME", str(films.folder / "people.csv")
    )  # not even root can write under a file
    films.recaudit()
    assert (films.folder / "results/report.html").exists()
