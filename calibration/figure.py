"""One dot per case: how often each method covers, and how often it errs."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from calibration.fitting import METRICS

PANELS = {
    "interval": ("Coverage of a 95% interval (%)", 95, ["auto", "corrected_t", "t"]),
    "null": ("False wins at the 5% level (%)", 5, ["auto", "corrected_t", "paired_t"]),
}
COLOURS = ("#0072B2", "#E69F00", "#999999")


def draw(rates: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(9, 4), layout="constrained")
    for axes, (question, (title, nominal, methods)) in zip(
        figure.subplots(1, 2, sharey=True), PANELS.items(), strict=True
    ):
        axes.axvline(nominal, color="black", linewidth=0.8)
        for place, (method, colour) in enumerate(zip(methods, COLOURS, strict=True)):
            own = rates[(rates.question == question) & (rates.method == method)]
            height = own.metric.map(METRICS.index) + 0.25 * (place - 1)
            axes.scatter(
                own.rate, height, s=14, color=colour, alpha=0.7, linewidths=0, label=method
            )
        axes.set(title=title, ylim=(len(METRICS) - 0.5, -0.5))
        axes.set_yticks(range(len(METRICS)), METRICS)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.08), ncols=3, frameon=False)
    figure.savefig(path, dpi=100)
