"""Chromium on MLflow's UI, in a laptop's window."""

import shutil
from contextlib import contextmanager

import pytest

PATIENCE_MS = 90_000
# The grid places its cells by coordinates, in any order. A cell that is cut off does not count.
READ_COLUMNS = """() => {
    const edge = document.querySelector(".ag-root").getBoundingClientRect().right;
    const box = element => element.getBoundingClientRect();
    const headers = [...document.querySelectorAll(".ag-header-cell")];
    return headers.filter(header => box(header).right <= edge).map(header => [
        header.innerText.trim(),
        [...document.querySelectorAll(".ag-cell")]
            .filter(cell => cell.getAttribute("col-id") === header.getAttribute("col-id"))
            .sort((a, b) => box(a).y - box(b).y)
            .map(cell => (cell.querySelector("a") ?? cell).innerText.trim()),
    ]);
}"""


def expect(locator):
    from playwright import sync_api

    sync_api.expect.set_options(timeout=PATIENCE_MS)
    return sync_api.expect(locator)


@contextmanager
def open_browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (chromium := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("there is no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[offline])
        try:
            yield browser
        finally:
            browser.close()


def new_page(browser, url, *, is_first_visit=False):
    """Open a page in a new profile. Except on a first visit, the assistant's panel is closed."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.set_default_timeout(PATIENCE_MS)
    if not is_first_visit:
        key = "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"
        page.add_init_script(f"localStorage.setItem('{key}', 'true')")
    page.goto(url)
    return page


def read_table(page, awaited):
    """Wait for a cell with this text, and return the columns that are in sight by their titles."""
    expect(page.locator(".ag-cell", has_text=awaited).first).to_be_visible()
    earlier = None
    while (columns := page.evaluate(READ_COLUMNS)) != earlier:  # They slide into their places.
        earlier = columns
        page.wait_for_timeout(500)
    return dict(columns)
