"""The report in headless Chromium."""

import re
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest

from recaudit.report import glossary
from recaudit.report.page import CHARTS

# For each figure: its chart's name and the number of data marks drawn.
MARKS = """[...document.querySelectorAll("figure")].map((figure) =>
    [figure.dataset.chart, figure.querySelectorAll(".role-mark > *").length])"""
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@contextmanager
def opened(browser, path, width=1200):
    """The drawn page. Any console message, script error or request fails the test."""
    page, trouble = browser.new_page(viewport={"width": width, "height": 900}), []
    page.set_default_timeout(120_000)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("request", lambda sent: sent.url == path.as_uri() or trouble.append(sent.url))
    page.goto(path.as_uri())
    settle(page)
    yield page
    page.close()
    assert trouble == []


def settle(page):
    page.wait_for_selector("body[aria-busy=false]")


def choose(page, **choices):
    # All at once, so that the charts are drawn once.
    page.evaluate(
        """(choices) => { for (const [name, value] of Object.entries(choices)) {
            const select = document.querySelector(`#selectors [name=${name}]`);
            select.value = value;
            select.dispatchEvent(new Event("change", { bubbles: true }));
        } }""",
        choices,
    )
    settle(page)


def figure(page, name):
    return page.locator(f"figure[data-chart={name}]").first


def drawn_text(page, name):
    return [text.strip() for text in figure(page, name).locator("svg text").all_text_contents()]


def printed(value, format):
    return "–" if value is None else f"{value:{format}}".replace("-", "−")


@pytest.fixture(scope="module")
def page(browser, report_file):
    with opened(browser, report_file("planted")) as page:
        yield page


def test_the_file_is_small_and_holds_no_user(report_file):
    text = report_file("planted").read_text(encoding="utf-8")
    assert len(text.encode()) < 2_000_000
    assert "person-" not in text


def test_every_chart_draws_and_marks_poor_training(page):
    marks = page.evaluate(MARKS)
    assert {name for name, _ in marks} == {chart.name for chart in CHARTS}
    assert all(count > 1 for _, count in marks), marks
    for chart in CHARTS:
        if chart.view != "profiles":
            assert "SGL†" in drawn_text(page, chart.name), chart.name
            assert figure(page, chart.name).locator(".mark").is_visible()
    assert not re.search(r"SGL(?!†)", " ".join(page.locator("td").all_text_contents()))


@pytest.mark.parametrize(
    "choice",
    [
        {"dataset": "films", "metric": "recall", "k": "5", "grouping": "age"},
        {"dataset": "books", "metric": "hit", "k": "10", "grouping": "age"},
        {"dataset": "films", "metric": "ndcg", "k": "10", "grouping": "gender"},
    ],
)
def test_the_selectors_bring_up_the_tables_numbers(page, study, choice):
    choose(page, **choice)
    rows = study("planted").results["groups"].filter(**choice | {"k": int(choice["k"])}).to_dicts()
    cells = figure(page, "verdicts").locator(".mark-text.role-mark text").all_text_contents()
    assert [cell.split()[-1] for cell in cells if re.search(r"\d", cell)] == [
        printed(row["gap"], "+.3f") for row in rows if row["p_adjusted"] is not None
    ]

    details = figure(page, "means").locator("details")
    details.evaluate("(details) => { details.open = true; details.ontoggle(); }")
    lines = [line.split("\t") for line in details.locator("tbody tr").all_inner_texts()]
    assert lines == [
        [
            row["group"],
            str(row["users"]),
            row["model"] + "†" * row["flagged"],
            *(printed(row[name], ".4f") for name in ("mean", "mean_low", "mean_high")),
            row["verdict"],
        ]
        for row in rows
    ]
    assert f"@{choice['k']} by {choice['grouping']}, {choice['dataset']}" in details.evaluate(
        "(details) => details.parentElement.querySelector('.title').textContent"
    )
    assert page.locator("#training h3:visible").inner_text() == f"Runs on {choice['dataset']}"
    offered = page.locator("[name=grouping] option").all_text_contents()
    assert offered == study("planted").results.of(choice["dataset"]).groupings


def test_each_measure_has_its_own_chart_or_says_why_not(page):
    for name, terms in [("notions", glossary.NOTIONS), ("popularity", glossary.POPULARITY)]:
        for key, term in terms.items():
            figure(page, name).locator("select").select_option(term.name)
            settle(page)
            absent = key == "generalised_demographic_parity"  # no grouping here is binned
            assert figure(page, name).locator(".empty").is_visible() == absent
            assert (term.name in drawn_text(page, name)) != absent


def test_a_tooltip_gives_the_cells_verdict(page):
    figure(page, "overview").locator(".mark-rect.role-mark path").first.hover(force=True)
    assert re.search(r"Verdict\s+worse", page.locator("#vg-tooltip-element").inner_text())


def test_a_chart_can_be_saved(page):
    with page.expect_download() as download:
        figure(page, "gaps").locator(".save").click()
    assert "ItemKNN" in ElementTree.parse(download.value.path()).getroot().itertext()


def test_charts_fit_a_phone_and_a_sheet_of_paper(page):
    clipped = """[...document.querySelectorAll(".plot svg")].filter((svg) =>
        svg.getBoundingClientRect().right > innerWidth)"""
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function(f"{clipped}.length === 0")
    settle(page)
    assert page.evaluate(OVERFLOW) == 0

    page.emulate_media(media="print")
    assert page.evaluate(clipped) == []
    assert not page.locator("#selectors").is_visible()
    page.emulate_media(media="screen")


def test_names_stay_text(browser, report_file):
    with opened(browser, report_file("odd names")) as page:
        assert "</script><img src=x>" in page.locator(".headline").inner_text()
        assert {"=1+1†", "a_b & 5%", "</script>"} <= set(drawn_text(page, "gaps"))
        assert "by ../{k} </script>:" in figure(page, "verdicts").locator(".title").inner_text()
        figure(page, "overview").locator(".mark-rect.role-mark path").first.hover(force=True)
        assert "</script><img src=x>" in page.locator("#vg-tooltip-element").inner_text()
        assert page.locator("img").count() == 0


def test_thirty_models_and_21_groups_fit_the_page(browser, report_file):
    with opened(browser, report_file("thirty models")) as page:
        assert figure(page, "verdicts").locator(".mark-rect.role-mark path").count() == 30 * 21
        assert "▼" in drawn_text(page, "verdicts")  # the sign stays when the number has no room
        hidden = "(plots) => plots.map((plot) => plot.scrollWidth - plot.clientWidth)"
        assert set(page.locator(".plot").evaluate_all(hidden)) == {0}
        assert page.locator(".findings .worse").count() == 1
        assert any(text.endswith("name-1†") for text in drawn_text(page, "means"))


def test_one_model_on_six_datasets(browser, report_file):
    with opened(browser, report_file("six datasets"), width=390) as page:
        assert page.locator(".summary dd").all_inner_texts() == 6 * [
            "Users with gender F are served worse by ItemKNN."
        ]
        assert all(count for _, count in page.evaluate(MARKS))
        assert page.evaluate(OVERFLOW) == 0


def test_a_study_with_nothing_to_compare_says_so(browser, report_file):
    with opened(browser, report_file("tiny groups")) as page:
        empty = {name for name, count in page.evaluate(MARKS) if not count}
        assert empty == {"gaps", "tradeoff", "notions"}
        assert all(figure(page, name).locator(".empty").is_visible() for name in empty)
