"""How far each classifier of a race was from the winner, split by split."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from harness.arrays import Floats
from harness.reporting.figures import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_race(
    metric: str, gaps: Mapping[str, Floats], colours: Mapping[str, str], n_splits: int
) -> "Axes":
    """`gaps` has each classifier's mean gap after each of its splits. Few have `colours`."""
    label = f"mean {metric}, less the winner's"
    axes = canvas.make_chart("The race", "splits fitted", label, colours, canvas.WIDE)
    for name in sorted(gaps, key=colours.__contains__):
        own, colour = gaps[name], colours.get(name, canvas.GREY)
        axes.plot(np.arange(len(own)) + 1, own, color=colour, lw=1.6 if name in colours else 0.7)
        if len(own) < n_splits:
            axes.plot(len(own), own[-1], color=colour, marker="x", markersize=5)
    # The few that were far behind would squeeze the close ones into one line.
    ends = np.abs([own[-1] for own in gaps.values() if not np.isnan(own[-1])])
    if (reach := 3 * float(np.median(ends))) > 0:
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, -reach), min(high, reach))
    axes.locator_params("x", integer=True)
    return axes
