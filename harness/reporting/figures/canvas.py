"""New figures in the report's style, and their conversion to SVG.

Titles, labels and legends are matplotlib's own. Margins are fixed, because a layout engine measures
every text several times, which makes a report take over half as long again. Lengths are in points.
"""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from rich.cells import cell_len

from harness.text import escape_controls, shorten_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SMALL, WIDE = 300, 400
"""Two small figures fit MLflow's frame of 630 pixels, and a wide one can be read on a phone."""
INK, FAINT, RULE, GREY = "#1f2328", "#59636e", "#d1d9e0", "#8d949c"
DASHED: dict[str, Any] = {"color": GREY, "lw": 0.9, "ls": (0, (3, 3)), "zorder": 1}
"""The style of a line of reference."""
TITLE_HEIGHT = 26

_CHARACTER_WIDTH = 6.1
_BROAD_CHARACTER = re.compile(r"[A-Z<>=+%&@#]")
_CHART_HEIGHT = 200
_LINE_HEIGHT, _MAX_LABEL_LINES = 14, 4
_LEGEND_ROW_HEIGHT, _LEGEND_HANDLE_WIDTH = 15, 32
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "harness",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 10.5,
    "font.sans-serif": ["DejaVu Sans"],
    "figure.titlesize": "medium",
    "figure.titleweight": "bold",
    "axes.edgecolor": RULE,
    "axes.labelcolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.titley": 1.0,
    "grid.color": "#eef1f4",
    "lines.linewidth": 1.6,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.6,
    "legend.labelspacing": 0.35,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.pad": 2,
    "ytick.major.pad": 2,
}
_STYLE_ELEMENT = re.compile(r"<style.*?</style>")
_GROUP_ID = re.compile(r'<g id="\w+"')
_EXCESS_DIGITS = re.compile(r"(?<=\.\d\d)\d+")


class Margins(NamedTuple):
    """The room around the axes, for the title, the labels and the legend."""

    left: float
    right: float
    bottom: float
    top: float = TITLE_HEIGHT


def make_axes(title: str, height: float, margins: Margins, width: float = WIDE) -> "Axes":
    """Return the axes of a new figure. `height` is that of the axes, and `width` the figure's."""
    from matplotlib.figure import Figure

    height += margins.top + margins.bottom
    figure = Figure(figsize=(width / 72, height / 72), dpi=72)
    figure.subplots_adjust(
        left=margins.left / width,
        right=1 - margins.right / width,
        bottom=margins.bottom / height,
        top=1 - margins.top / height,
    )
    figure.suptitle(_shorten_one(title, 0.92 * width), x=2 / width, y=1 - 4 / height, ha="left")
    return figure.add_subplot()


def make_chart(
    title: str, xlabel: str, ylabel: str, colours: Mapping[str, str], width: float = SMALL
) -> "Axes":
    """Return labelled axes with a grid, above a legend of these names and their colours."""
    from matplotlib.lines import Line2D

    names = shorten(list(colours), width - 40)
    n_columns = _count_legend_columns(names, width)
    legend_height = _LEGEND_ROW_HEIGHT * math.ceil(len(names) / n_columns)
    # The small charts run from 0 to 1, so their tick labels are short.
    left = 46 if width == SMALL else 60
    axes = make_axes(title, _CHART_HEIGHT, Margins(left, 18, 44 + legend_height), width)
    axes.set_xlabel(_shorten_one(xlabel, width - 70))
    axes.set_ylabel(_shorten_one(ylabel, _CHART_HEIGHT + 20))
    axes.grid(True)
    axes.locator_params(nbins=5)
    handles = [Line2D([], [], color=colour, linewidth=3) for colour in colours.values()]
    legend = axes.figure.legend(handles, [""] * len(names), loc="lower left", ncols=n_columns)
    # Before 3.10, matplotlib leaves out an entry whose label starts with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    return axes


def _count_legend_columns(names: Sequence[str], width: float) -> int:
    """Return the number of columns that fits the names into the width in the fewest rows."""
    for n_rows in range(1, len(names)):
        columns = np.array_split(names, math.ceil(len(names) / n_rows))
        if sum(estimate_width(column) + _LEGEND_HANDLE_WIDTH for column in columns) <= width:
            return len(columns)
    return 1


def make_rows(title: str, xlabel: str, labels: Sequence[str], row_height: float) -> "Axes":
    """Return axes with a labelled row at each of y = 0, -1, -2 and so on."""
    margins = Margins(estimate_width(labels) + 16, 26, 38)
    axes = make_axes(title, max(row_height, estimate_height(labels)) * len(labels), margins)
    axes.set_xlabel(_shorten_one(xlabel, WIDE - margins.left - margins.right + 30))
    axes.locator_params("x", nbins=4)
    axes.set_yticks(range(0, -len(labels), -1), labels)
    axes.set_ylim(0.5 - len(labels), 0.5)
    axes.tick_params("y", labelcolor=INK, pad=4)
    axes.spines["left"].set_visible(False)
    return axes


def shorten(names: Sequence[str], width: float) -> list[str]:
    """Shorten names to a width, allowing for characters that are twice as wide as others."""
    n_cells = int(width / _CHARACTER_WIDTH)
    attempts = (shorten_names(names, length) for length in range(n_cells, 5, -2))
    return next(short for short in attempts if all(cell_len(name) <= n_cells for name in short))


def wrap(names: Sequence[str], width: float = 160) -> list[str]:
    """Break names into a few lines. Only those that are still too long are shortened."""
    n_cells = int(width / _CHARACTER_WIDTH)

    def break_into_lines(name: str) -> list[str]:
        n_characters = n_cells * len(name) // max(1, cell_len(name))
        return textwrap.wrap(name, max(1, n_characters), replace_whitespace=False) or [name]

    lines = [break_into_lines(escape_controls(name)) for name in names]
    if any(len(own) > _MAX_LABEL_LINES for own in lines):
        lines = list(map(break_into_lines, shorten(names, (_MAX_LABEL_LINES - 0.8) * width)))
    return ["\n".join(own) for own in lines]


def estimate_height(labels: Iterable[str]) -> float:
    """Estimate the height of a row that holds the label with the most lines."""
    return _LINE_HEIGHT * max(label.count("\n") + 1 for label in labels) + 3


def _shorten_one(text: str, width: float) -> str:
    return shorten([text], width)[0]


def estimate_width(texts: Iterable[str]) -> float:
    """Estimate the width of the longest line. The real one depends on the reader's fonts."""
    lines = (line for text in texts for line in text.split("\n"))
    widths = (cell_len(line) + 0.4 * len(_BROAD_CHARACTER.findall(line)) for line in lines)
    return max(widths, default=0) * _CHARACTER_WIDTH


def draw_svg(draw: Callable[[], "Axes"]) -> str:
    """Draw a figure as SVG that serves both as a file and inside a page.

    The user's own matplotlib settings have no effect on it, and are left as they were.
    """
    import matplotlib
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure

    buffer = io.StringIO()
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with matplotlib.rc_context(defaults | _STYLE), warnings.catch_warnings():
        # Text stays text, so the reader's fonts draw it. matplotlib's own only measure it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw().figure
        assert isinstance(figure, Figure)
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        FigureCanvasSVG(figure).print_svg(buffer, metadata=blank)  # type: ignore[no-untyped-call]
    svg = buffer.getvalue()
    # Inside a page, matplotlib's style element would apply to all of it, and its ids would repeat.
    svg = _GROUP_ID.sub("<g", _STYLE_ELEMENT.sub("", svg[svg.index("<svg") :]))
    svg = re.sub(r'<path d="[^"]*"', lambda path: _EXCESS_DIGITS.sub("", path[0]), svg)
    return svg.replace("<svg ", '<svg stroke-linejoin="round" ', 1)
