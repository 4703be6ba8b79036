import re
import shutil
import zlib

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
HIDDEN_STANDINGS = """() => [...document.querySelectorAll("td.words:last-child")].filter(cell =>
    cell.checkVisibility() && /better|worse|can't tell/.test(cell.innerText)
    && cell.getBoundingClientRect().right > innerWidth
).map(cell => cell.innerText)"""
SMALLEST_FIGURE_TEXT = """() => [...document.querySelectorAll("svg text")].reduce((least, text) => {
    const {a, b} = text.getScreenCTM();
    return Math.min(least, parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b));
}, Infinity)"""
VISIBLE_CELLS = """() => [...document.querySelectorAll("td, th, p")]
    .filter(one => one.checkVisibility()).map(one => one.textContent)"""
FITS = "frame => frame.scrollWidth <= frame.clientWidth"
BACKGROUND = "one => getComputedStyle(one).backgroundColor"
A4_TEXT_WIDTH = 717
"""The pixels between Chromium's default margins."""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=CHROMIUM)
        yield chromium
        chromium.close()


KINDS = (
    *("binary", "multiclass", "multilabel", "costs", "sweep", "sizes", "datasets"),
    *("awkward", "crowded", "long_names", "validation", "race"),
)


def open_report(browser, folder, width, **settings):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **settings)
    page.goto((folder / "report.html").as_uri())
    return page


@pytest.mark.parametrize("kind", KINDS)
def test_the_report_reads_at_every_width_and_fetches_nothing(browser, reported, kind):
    address, requests = (reported(kind) / "report.html").as_uri(), []
    with browser.new_page(offline=True) as page:
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        shown = []
        for width in (1280, 630, 390):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate(HIDDEN_STANDINGS) == []
            assert page.evaluate(SMALLEST_FIGURE_TEXT) >= 9
            assert page.evaluate(CLIPPED_LABELS) == []
            assert page.evaluate(OVERPRINTED_LABELS) == []
            shown.append(set(page.evaluate(VISIBLE_CELLS)))
            first = page.locator(".main").first
            assert (width == 390 and kind == "sizes") or first.evaluate(FITS), width
        assert shown[0] == shown[1] == shown[2]
    assert requests == [address]


@pytest.mark.parametrize("kind", ["validation", "crowded", "long_names", "sizes"])
def test_paper_gets_all_that_the_screen_has(browser, reported, kind):
    with open_report(browser, reported(kind), 1280) as page:
        folded = set(page.evaluate(VISIBLE_CELLS))
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        on_screen = set(page.evaluate(VISIBLE_CELLS))
        assert folded < on_screen
        page.reload()
        page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 800})
        page.emulate_media(media="print")
        assert set(page.evaluate(VISIBLE_CELLS)) == on_screen
        assert page.evaluate("document.documentElement.scrollWidth") <= A4_TEXT_WIDTH


def test_a_pdf_keeps_the_bars_and_the_shades(browser, reported):
    """Chromium leaves backgrounds out of a PDF unless the page asks for them."""
    with open_report(browser, reported("binary"), 1280) as page:
        shade = page.locator("td.right8, td.right7").first.evaluate(BACKGROUND)
        streams = re.findall(rb"(?s)stream\n(.*?)\nendstream", page.pdf(format="A4"))
    content = b"".join(zlib.decompress(one) for one in streams if one.startswith(b"x"))
    fills = re.findall(rb"([\d.]+) ([\d.]+) ([\d.]+) rg", content)
    painted = {"rgb({}, {}, {})".format(*(round(255 * float(x)) for x in rgb)) for rgb in fills}
    assert shade in painted


def test_forced_colours_keep_the_bars_and_the_shades(browser, reported):
    colours = []
    for settings in ({}, {"forced_colors": "active", "color_scheme": "dark"}):
        with open_report(browser, reported("binary"), 1280, **settings) as page:
            drawn = (".track i", ".track b", ".swatch", "td.right8, td.right7")
            colours.append([page.locator(one).first.evaluate(BACKGROUND) for one in drawn])
    assert colours[0] == colours[1]


def test_long_names_are_whole_in_a_figure_of_rows(browser, reported, made):
    with open_report(browser, reported("long_names"), 1280) as page:
        labels = page.get_by_role("img", name="on each split").locator("text").all_text_contents()
    assert all(name in " ".join(labels) for name in made("long_names").leaderboards[0].ranked)
