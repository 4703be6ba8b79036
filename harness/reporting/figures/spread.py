"""A strip of dots for each classifier: its score on each split."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from harness.arrays import Floats
from harness.reporting.figures import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_DOTS = 50
"""With more splits than this, the dots are this many quantiles of their scores."""
_ROW_HEIGHT = 22


def draw_spread(
    title: str,
    metric: str,
    scores: Mapping[str, Floats],
    estimates: Mapping[str, float],
    colours: Mapping[str, str],
) -> "Axes":
    axes = canvas.make_rows(title, metric, canvas.wrap(list(scores)), _ROW_HEIGHT)
    for row, (name, dots) in enumerate(scores.items()):
        if len(dots) > MAX_DOTS:
            dots = np.quantile(dots, np.linspace(0, 1, MAX_DOTS), method="nearest")
        # Multiples of the golden ratio scatter evenly, so that equal scores do not hide each other.
        jitter = (np.arange(len(dots)) * 0.618 + 0.5) % 1 * 0.5 - 0.25
        axes.plot(dots, jitter - row, "o", color=colours[name], markersize=5, alpha=0.7, mew=0)
    bars = [estimates[name] for name in scores]
    axes.plot(bars, -np.arange(len(scores)), "|", color=canvas.INK, markersize=17, mew=1.6)
    axes.grid(True, axis="x")
    return axes
