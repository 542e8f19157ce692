"""The guide to experiments, through the terminal and from Python."""

import re
import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from projects import ROOT, Project, copy_of, shown_in

import recaudit


@pytest.fixture(scope="module")
def feed(tmp_path_factory):
    project = Project(copy_of("experiment", tmp_path_factory.mktemp("experiment") / "feed"))
    subprocess.run([sys.executable, "invent.py"], cwd=project.folder, check=True)
    return project


def test_the_guide_shows_the_example_and_python_agrees_with_it(feed):
    config = (ROOT / "examples/experiment/config.yaml").read_text()
    assert config in shown_in("experiments.md", "yaml")
    assert shown_in("experiments.md", "text")[0] in feed.recaudit("check", status=1)
    assert (feed.folder / "results/release.md").read_text().startswith("### Release check: failed")
    assert 'id="release"' in (feed.folder / "results/report.html").read_text()

    names = {"recaudit": recaudit, "people": pl.read_csv(feed.folder / "people.csv")}
    names["impressions"] = pl.read_parquet(feed.folder / "trial/*")
    with pytest.raises(AssertionError, match="plan is free and device is tv"):
        exec(shown_in("experiments.md", "python")[0], names)
    assert_frame_equal(
        names["result"].changes.drop("dataset"), feed.table("changes").drop("dataset")
    )
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/outputs.md").read_text()))
    assert {
        re.sub("_(low|high)$", "", name) for name in feed.table("changes").columns
    } <= documented
