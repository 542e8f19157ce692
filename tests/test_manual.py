"""The manual's links, and its worked numbers. The guides' commands run with their examples."""

import re

import numpy as np
import polars as pl
import pytest
from projects import ROOT, shown_in

import recaudit
from recaudit.evidence.history import look_share
from recaudit.statistics.intervals import Sample, Scale

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
METHOD = (ROOT / "docs" / "method.md").read_text("utf-8")


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", one.lower()).replace(" ", "-") for one in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", prose(ROOT / "README.md")))
    assert linked == {page.name for page in ROOT.glob("docs/*.md")}


def test_the_worked_metrics():
    lists = pl.DataFrame({"user_id": 1, "item_id": range(1, 11), "rank": range(1, 11)})
    held_out = pl.DataFrame({"user_id": 1, "item_id": [2, 5, 99]})
    users = pl.DataFrame({"user_id": [1], "plan": ["free"]})
    overall = recaudit.audit(lists, held_out, users, groups="plan", live="none").overall
    worked = dict(re.findall(r"^\| `(\w+)` \|.*\| (\d\.\d{3}) \|$", METHOD, re.M))
    assert worked == {name: f"{mean:.3f}" for name, mean in overall["metric", "mean"].rows()}


def test_the_worked_interval_and_looks():
    zeros = np.zeros((10, 1))
    high = Sample.of(Scale.of(zeros).powers(zeros).sum(0)[None]).interval()[1]
    assert f"Those ten get 0 to {high.item():.2f}." in METHOD
    assert f"{look_share(1):.1%} of it at the first, half by the 26th" in METHOD
    assert sum(map(look_share, range(1, 27))) == pytest.approx(0.5)


def test_the_release_check_in_python():
    example, check, _ = shown_in("python.md", "python")
    names = {}
    exec(f"{example}\nbaseline = candidate = lists\n{check}", names)
    assert names["check"].decision == "passed"
