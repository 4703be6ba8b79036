"""Figures laid out by hand in points, since matplotlib's layout engines draw everything twice."""

import io
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import IdentityTransform
from rich.cells import cell_len

from harness.text import shorten_names

SMALL, WIDE = 300, 600
"""Widths at which a point is about a pixel: two small figures fit a frame of 630."""
INK, FAINT, RULE = "#1f2328", "#59636e", "#d1d9e0"
CHARACTER = 6.1
"""The mean width of a character."""

_LEGEND_LINE = 15
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "harness",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 10.5,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.edgecolor": RULE,
    "axes.labelcolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.titley": 1.0,
    "grid.color": "#eef1f4",
    "lines.linewidth": 1.6,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.pad": 2,
    "ytick.major.pad": 2,
}
_GLOBAL_RULE = re.compile(r"<style.*?</style>")
_GROUP_ID = re.compile(r'<g id="\w+"')
_EXCESS_DIGITS = re.compile(r"(?<=\.\d\d)\d+")


@contextmanager
def styled() -> Iterator[None]:
    """Draw in our style, whatever the user's settings, and leave theirs as they were."""
    defaults = {k: v for k, v in matplotlib.rcParamsDefault.items() if k != "backend"}
    with matplotlib.rc_context(defaults | _STYLE), warnings.catch_warnings():
        # Text stays text, so the reader's fonts draw it. matplotlib's own only measure it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def sheet(width: float, height: float, margins: tuple[float, float, float, float]) -> Axes:
    """Return the axes of a new figure. The margins are left, top, right and bottom."""
    left, top, right, bottom = margins
    figure = Figure(figsize=(width / 72, height / 72), dpi=72)
    size = (1 - (left + right) / width, 1 - (top + bottom) / height)
    return figure.add_axes((left / width, bottom / height, *size))


def chart(title: str, x: str, y: str, legend: Mapping[str, str], width: int = SMALL) -> Axes:
    """Return labelled axes above a legend of names and their colours."""
    names = fitting(list(legend), width - 40)
    places: list[tuple[float, int]] = []
    left, line = 8.0, 0
    for name in names:
        room = width_of([name]) + 19
        if left + room > width and places:
            left, line = 8.0, line + 1
        places.append((left, line))
        left += room + 12
    bottom = 44 + _LEGEND_LINE * (line + 1)
    axes = sheet(width, 226 + bottom, (48, 26, 12, bottom))
    for name, colour, (left, line) in zip(names, legend.values(), places, strict=True):
        middle = bottom - 48 - _LEGEND_LINE * line
        key = Line2D([left, left + 13], [middle] * 2, color=colour, linewidth=3)
        key.set_transform(IdentityTransform())
        axes.figure.add_artist(key)
        write(axes, left + 19, middle, name)
    headed(axes, title)
    write(
        axes, (width + 36) / 2, bottom - 26, fitting([x], width - 60)[0], ha="center", color=FAINT
    )
    write(axes, 8, bottom + 100, fitting([y], 220)[0], ha="center", rotation=90, color=FAINT)
    axes.grid(True)
    axes.locator_params(nbins=5)
    return axes


def headed(axes: Axes, title: str) -> None:
    box = axes.figure.bbox
    write(axes, 2, box.height - 10, fitting([title], box.width * 0.92)[0], weight="bold")


def write(axes: Axes, x: float, y: float, text: str, **style: Any) -> None:
    """Put text at a place in points from the figure's lower left corner."""
    box = axes.figure.bbox
    axes.figure.text(x / box.width, y / box.height, text, va="center", **style)


def fitting(names: list[str], room: float) -> list[str]:
    """Shorten names to so many points, allowing for characters of double width."""
    most = int(room / CHARACTER)
    options = (shorten_names(names, width) for width in range(most, 5, -2))
    return next(short for short in options if all(cell_len(name) <= most for name in short))


def width_of(names: list[str]) -> float:
    return max(map(cell_len, names), default=0) * CHARACTER


def svg(axes: Axes) -> str:
    """Return the figure as SVG that serves both as a file and inside a page."""
    # Unless it is told where its label goes, an axis measures all its ticks, even for an empty one.
    axes.xaxis.set_label_coords(0, 0)
    axes.yaxis.set_label_coords(0, 0)
    buffer = io.StringIO()
    assert isinstance(axes.figure, Figure)
    blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    FigureCanvasSVG(axes.figure).print_svg(buffer, metadata=blank)  # type: ignore[no-untyped-call]
    text = buffer.getvalue()
    # matplotlib's one rule of style would apply to the whole page, and its ids would repeat.
    text = _GROUP_ID.sub("<g", _GLOBAL_RULE.sub("", text[text.index("<svg") :]))
    text = re.sub(r'<path d="[^"]*"', lambda path: _EXCESS_DIGITS.sub("", path[0]), text)
    return text.replace("<svg ", '<svg stroke-linejoin="round" ', 1)
