"""Results -> HTML and the figures in it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import jinja2
from markupsafe import Markup

from harness.reporting import outline
from harness.reporting.blocks import Column
from harness.reporting.figures import canvas
from harness.reporting.page.parts import Gallery, Part, Picture, Section
from harness.reporting.page.sections import opening, sections
from harness.reporting.palette import Palette
from harness.results import Results
from harness.text import clip_text, escape_controls, shorten_names

BYTES_AT_MOST = 1_950_000
_LIMITS = (120, 60, 20, 6, 3)
"""How many rows a table and parts a section may show. The first limit that fits the size holds."""


@dataclass(frozen=True)
class Page:
    html: str
    figures: dict[str, str]


def render(results: Results, *, whole: bool) -> Page:
    """Render a whole document, or else a fragment whose styles apply only within it."""
    palette = Palette.of(results)
    with canvas.styled():
        body = list(sections(results, palette))
    template = _environment().get_template("report.html")
    content = {
        "whole": whole,
        "title": results.options.name,
        "subject": outline.subject(results),
        "opening": opening(results),
        "sections": body,
        "colour": palette,
    }
    for most in _LIMITS:
        html = template.render(content, most=most)
        if len(html.encode()) <= BYTES_AT_MOST:
            break
    return Page(html, {picture.name: picture.svg for picture in _pictures(body)})


def _pictures(parts: Iterable[Part]) -> Iterator[Picture]:
    for part in parts:
        if isinstance(part, Section):
            yield from _pictures(part.parts)
        elif isinstance(part, Gallery):
            yield from (item for item in part.items if isinstance(item, Picture))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.reporting.page", "templates"),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "clipped": clip_text,
        "shortened": shorten_names,
        "kind": lambda part: type(part).__name__,
        "wordy": _wordy,
    }
    return environment


def _wordy(column: Column) -> bool:
    """Say whether a column may wrap. Short names and figures read better unbroken."""
    long = any(len(cell.text) > 16 or len(cell.aside) > 30 for cell in column.cells)
    return long and column.role == "words"


def _shown(value: object) -> object:
    """Escaping leaves control codes as they are."""
    plain = isinstance(value, str) and not isinstance(value, Markup)
    return escape_controls(str(value)) if plain else value
