"""Results as HTML. jinja2 and matplotlib are not imported until a page is rendered."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from harness.reporting.blocks import Column, Gallery, Picture, Table, flatten
from harness.reporting.figures.canvas import draw_svg, estimate_width
from harness.reporting.outline import build_outline
from harness.reporting.palette import Palette
from harness.reporting.render.wide_tables import split_for_page
from harness.reporting.wording import describe_subject, write_title
from harness.results import Results
from harness.text import clip_text, escape_controls, shorten_names

if TYPE_CHECKING:
    import jinja2

MAX_BYTES = 1_950_000
_LIMITS = (120, 60, 20, 6, 3)
"""The most rows in a table and blocks in a group. Each is tried until the page is small enough."""


class Shade(NamedTuple):
    """The colours of a tile and of its text."""

    background: str
    ink: str = "#1f2328"


def _blend(colour: tuple[int, int, int], depth: int) -> str:
    """Mix a colour with white. The deepest of the eight shades has 96% of it."""
    return "#" + "".join(f"{round(255 - 0.12 * depth * (255 - part)):02x}" for part in colour)


_SHADES = {"": Shade("#fff"), "self": Shade("#e8ecf0")} | {
    f"{kind}{depth}": Shade(_blend(colour, depth), "#fff" if depth > darkest else "#1f2328")
    for kind, colour, darkest in (("right", (0, 114, 178), 5), ("wrong", (213, 94, 0), 6))
    for depth in range(1, 9)
}


class Page(NamedTuple):
    """The HTML, and the SVG of each figure by the stem of its file."""

    html: str
    figures: dict[str, str]


def render_page(results: Results, *, standalone: bool = True) -> Page:
    """Render a whole document, or else a fragment to put inside another page.

    A document also gets an SVG of each matrix and table of intervals, which the page draws itself.
    """
    outline, environment = build_outline(results, "html"), _make_environment()
    figures = {}
    for block in flatten(group for part in outline for group in part):
        if isinstance(block, Table) and block.figure and standalone:
            figures[block.figure.name] = draw_svg(block.figure.draw)
        for item in block.items if isinstance(block, Gallery) else ():
            if isinstance(item, Picture):
                figures[item.name] = draw_svg(item.draw)
            elif standalone:
                figures[item.name] = environment.get_template("grid.svg").render(grid=item)
    content = {
        "standalone": standalone,
        "title": write_title(results),
        "subject": describe_subject(results),
        "recommendation": [block for group in outline.opening for block in group.blocks],
        "conclusion": [block for group in outline.conclusion for block in group.blocks],
        "groups": [*outline.body, *outline.appendix],
        "figures": figures,
        "colour": Palette.of(results).get_colour,
    }
    for limit in _LIMITS:
        html = environment.get_template("report.html").render(content, limit=limit)
        if len(html.encode()) <= MAX_BYTES:
            break
    return Page(html, figures)


def render_notebook(results: Results) -> str:
    """Return the report as a fragment whose styles do not reach the page around it."""
    return render_page(results, standalone=False).html


@cache
def _make_environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        finalize=_escape_controls,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "clipped": clip_text,
        "shortened": shorten_names,
        "kind": lambda block: type(block).__name__,
        "has_long_words": _has_long_words,
        "label_width": lambda labels: round(1.1 * estimate_width(labels)),
        "split_for_page": split_for_page,
    }
    environment.globals["shades"] = _SHADES
    return environment


def _has_long_words(column: Column) -> bool:
    """Say whether a column may wrap. Short names and numbers read better unbroken."""
    is_long = any(len(cell.text) > 16 or len(cell.aside) > 30 for cell in column.cells)
    return is_long and column.role == "words"


def _escape_controls(value: object) -> object:
    """Escape control codes, which jinja2 does not. Values with `__html__` are finished HTML."""
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return escape_controls(value)
    return value
