"""Small made-up studies, run through the real audit."""

import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from browsing import choose, opened
from playwright.sync_api import sync_playwright

import recaudit
from recaudit.api import report_of
from recaudit.render.findings_json import Stamp
from recaudit.render.page import page as written

ITEMS, TESTED, SHOWN = 80, 4, 10
GENDER = {"F": 140, "M": 274, "unknown": 6}
AGE = {"<20": 100, "20-39": 200, "40-59": 116, "60+": 4}
ODD_NAMES = ["</script><img src=x>", "=1+1", "a_b & 5%", "[{x}] \\ #$^~ <!--"]


def dataset(name, models, groupings, k=10, shortfall=0.5, sick=()):
    """The first group of the first grouping gets `shortfall` fewer of its test items."""
    rng = np.random.default_rng(list(name.encode()))
    first, *rest = (np.repeat(list(one), list(one.values())) for one in groupings.values())
    ids = np.array([f"person-{number:04}" for number in range(len(first))])
    columns = dict(zip(groupings, [first, *map(rng.permutation, rest)], strict=True))
    items = rng.random((len(ids), ITEMS)).argsort(axis=1)

    def pairs(chosen):
        return pl.DataFrame({"user_id": ids.repeat(chosen.shape[1]), "item_id": chosen.ravel()})

    lists, luck = {}, 1 - shortfall * (first == first[0])[:, None]
    for model in models:
        found = rng.random((len(ids), TESTED)) < luck * 0.6
        shown = items[:, TESTED : TESTED + SHOWN].copy()
        shown[:, : 2 * TESTED : 2][found] = items[:, :TESTED][found]
        lists[model] = pairs(shown).with_row_index("rank")
    results = recaudit.audit(
        lists,
        pairs(items[:, :TESTED]),
        pl.DataFrame({"user_id": ids, **columns}),
        train=pairs(items[:, -20:]).filter(rng.random(len(ids) * 20) < 0.7),
        k=k,
        groups=list(groupings),
        max_groups=2000,
        settings={"draws": 999, "small_groups": "show", "research": True},
        dataset=name,
        subject="all",
        live="none",
    )._results
    poor = pl.col("model").is_in(list(sick))
    marks = {
        "flagged": poor,
        "health": pl.when(poor).then(pl.lit("no better than Pop")).otherwise("health"),
    }
    tables = {
        key: table.with_columns(**marks) if {"model", *marks} <= set(table.columns) else table
        for key, table in results.tables.items()
    }
    return report_of(replace(results, tables=tables))


THREE = {"models": ["ItemKNN", "SGL", "DMF"], "k": [10, 5], "sick": ["SGL"]}
STUDIES = {
    "planted": lambda: [
        dataset("films", groupings={"gender": GENDER, "age": AGE}, **THREE),
        dataset("books", groupings={"age": AGE}, **THREE),
    ],
    "fair": lambda: [dataset("shop", ["production"], {"gender": GENDER}, shortfall=0)],
    "tiny groups": lambda: [dataset("shop", ["A"], {"plan": {"free": 417, "paid": 3}})],
    "odd names": lambda: [
        dataset(
            "a_b & 5%",
            [*ODD_NAMES[1:3], "</script>"],
            {"../{k} </script>": dict.fromkeys(ODD_NAMES, 105)},
            sick=["=1+1"],
        )
    ],
    "thirty models": lambda: [
        dataset(
            "films",
            [f"LightGCN-with-a-rather-long-name-{n}" if n < 3 else f"model-{n}" for n in range(30)],
            {"occupation": {f"trade {n}": 20 for n in range(21)}},
            shortfall=0.8,
            sick=["LightGCN-with-a-rather-long-name-1"],
        )
    ],
    "many groups": lambda: [
        dataset(
            "films",
            [f"model-{n}" for n in range(10)],
            {"town": {"Aldwick": 100} | {f"town {n}": 10 for n in range(1100)}},
            shortfall=0.8,
        )
    ],
    "countries": lambda: [
        dataset(
            name,
            ["ItemKNN", "DMF"],
            {"gender": GENDER, "country": {"DE": 4, "DK": 16} | {f"c{n}": 16 for n in range(25)}},
            k=[10, 5],
        )
        for name in ("films", "books")
    ],
    "six datasets": lambda: [
        dataset(f"market {n}", ["ItemKNN"], {"gender": GENDER}) for n in range(6)
    ],
}


@pytest.fixture(scope="session")
def study():
    return cache(lambda name: STUDIES[name]())


@pytest.fixture(scope="session")
def report_file(study, tmp_path_factory):
    @cache
    def write(name):
        path = tmp_path_factory.mktemp("report") / "report.html"
        path.write_text(written(study(name), Stamp({})), encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="module")
def chromium(playwright):
    program = shutil.which("chromium") or shutil.which("chromium-browser") or "chromium"
    return playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, playwright, chromium):
    if request.param == "chromium":
        return chromium
    program = shutil.which("firefox-esr") or shutil.which("firefox") or "firefox"
    return playwright.firefox.launch(channel="moz-firefox", executable_path=program)


@pytest.fixture(scope="module")
def planted(browser, report_file):
    with opened(browser, report_file("planted")) as page:
        yield page


@pytest.fixture
def page(planted):
    choose(planted, dataset="films", metric="ndcg", k="10", grouping="gender")
    return planted
