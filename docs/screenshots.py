"""Runs the quickstart in Chromium on the embedded model, as a new user would, and photographs it.

Start `python dev.py lab --no-browser --expose-app-in-browser` with an empty XAGENT_DATA_DIR, then:

    python docs/screenshots.py URL_WITH_TOKEN FOLDER
"""

import shutil
import sys
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright


def command(page: Page, name: str, **arguments: str) -> None:
    page.evaluate("([n, a]) => void jupyterapp.commands.execute(n, a)", [name, arguments])


def photograph(page: Page, path: Path) -> None:
    cell = page.locator(".jp-Cell", has=page.locator(".xa-card"))
    for theme in "Dark", "Light":
        command(page, "apputils:change-theme", theme=f"JupyterLab {theme}")
        page.locator(f"body[data-jp-theme-name='JupyterLab {theme}']").wait_for(state="attached")
        page.locator("#jupyterlab-splash").wait_for(state="detached")
        cell.screenshot(path=path.with_name(f"{path.name}-{theme.lower()}.png"))


def main(url: str, folder: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 2000})
        page.set_default_timeout(900_000)
        page.goto(url)
        page.get_by_text("Python 3 (ipykernel) | Idle").wait_for()
        page.add_style_tag(content=".Toastify { display: none }")  # JupyterLab's own news.
        command(page, "notebook:run-all-cells")

        card = page.locator(".xa-card")
        embedded = card.get_by_role("button", name="The embedded model")
        embedded.wait_for()
        photograph(page, folder / "choice")
        embedded.click()
        began = time.monotonic()

        allow = card.get_by_role("button", name="Allow", exact=True)
        ended = card.locator(".xa-status").get_by_text("Completed")
        while allow.or_(ended).first.wait_for() or not ended.count():
            print(f"{time.monotonic() - began:.0f} s:", card.inner_text(), flush=True)
            photograph(page, folder / "approval")
            allow.click()
            allow.wait_for(state="detached")
        photograph(page, folder / "quickstart")
        page.set_viewport_size({"width": 1200, "height": 1050})
        command(page, "xagent:show-tasks")
        card.scroll_into_view_if_needed()
        page.screenshot(path=folder / "panel.png")
        print(f"{time.monotonic() - began:.0f} s:", card.inner_text())
        print(page.locator(".jp-OutputArea-executeResult").nth(1).inner_text())

        page.set_viewport_size({"width": 1200, "height": 2000})
        card.get_by_role("button", name="Undo…").click()
        preview = card.get_by_role("group", name="Undo")
        preview.get_by_text("Undo this run?").wait_for()
        preview.screenshot(path=folder / "undo.png")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
