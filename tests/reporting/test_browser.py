import shutil

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no Chromium is on PATH")

CLIPPED_LABELS = """() => [...document.querySelectorAll("svg text")].filter(text => {
    const own = text.getBoundingClientRect(), figure = text.closest("svg").getBoundingClientRect();
    return own.left < figure.left - 1 || own.right > figure.right + 1
        || own.top < figure.top - 1 || own.bottom > figure.bottom + 1;
}).map(text => text.textContent)"""
OVERPRINTED_LABELS = """() => [...document.querySelectorAll("svg")].flatMap(figure => {
    const texts = [...figure.querySelectorAll("text")];
    const boxes = texts.map(text => text.getBoundingClientRect());
    const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
    return texts.filter((_, index) => boxes.slice(0, index).some(
        other => overlap(boxes[index], other)
    )).map(text => text.textContent);
})"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=CHROMIUM)
        yield chromium
        chromium.close()


@pytest.mark.parametrize(
    "kind",
    [
        *("binary", "multiclass", "multilabel", "costs", "sweep", "sizes", "datasets"),
        *("awkward", "crowded", "long_names", "validation", "race"),
    ],
)
def test_the_report_fits_a_narrow_frame_and_fetches_nothing(browser, reported, kind):
    address, requests = (reported(kind) / "report.html").as_uri(), []
    with browser.new_page(viewport={"width": 630, "height": 800}, offline=True) as page:
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        first = page.locator(".scrolls").first
        assert first.evaluate("table => table.scrollWidth <= table.clientWidth")
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 630
        assert page.evaluate(CLIPPED_LABELS) == []
        assert page.evaluate(OVERPRINTED_LABELS) == []
    assert requests == [address]


def test_the_standings_stay_in_view_beside_many_metrics(browser, reported):
    with browser.new_page(viewport={"width": 820, "height": 800}) as page:
        page.goto((reported("validation") / "report.html").as_uri())
        frame = page.locator(".scrolls", has=page.get_by_text("against the best")).first
        assert frame.evaluate("one => one.scrollWidth > one.clientWidth")
        box = page.get_by_text("against the best").first.bounding_box()
        assert box["x"] + box["width"] <= 820
