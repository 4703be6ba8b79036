"""The critical-difference diagram (Demšar, 2006)."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from harness.reporting.figures import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Places = tuple[int, int]
"""Two positions in the order of mean ranks, the better one first."""

_BAR_HEIGHT = 8
_MAX_WIDTH_ON_BOTH_SIDES = 70


def draw_critical_difference(
    title: str,
    mean_ranks: Mapping[str, float],
    colours: Mapping[str, str],
    *,
    n_classifiers: int,
    bars: Sequence[Places],
    dotted: Sequence[Places],
) -> "Axes":
    """Draw the best of `n_classifiers`, with the better half, or all long names, on the left.

    The y axis runs downwards in points, through the bars and then a row for each name.
    """
    ranks, n_left = list(mean_ranks.values()), math.ceil(len(mean_ranks) / 2)
    labels = canvas.wrap(list(mean_ranks))
    if is_one_sided := canvas.estimate_width(labels) > _MAX_WIDTH_ON_BOTH_SIDES:
        n_left = len(ranks)
    row_height = canvas.estimate_height(labels)
    first_row = 10 + row_height / 2 + _BAR_HEIGHT * (len(bars) + len(dotted))
    height = first_row + row_height * n_left
    last_rank = min(n_classifiers, math.ceil(ranks[-1]) + 1)

    side = canvas.estimate_width(labels) + 52
    margins = canvas.Margins(side, 16 if is_one_sided else side, bottom=0, top=60)
    axes = canvas.make_axes(title, height, margins)
    axes.set_xlabel("mean rank (1 is the best)")
    axes.xaxis.set_label_position("top")
    axes.set(xlim=(1, last_rank), ylim=(height, 0), yticks=[])
    axes.set_xticks(range(1, last_rank + 1, math.ceil(last_rank / 8)))
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, color=canvas.FAINT)

    overhang = (last_rank - 1) / 60
    for place, (name, rank) in enumerate(mean_ranks.items()):
        if place < n_left:
            x, row, text, align = 1 - overhang, place, f"{labels[place]}  {rank:.2f}", "right"
        else:
            x, row = last_rank + overhang, len(ranks) - 1 - place
            text, align = f"{rank:.2f}  {labels[place]}", "left"
        y = first_row + row_height * row
        axes.plot([rank, rank, x], [0, y, y], color=colours[name], linewidth=1.3, clip_on=False)
        offset = (-4 if align == "right" else 4, 0)
        axes.annotate(
            text,
            (x, y),
            offset,
            textcoords="offset points",
            ha=align,
            va="center",
            annotation_clip=False,
        )
    for index, (a, b) in enumerate([*bars, *dotted]):
        ends = [ranks[a], ranks[b]], [9 + _BAR_HEIGHT * index] * 2
        if index < len(bars):
            axes.plot(*ends, "s-", color=canvas.INK, linewidth=3.5, markersize=2.5, clip_on=False)
        else:
            axes.plot(*ends, "o:", color=canvas.INK, linewidth=1.2, markersize=3.5, clip_on=False)
    return axes
