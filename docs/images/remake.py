"""Remake the docs' image from the guide's finished example.

python docs/images/remake.py examples/event-log/results
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent
WIDTH = 1100


def main(results: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=1.25)
        page.goto((results / "report.html").resolve().as_uri())
        page.wait_for_selector("body[aria-busy=false]")
        bottom = page.locator("#findings").evaluate("(e) => e.getBoundingClientRect().bottom")
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": bottom}
        page.screenshot(path=HERE / "report.png", full_page=True, clip=clip)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
