"""The report in headless Chromium and Firefox."""

import re
import shutil
from itertools import pairwise
from urllib.parse import unquote
from xml.etree import ElementTree

import polars as pl
import pytest
from browsing import (
    CLIPPED,
    MARKS,
    OVERFLOW,
    cell,
    choose,
    drawn_text,
    figure,
    find,
    notes,
    opened,
    printed_pages,
    settle,
)
from projects import Project

import recaudit
from recaudit.findings.wording import number
from recaudit.render import glossary, theme
from recaudit.render.sections import registry
from recaudit.render.views import MARK_NOTE


def test_the_file_is_small_holds_no_user_and_omits_empty_sections(report_file):
    text = report_file("planted").read_text(encoding="utf-8")
    assert len(text.encode()) < 2_000_000
    assert "person-" not in text
    assert not re.search('id="(training|searches|remedies|providers|release)"', text)
    first_screen = text.partition('id="findings"')[2].partition("</section>")[0]
    assert "served worse" in first_screen
    assert not re.search("mainstreamness|p-value", first_screen)
    assert "the top 10 of" in first_screen


def test_a_study_with_everything_draws_every_chart(browser, everything):
    with opened(browser, everything.folder / "results/report.html") as page:
        marks = dict(page.evaluate(MARKS))
        charts = {chart.name for one in registry.load().values() for chart in one.charts}
        # The overview is a file alone, and the trend needs periods: see the weekly guide's test.
        assert marks.keys() == charts - {"overview", "trend"}
        assert min(marks.values()) > 1, marks
        assert not page.locator(".role-mark.mark-symbol path:not([fill]):not([stroke])").count()
        assert page.locator("main > section").first.get_attribute("id") == "release"
        assert "does not follow" in page.locator("#representation .follows").inner_text()


def test_poor_training_is_marked(page):
    for name in ("verdicts", "gaps", "means", "overall", "tradeoff", "notions", "popularity"):
        assert "SGL†" in drawn_text(page, name), name
        assert MARK_NOTE in notes(page, name)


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


def test_each_measure_on_offer_has_a_chart_that_says_what_it_draws(page):
    for name, terms in [("notions", glossary.NOTIONS), ("popularity", glossary.POPULARITY)]:
        select = figure(page, name).locator("select")
        # No grouping here is binned.
        usable = [term for key, term in terms.items() if key != "generalised_demographic_parity"]
        assert select.locator("option").all_text_contents() == [term.name for term in usable]
        with_bars = set()
        for term in usable:
            select.select_option(term.name)
            settle(page)
            said, drawn = notes(page, name), drawn_text(page, name)
            assert term.name in drawn
            assert figure(page, name).locator(f".role-mark path[fill='{theme.BLUE}']").count()
            assert [one for one in usable if one.reading in said] == [term]
            with_bars.add("grey bar" in said)
            if name == "popularity":
                assert ("training items" in drawn) == (term.name == "Mean popularity")
        assert with_bars == {False, name == "notions"}


def test_numbers_are_printed_whole(page):
    assert not re.search(
        r"[−-]0\.0+(?!\d)", " ".join(page.locator("svg text, td").all_text_contents())
    )
    for axis in figure(page, "tradeoff").locator(".role-axis-label").all():
        ticks = [float(text) for text in axis.locator("text").all_text_contents()]
        assert [b - a for a, b in pairwise(ticks)] == pytest.approx(
            [ticks[1] - ticks[0]] * (len(ticks) - 1)
        )


def test_a_saved_chart_names_itself_and_keeps_its_notes(page):
    link = page.evaluate(
        """(save) => new Promise((resolve) => {
            HTMLAnchorElement.prototype.click = function () {
                resolve([this.download, this.href]);
            };
            save.dispatchEvent(new Event("click"));
        })""",
        figure(page, "gaps").locator(".save").element_handle(),
    )
    assert link[0] == "gaps-by-gender-ndcg-10-films.svg"
    words = " ".join(ElementTree.fromstring(unquote(link[1].partition(",")[2])).itertext())
    for part in ("ItemKNN", "Gaps by gender: NDCG@10, films", MARK_NOTE, "gender: unknown"):
        assert part in words
    assert " ".join(notes(page, "gaps").split()) in words


def test_on_a_phone_cells_say_something_and_tables_keep_their_labels(browser, report_file):
    with opened(browser, report_file("thirty models"), width=390, unfolded=False) as page:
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
    with opened(chromium, report_file("thirty models"), unfolded=False) as page:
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
    with opened(browser, report_file("many groups"), unfolded=False) as page:
        assert figure(page, "metrics").bounding_box()["height"] < 1000
        assert "town: Aldwick (n = 100)" in drawn_text(page, "findings")
        for town in ("town 1099", "town 777"):
            find(page, town)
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
    pane.locator("nav a[href='#findings']").click()
    pane.locator("#method summary").click()
    assert "We audited" in pane.locator("blockquote").inner_text()
    page.close()


def test_a_trend_draws_groups_with_and_without_an_alert(chromium, tmp_path):
    user, week = pl.col("row") % 400, pl.col("row") // 400
    is_hurt = (user < 200) & (week > 1)
    log = pl.DataFrame({"row": range(1600)}).select(
        user_id=user,
        plan=pl.when(user < 200).then(pl.lit("free")).otherwise(pl.lit("paid")),
        at=pl.datetime(2026, 9, 7) + pl.duration(days=7 * week),
        clicks=pl.col("row") % 7 + 4 - 4 * is_hurt,
    )
    found = recaudit.audit_outcomes(
        log, measures="clicks", groups=["plan"], period="week", columns={"time": "at"}
    )
    assert found.trend.drop_nulls("alert")["group"].to_list() == ["free"]
    with opened(
        chromium, found.write_report(tmp_path / "report.html"), 390, unfolded=False
    ) as page:
        assert {"plan: free", "plan: paid"} <= set(drawn_text(page, "trend"))
        assert (page.evaluate(OVERFLOW), page.evaluate(CLIPPED)) == (0, [])
