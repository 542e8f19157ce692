"""Links, the address, the keyboard and a phone."""

import re

import pytest
from browsing import OVERFLOW, cell, choose, figure, opened, printed_pages, settle, top

FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def follow(page, section):
    page.locator(f"nav a[href='#{section}']").click()
    settle(page)


def visit(page, address):
    """In the same tab."""
    page.evaluate(
        "(to) => new Promise((done) => { onhashchange = () => done(); location.hash = to; })",
        address,
    )
    settle(page)


def test_a_link_takes_the_view_and_the_focus_to_its_section(page):
    follow(page, "accuracy")
    assert 0 <= top(page, "#accuracy") < 80
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.closest('section').id") == "accuracy"
    before = page.evaluate("scrollY")
    page.evaluate("document.querySelector('[name=metric]').focus()")
    assert page.evaluate("scrollY") == before


def test_the_address_holds_the_choices_and_the_section_in_view(page, browser, report_file):
    follow(page, "causes")
    page.locator("#popularity").evaluate("(one) => one.scrollIntoView()")
    page.evaluate(FRAMES)
    choose(page, metric="mrr", grouping="age", k="5")
    address = page.evaluate("location.hash")
    with opened(browser, report_file("planted"), address=address, unfolded=False) as again:
        assert figure(again, "means").locator(".title").inner_text() == "MRR@5 by age, films"
        assert figure(again, "popularity").locator("svg").is_visible()
        assert 0 <= top(again, "#popularity") < 300


def test_a_link_overrides_the_choices_of_the_tab_that_it_is_opened_in(page):
    def title():
        return figure(page, "popularity").locator(".title").inner_text()

    visit(page, "#gaps?dataset=books&k=5&popularity.measure=Gini")
    assert title() == "Gini by age at k = 5, books"
    visit(page, "#gaps?dataset=books")
    assert title() == "Mean popularity by age at k = 10, books"
    visit(page, "#verdicts")
    assert title().endswith("films")


@pytest.mark.parametrize("choice", [{"dataset": "books"}, {"grouping": "age"}])
def test_a_choice_leaves_the_chart_in_view_where_it_was(page, choice):
    chart = "figure[data-chart=tradeoff]:visible"
    page.locator(chart).evaluate("(one) => scrollBy(0, one.getBoundingClientRect().top - 70)")
    before = top(page, chart) - page.locator("#selectors").bounding_box()["height"]
    choose(page, **choice)  # the selectors may grow by a notice
    after = top(page, chart) - page.locator("#selectors").bounding_box()["height"]
    assert after == pytest.approx(before, abs=6)


def test_arrows_move_over_the_cells_as_they_lie_and_mark_the_current_one(page):
    tooltip, plot = page.locator("#vg-tooltip-element"), figure(page, "verdicts").locator(".plot")
    page.mouse.move(0, 0)
    plot.focus()
    path = []
    for key in ("Right", "Right", "Down", "Left", "Left", "Down"):
        page.keyboard.press(f"Arrow{key}")
        path.append(re.search(r"(?s)Group\s+(\S+).*?Model\s+(\S+)", tooltip.inner_text()).groups())
        assert plot.locator(".current").count() == 1
    assert path == [
        *[("F", "ItemKNN"), ("F", "SGL†"), ("M", "SGL†")],
        *[("M", "ItemKNN"), ("M", "ItemKNN"), ("unknown", "ItemKNN")],
    ]
    assert "null" not in tooltip.inner_text()
    page.keyboard.press("Escape")
    assert not plot.locator(".current").count()


def test_a_tooltip_answers_the_mouse_and_goes_with_a_scroll(page):
    tooltip = page.locator("#vg-tooltip-element")
    cell(page, "verdicts").hover(force=True)
    assert re.search(r"Verdict\s+worse", tooltip.inner_text())
    page.mouse.move(0, 0)
    figure(page, "verdicts").locator(".plot").press("ArrowDown")
    page.evaluate(FRAMES)
    assert tooltip.is_visible()
    page.evaluate("scrollBy(0, -100)")
    tooltip.wait_for(state="hidden", timeout=20_000)


def test_a_table_is_copied_as_a_spreadsheet_needs_it(chromium, report_file):
    allowed = {"permissions": ["clipboard-read"]}
    with opened(chromium, report_file("odd names"), unfolded=False, **allowed) as page:
        chart = figure(page, "findings")
        chart.locator("summary").click()
        chart.locator("tbody tr").first.wait_for()
        chart.locator(".copy").click()
        lines = page.evaluate("navigator.clipboard.readText()").splitlines()
    header, *rows = (line.split("\t") for line in lines)
    by_group = {row[1]: dict(zip(header, row, strict=True)) for row in rows}
    assert "'=1+1" in by_group
    assert re.fullmatch(r"-\d+\.\d%", by_group["</script><img src=x>"]["Relative gap"])


def test_on_a_phone_tables_and_selectors_are_whole(chromium, everything, report_file):
    hidden_cells = """(cells) => cells.filter((cell) => {
        const [own, box] = [cell, cell.closest("div")].map((one) => one.getBoundingClientRect());
        return own.right > box.right + 1 || own.bottom > box.bottom + 1; }).length"""
    with opened(chromium, everything.folder / "results/report.html", 360, unfolded=False) as page:
        cells = page.locator("#release td")
        assert cells.count() > 50
        assert (cells.evaluate_all(hidden_cells), page.evaluate(OVERFLOW)) == (0, 0)
    squeezed = """(selects) => selects.filter((select) => {
        const width = select.offsetWidth;
        select.style.cssText = "position: absolute; max-width: none";
        const needed = select.offsetWidth;
        select.style.cssText = "";
        return width < needed; }).length"""
    with opened(chromium, report_file("countries"), 360, unfolded=False) as page:
        selects = page.locator("#selectors select:visible")
        assert (selects.count(), selects.evaluate_all(squeezed)) == (4, 0)


def test_the_first_printed_page_of_several_datasets_has_findings(chromium, report_file, tmp_path):
    with opened(chromium, report_file("planted"), unfolded=False) as page:
        first, second, *_ = printed_pages(page, tmp_path / "report.pdf")
    assert all(words in first for words in ("films: 420 users", "How much", "Bear in mind"))
    assert "books: 420 users" in second
