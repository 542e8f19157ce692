"""The guide to experiments, through the terminal and from Python."""

import re
import shutil
import subprocess
import sys

import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal
from projects import ROOT, Project, copy_of, shown_in

import recaudit


@pytest.fixture(scope="module")
def feed(tmp_path_factory):
    project = Project(copy_of("experiment", tmp_path_factory.mktemp("experiment") / "feed"))
    subprocess.run([sys.executable, "invent.py"], cwd=project.folder, check=True)
    return project


def test_init_finds_the_guides_experiment(feed, tmp_path):
    fresh = Project(tmp_path)
    for name in "trial", "people.csv":
        (tmp_path / name).symlink_to(feed.folder / name)
    fresh.recaudit("init", "trial", "people.csv")
    written, shown = (
        yaml.safe_load((one.folder / "config.yaml").read_text()) for one in (fresh, feed)
    )
    assert written["release"] == shown["release"]
    (source,) = written["sources"].values()
    assert (
        source["outcomes"].items()
        >= (shown["sources"]["feed"]["outcomes"] | {"path": "trial"}).items()
    )


def test_the_guide_shows_the_example_and_python_agrees_with_it(feed):
    config = (ROOT / "examples/experiment/config.yaml").read_text()
    assert config in shown_in("experiments.md", "yaml")
    assert shown_in("experiments.md", "text")[0] in feed.recaudit("check", status=1)
    assert (feed.folder / "results/release.md").read_text().startswith("### Release check: failed")
    assert 'id="release"' in (feed.folder / "results/report.html").read_text()

    names = {"recaudit": recaudit, "people": pl.read_csv(feed.folder / "people.csv")}
    names["impressions"] = pl.read_parquet(feed.folder / "trial/*")
    with pytest.raises(AssertionError, match="plan is free and device is tv"):
        exec(shown_in("python.md", "python")[-1], names)
    assert_frame_equal(
        names["result"].changes.drop("dataset"), feed.table("changes").drop("dataset")
    )
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/outputs.md").read_text()))
    assert {
        re.sub("_(low|high)$", "", name) for name in feed.table("changes").columns
    } <= documented


def test_the_weekly_job_alerts_once_and_keeps_its_periods(feed):
    config = (ROOT / "examples/experiment/weekly.yaml").read_text()
    assert config in shown_in("experiments.md", "yaml")
    check, results = ("check", "--configfile", "weekly.yaml"), feed.folder / "results"
    assert shown_in("experiments.md", "text")[1] in feed.recaudit(*check, status=1)
    assert 'id="changed"' in (results / "report.html").read_text()
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/outputs.md").read_text()))
    assert {re.sub("_(low|high)$", "", name) for name in feed.table("trend").columns} <= documented

    last = pl.read_parquet(feed.folder / "weeks/7.parquet")
    shutil.rmtree(feed.folder / "weeks")
    last.with_columns(pl.col("at") + pl.duration(weeks=1)).write_parquet(
        feed.folder / "weeks/8.parquet", mkdir=True
    )
    assert "Erased 1 user" in feed.recaudit("erase", "5")
    job = yaml.safe_load(shown_in("experiments.md", "yaml")[-1])["jobs"]["audit"]
    script = "\n".join(step["run"] for step in job["steps"])
    told = feed.shell(script, GITHUB_STEP_SUMMARY="job.md")
    assert told.returncode == 0
    assert "nothing changed" in (feed.folder / "job.md").read_text()
    assert "damaged" not in told.stderr
    assert feed.table("trend")["period"].n_unique() == 9
    assert len(list(results.glob("history/*/findings.json"))) == 2
