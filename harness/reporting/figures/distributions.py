"""Histograms of `y_score`: a class's own rows above a line, and all other rows below it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from harness.arrays import Array, Floats
from harness.metrics.inputs import MetricInput
from harness.predictions import Predictions
from harness.reporting.figures import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

N_BINS = 40
_OTHERS_COLOUR = "#c3cad1"
_ROW_HEIGHT = 56
_TALLEST_BAR = 0.45
"""The height of the tallest bar, as a share of the distance between two histograms."""


@dataclass(frozen=True, eq=False)
class Histogram:
    """How one class's `y_score` spreads from `low` to `high`.

    Attributes:
        own, others: The share of the class's own rows, and of all other rows, in each bin.
    """

    low: float
    high: float
    own: Floats
    others: Floats
    threshold: float | None

    @classmethod
    def of(cls, predictions: Predictions, label: int, threshold: float | None) -> Self:
        inputs = MetricInput.of(predictions)
        y_score, is_own = inputs.require_y_score()[:, label], inputs.indicators[:, label]
        low, high = (0.0, 1.0) if predictions.probabilistic else _find_range(y_score, threshold)
        bins = np.clip((y_score - low) / (high - low) * N_BINS, 0, N_BINS - 1).astype(int)
        weights = np.ones(len(inputs)) if inputs.weights is None else inputs.weights
        own, others = (
            np.bincount(bins[rows], weights[rows], N_BINS) / (weights[rows].sum() or 1)
            for rows in (is_own, ~is_own)
        )
        return cls(low, high, own, others, threshold)


def _find_range(y_score: Array, threshold: float | None) -> tuple[float, float]:
    finite = np.append(y_score[np.isfinite(y_score)], [] if threshold is None else [threshold])
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    return (low, high) if low < high else (low - 1, high + 1)


def draw_histograms(
    title: str, histograms: Mapping[str, Histogram], colours: Mapping[str, str]
) -> "Axes":
    """Draw all histograms on the same axes, which is much faster than on one each.

    Each is stretched to the full width. Where their ranges differ, each label gives its own.
    """
    labels = canvas.wrap(list(histograms), 140)
    ranges = [(one.low, one.high) for one in histograms.values()]
    if len(set(ranges)) == 1:
        low, high = ranges[0]
        ticks = {x: f"{low + x * (high - low):.3g}" for x in (0, 0.5, 1)}
    else:
        ticks = {0: "lowest", 1: "highest"}
        labels = [
            f"{label}\n{low:.3g} to {high:.3g}"
            for label, (low, high) in zip(labels, ranges, strict=True)
        ]
    xlabel = "predicted probability" if set(ranges) == {(0, 1)} else "score"
    axes = canvas.make_rows(title, xlabel, labels, _ROW_HEIGHT)
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set_xlim(-0.005, 1.005)
    axes.grid(True, axis="y", color=canvas.RULE)
    x = np.repeat(np.linspace(0, 1, N_BINS + 1), 2)
    for row, (name, histogram) in enumerate(histograms.items()):
        shares = np.array([histogram.own, histogram.others])
        heights = _TALLEST_BAR * np.sqrt(shares / shares.max())
        above, below = (np.pad(np.repeat(side, 2), 1) for side in heights)
        axes.fill(x, above - row, color=colours[name], linewidth=0)
        axes.fill(x, -below - row, color=_OTHERS_COLOUR, linewidth=0)
        if histogram.threshold is not None:
            at = (histogram.threshold - histogram.low) / (histogram.high - histogram.low)
            axes.plot([at, at], [-row - 0.4, -row + 0.4], color=canvas.INK, linewidth=1.2)
    return axes
