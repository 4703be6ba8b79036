"""The score on each split."""

from collections.abc import Iterator

import numpy as np

from harness.reporting.figures import canvas
from harness.reporting.figures.curves import left_out
from harness.reporting.leaderboard import learners
from harness.reporting.page.parts import Gallery, Picture
from harness.reporting.palette import Palette
from harness.results import Panel

CLASSIFIERS_AT_MOST = 30
DOTS_AT_MOST = 50
_ROW = 22


def spread(panel: Panel, palette: Palette) -> Iterator[Gallery]:
    if panel.partition and len(panel.partition.test_rows) == len(panel.partition.splits):
        return  # The score of a single row is only right or wrong.
    folds = panel.tables["folds"]
    folds = folds[folds.metric == panel.rank_by].dropna(subset="value")
    by_name = {name: values.to_numpy() for name, values in folds.groupby("classifier").value}
    several = [name for name in learners(panel) if len(by_name.get(name, ())) > 1]
    scores = {name: by_name[name] for name in several[:CLASSIFIERS_AT_MOST]}
    if not scores:
        return
    names, height = canvas.fitting(list(scores), 250), _ROW * len(scores) + 48
    axes = canvas.sheet(canvas.WIDE, height, (canvas.width_of(names) + 16, 26, 20, 22))
    title = f"{panel.rank_by} on each split"
    canvas.headed(axes, title)
    for index, (name, values) in enumerate(scores.items()):
        dots = values
        if len(values) > DOTS_AT_MOST:
            dots = np.quantile(values, np.linspace(0, 1, DOTS_AT_MOST), method="nearest")
        # Multiples of the golden ratio scatter evenly, so that equal scores do not hide each other.
        heights = (np.arange(len(dots)) * 0.618 + 0.5) % 1 * 0.5 - 0.25 - index
        axes.plot(dots, heights, "o", color=palette(name), markersize=5, alpha=0.7, mew=0)
        canvas.write(axes, 2, height - 26 - _ROW * (index + 0.5), names[index])
    estimates = [panel.estimate(name, panel.rank_by).value for name in scores]
    axes.plot(estimates, -np.arange(len(scores)), "|", color=canvas.INK, markersize=17, mew=1.6)
    axes.set(ylim=(0.5 - len(scores), 0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.locator_params("x", nbins=5)
    axes.grid(True, axis="x")
    thinned = any(len(values) > DOTS_AT_MOST for values in scores.values())
    dot = f"Dots are {DOTS_AT_MOST} quantiles of the splits" if thinned else "A dot is a split"
    note = f"{dot}, and the bar is the estimate. This spread is no confidence interval."
    picture = Picture("fold_spread", canvas.svg(axes), title, wide=True)
    yield Gallery([picture], [" ".join([note, *left_out(panel, scores)])])
