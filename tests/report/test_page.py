"""The report in headless Chromium and Firefox."""

import re
import shutil
from itertools import pairwise
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from browsing import (
    CLIPPED,
    MARKS,
    OVERFLOW,
    cell,
    choose,
    drawn_text,
    figure,
    opened,
    printed_pages,
    settle,
    top,
)
from projects import Project

from recaudit.findings.wording import number
from recaudit.render import glossary
from recaudit.render.sections import registry


@pytest.fixture(scope="module")
def planted(browser, report_file):
    with opened(browser, report_file("planted")) as page:
        yield page


@pytest.fixture
def page(planted):
    choose(planted, dataset="films", metric="ndcg", k="10", grouping="gender")
    return planted


def test_the_file_is_small_holds_no_user_and_omits_empty_sections(report_file):
    text = report_file("planted").read_text(encoding="utf-8")
    assert len(text.encode()) < 2_000_000
    assert "person-" not in text
    assert not re.search('id="(training|searches|remedies|providers|release)"', text)
    first_screen = text.partition('id="findings"')[2].partition("</section>")[0]
    assert "served worse" in first_screen
    assert not re.search("mainstreamness|p-value|interval", first_screen)


def test_a_study_with_everything_draws_every_chart(browser, everything):
    with opened(browser, everything.folder / "results/report.html") as page:
        marks = dict(page.evaluate(MARKS))
        charts = {chart.name for one in registry.load().values() for chart in one.charts}
        # The overview is a file alone, and the trend needs periods: see the weekly guide's test.
        assert marks.keys() == charts - {"overview", "trend"}
        assert min(marks.values()) > 1, marks
        assert page.locator("main > section").first.get_attribute("id") == "release"
        assert "does not follow" in page.locator("#representation .follows").inner_text()


def test_poor_training_is_marked(page):
    for name in ("verdicts", "gaps", "means", "overall", "tradeoff", "notions", "popularity"):
        assert "SGL†" in drawn_text(page, name), name
        assert figure(page, name).locator(".mark").is_visible()


@pytest.mark.parametrize(
    "choice",
    [
        {"dataset": "films", "metric": "recall", "k": "5", "grouping": "age"},
        {"dataset": "books", "metric": "hit", "k": "10"},
    ],
)
def test_the_selectors_bring_up_the_tables_numbers(page, study, choice):
    choose(page, **choice)
    (results,) = (one for one in study("planted") if one.dataset == choice["dataset"])
    rows = (
        results["groups"].filter(**choice | {"k": int(choice["k"]), "grouping": "age"}).to_dicts()
    )
    cells = figure(page, "verdicts").locator(".mark-text.role-mark text").all_text_contents()
    assert [cell.split()[-1] for cell in cells if re.search(r"\d", cell)] == [
        number(row["gap"], "+.3f") for row in rows if row["p_adjusted"] is not None
    ]

    details = figure(page, "means").locator("details")
    details.evaluate("(details) => { details.open = true; details.ontoggle(); }")
    lines = [line.split("\t") for line in details.locator("tbody tr").all_inner_texts()]
    assert lines == [
        [
            row["group"],
            str(row["users"]),
            row["model"] + "†" * row["flagged"],
            *(
                number(row[name] and row[name] + 1e-12, ".4f")
                for name in ("mean", "mean_low", "mean_high")
            ),
            row["verdict"],
        ]
        for row in rows
    ]
    assert figure(page, "means").locator(".save").is_visible()
    title = figure(page, "means").locator(".title").inner_text()
    assert f"@{choice['k']} by age, {choice['dataset']}" in title


def test_a_grouping_that_had_to_change_is_announced(page):
    page.locator("[name=dataset]").select_option("books")
    assert (
        page.locator("#notice").inner_text() == "books has no grouping gender, so this shows age."
    )


def test_each_measure_has_its_own_chart_or_says_why_not(page):
    for name, terms in [("notions", glossary.NOTIONS), ("popularity", glossary.POPULARITY)]:
        for key, term in terms.items():
            figure(page, name).locator("select").select_option(term.name)
            settle(page)
            absent = key == "generalised_demographic_parity"  # no grouping here is binned
            assert figure(page, name).locator(".empty").is_visible() == absent
            assert (term.name in drawn_text(page, name)) != absent


def test_links_land_on_their_section_and_selectors_do_not_scroll(page):
    page.locator("nav a[href='#accuracy']").click()
    settle(page)
    assert 0 <= top(page, "#accuracy") < 80
    before = page.evaluate("scrollY")
    page.evaluate("document.querySelector('[name=metric]').focus()")
    assert page.evaluate("scrollY") == before


def test_the_address_holds_the_selection(page, browser, report_file):
    choose(page, metric="mrr", grouping="age", k="5")
    page.locator("nav a[href='#notions']").click()
    with opened(browser, report_file("planted"), address=page.evaluate("location.hash")) as again:
        assert figure(again, "means").locator(".title").inner_text() == "MRR@5 by age, films"
        assert 0 <= top(again, "#notions") < 80


def test_tooltips_answer_the_mouse_and_the_keyboard_and_print_no_null(page):
    tooltip, plot = page.locator("#vg-tooltip-element"), figure(page, "verdicts").locator(".plot")
    cell(page, "verdicts").hover(force=True)
    assert re.search(r"Verdict\s+worse", tooltip.inner_text())
    plot.focus()
    for _ in range(3):
        page.keyboard.press("ArrowDown")
    assert re.search(r"Group\s+unknown", tooltip.inner_text())
    assert "null" not in tooltip.inner_text()


def test_numbers_are_printed_whole(page):
    assert not re.search(
        r"[−-]0\.0+(?!\d)", " ".join(page.locator("svg text, td").all_text_contents())
    )
    for axis in figure(page, "tradeoff").locator(".role-axis-label").all():
        ticks = [float(text) for text in axis.locator("text").all_text_contents()]
        assert [b - a for a, b in pairwise(ticks)] == pytest.approx(
            [ticks[1] - ticks[0]] * (len(ticks) - 1)
        )


def test_a_saved_chart_names_itself(page):
    link = page.evaluate(
        """(save) => new Promise((resolve) => {
            HTMLAnchorElement.prototype.click = function () {
                resolve([this.download, this.href]);
            };
            save.dispatchEvent(new Event("click"));
        })""",
        figure(page, "means").locator(".save").element_handle(),
    )
    assert link[0] == "ndcg-10-by-gender-films.svg"
    words = set(ElementTree.fromstring(unquote(link[1].partition(",")[2])).itertext())
    assert {"ItemKNN", "NDCG@10 by gender, films"} <= words


def test_on_a_phone_cells_say_something_and_tables_keep_their_labels(browser, report_file):
    with opened(browser, report_file("thirty models"), width=390) as page:
        assert page.evaluate(OVERFLOW) == 0
        assert "▼" in drawn_text(page, "verdicts")  # the sign stays when the number has no room
        cell(page, "verdicts").click(force=True)
        assert "Gap" in page.locator("#vg-tooltip-element").inner_text()
        figure(page, "verdicts").locator("summary").click()
        page.wait_for_selector("figure[data-chart=verdicts] tbody tr")
        offsets = (
            figure(page, "verdicts")
            .locator(".scroll")
            .evaluate(
                """(box) => { box.scrollTo(200, 900);
            const at = (one) => one.getBoundingClientRect();
            return [box.scrollLeft > 0, at(box.querySelector("th")).top - at(box).top,
                    at(box.querySelector("td")).left - at(box).left]; }"""
            )
        )
        assert offsets == pytest.approx([True, 0, 0], abs=1)


def test_charts_fit_with_a_wider_font(browser, report_file, tmp_path):
    text = report_file("planted").read_text(encoding="utf-8")
    (tmp_path / "wide.html").write_text(
        text.replace("Liberation Sans, Arial, Helvetica, sans-serif", "DejaVu Sans Mono")
    )
    with opened(browser, tmp_path / "wide.html", width=390) as page:
        assert (page.evaluate(OVERFLOW), page.evaluate(CLIPPED)) == (0, [])


def test_the_findings_print_as_one_page_and_charts_stay_whole(chromium, report_file, tmp_path):
    with opened(chromium, report_file("thirty models")) as page:
        first, *rest = printed_pages(page, tmp_path / "report.pdf")
        assert all(words in first for words in ("films: 420 users", "Next", "Bear in mind"))
        assert rest[0].split()[:2] == ["Every", "group"]
        (sheet,) = (one for one in rest if "Gap and verdict by" in one)
        assert "trade 20" in sheet
        page.emulate_media(media="print")
        spills = """(plots) => plots.filter((plot) => plot.querySelector("svg")
            ?.getBoundingClientRect().bottom > plot.getBoundingClientRect().bottom + 1).length"""
        assert page.locator(".plot").evaluate_all(spills) == 0


def test_names_stay_text(browser, report_file):
    with opened(browser, report_file("odd names")) as page:
        assert "</script><img src=x>" in page.locator(".headline").inner_text()
        assert {"=1+1†", "a_b & 5%", "</script>"} <= set(drawn_text(page, "gaps"))
        assert "by ../{k} </script>:" in figure(page, "verdicts").locator(".title").inner_text()
        cell(page, "verdicts").hover(force=True)
        assert "</script><img src=x>" in page.locator("#vg-tooltip-element").inner_text()
        assert page.locator("img").count() == 0


def test_with_many_groups_what_matters_comes_first_and_the_rest_can_be_found(browser, report_file):
    assert report_file("many groups").stat().st_size < 5_000_000
    with opened(browser, report_file("many groups")) as page:
        assert figure(page, "metrics").bounding_box()["height"] < 1000
        assert "town: Aldwick (n = 100)" in drawn_text(page, "findings")
        for town in ("town 1099", "town 777"):
            page.locator("[name=find]").fill(town)
            settle(page)
            assert f"town: {town} (n = 10)" in drawn_text(page, "findings")


def test_one_model_on_six_datasets(chromium, report_file):
    with opened(chromium, report_file("six datasets"), width=390) as page:
        assert page.locator(".summary dd").all_inner_texts() == 6 * [
            "Users whose gender is F are served worse by ItemKNN."
        ]
        assert all(count for _, count in page.evaluate(MARKS))
        assert page.evaluate(OVERFLOW) == 0


def test_a_study_with_nothing_to_compare_says_so(chromium, report_file):
    with opened(chromium, report_file("tiny groups")) as page:
        empty = {name for name, count in page.evaluate(MARKS) if not count}
        assert {"findings", "gaps"} <= empty
        assert all(figure(page, name).locator(".empty").is_visible() for name in empty)


def test_a_page_of_any_size_opens_in_snakemakes_report(chromium, everything, tmp_path):
    project = Project(shutil.copytree(everything.folder, tmp_path / "study"))
    with (project.folder / "results/report.html").open("a") as report:
        report.write(f"<!-- {'padding ' * 300_000} -->")
    project.run("--report", "dag.html", cores=())
    page = chromium.new_page()
    page.goto((project.folder / "dag.html").as_uri())
    page.get_by_role("link", name="report.html").click()
    page.locator("td", has_text="Who is served worse?").locator("a").click()
    pane = page.frame_locator("iframe")
    pane.locator("figure svg").first.wait_for()
    pane.locator("nav a[href='#method']").click()
    assert "We audited" in pane.locator("blockquote").inner_text()
    page.close()
