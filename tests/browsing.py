"""Driving the report in a browser."""

import subprocess
from contextlib import contextmanager

# For each figure on show: its chart's name and the number of data marks drawn.
MARKS = """[...document.querySelectorAll("figure")]
    .filter((one) => one.offsetParent).map((figure) =>
    [figure.dataset.chart, figure.querySelectorAll(".role-mark > *").length])"""
UNFOLD = """Promise.all([...document.querySelectorAll("details.more:not([open])")].map((one) =>
    new Promise((done) => Object.assign(one, { ontoggle: () => done(), open: true }))))"""
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
CLIPPED = """[...document.querySelectorAll(".plot")].filter((plot) =>
    plot.scrollWidth > plot.clientWidth + 1).map((plot) => plot.parentElement.dataset.chart)"""


@contextmanager
def opened(browser, path, width=1200, address="", unfolded=True, **options):
    """The drawn page. Any console error, script error or request fails the test."""
    page, trouble = browser.new_page(viewport={"width": width, "height": 900}, **options), []
    page.set_default_timeout(120_000)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on(
        "request", lambda sent: sent.url.startswith(("file:", "data:")) or trouble.append(sent.url)
    )
    page.goto(path.as_uri() + address)
    settle(page)
    if unfolded:
        page.evaluate(UNFOLD)
        settle(page)
    yield page
    page.close()
    assert trouble == []


def settle(page):
    page.wait_for_selector("body[aria-busy=false]")


def choose(page, **choices):
    for name, value in choices.items():
        page.locator(f"#selectors [name={name}]").select_option(value, force=True)
    settle(page)


def figure(page, name):
    return page.locator(f"figure[data-chart={name}]:visible").first


def cell(page, name):
    return figure(page, name).locator(".mark-rect.role-mark path").first


def drawn_text(page, name):
    return [text.strip() for text in figure(page, name).locator("svg text").all_text_contents()]


def notes(page, name):
    """All that stands under a chart, or in its place."""
    shown = figure(page, name).locator(".empty:visible, .missing, .footnotes")
    return " ".join(shown.all_inner_texts())


def find(page, text):
    page.locator("[name=find]").fill(text)
    settle(page)


def top(page, selector):
    return page.locator(selector).evaluate("(one) => one.getBoundingClientRect().top")


def printed_pages(page, path):
    page.pdf(path=path, format="A4")
    return subprocess.check_output(["pdftotext", "-layout", path, "-"], text=True).split("\f")
