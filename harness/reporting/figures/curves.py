"""ROC, precision-recall and calibration curves, and loss by threshold."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from harness.predictions import Predictions
from harness.reporting.decisions import cheapest_constant
from harness.reporting.figures import canvas, points
from harness.reporting.leaderboard import learners
from harness.reporting.page.parts import Gallery, Picture
from harness.reporting.palette import GREY, Palette
from harness.results import Panel
from harness.text import join_words

_GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": (0, (3, 3)), "zorder": 1}


def scorers(panel: Panel, palette: Palette) -> dict[str, Predictions]:
    """Return the featured classifiers that give scores."""
    given = {name: panel.predictions[name] for name in palette.featured(panel)}
    return {name: one for name, one in given.items() if one.y_score is not None}


def left_out(panel: Panel, drawn: Mapping[str, object]) -> list[str]:
    names = [name for name in learners(panel) if name not in drawn]
    return [f"Not drawn: {join_words(names, most=3)}."] if names else []


def curves(panel: Panel, palette: Palette) -> Iterator[Gallery]:
    given = scorers(panel, palette)
    found = {name: one for name in given if (one := points.Curves.of(given[name]))}
    if not found or panel.partition is None:
        return
    problem, legend = panel.partition.problem, {name: palette(name) for name in found}
    roc = _square("ROC", "false positive rate", "true positive rate", legend, diagonal=True)
    pr = _square("Precision-recall", "recall", "precision", legend, diagonal=False)
    for name, one in reversed(found.items()):
        roc.plot(np.append(0, points.FPR), np.append(0, one.tpr), color=palette(name))
        pr.plot(points.RECALL, one.precision, color=palette(name))
    if problem.positive is not None:
        share = np.mean(problem.y_true[panel.partition.test_rows] == problem.positive)
        pr.plot([0, 1], [share, share], **_GUIDE)
    pictures = [
        Picture("roc", canvas.svg(roc), "ROC curves"),
        Picture("precision_recall", canvas.svg(pr), "Precision-recall curves"),
    ]
    kind = "label" if problem.multilabel else "class"
    notes = [
        f"Each curve is the mean over every {kind} against the rest."
        if problem.positive is None
        else f'The positive class is "{panel.source.positive}".',
        "Dashed lines mark chance.",
    ]
    if len(panel.partition.splits) > 1:
        notes.append(
            "The curves pool the test rows of all splits. The leaderboard's roc_auc and "
            "average_precision are averaged by split, so they differ from the areas drawn here."
        )
    notes = [" ".join([*notes, *left_out(panel, found)])]
    if probabilistic := {name: one for name, one in given.items() if one.probabilistic}:
        pictures.append(_calibration(probabilistic, palette))
        subject = "every label" if problem.multilabel else "the likeliest class"
        subject = subject if problem.positive is None else "the positive class"
        notes.append(
            f"Calibration: probabilities of {subject} in {points.CALIBRATION_BINS} bins, on the "
            "diagonal if they can be trusted. A small dot holds few rows, and may stray by chance."
        )
    yield Gallery(pictures, notes)


def _square(title: str, x: str, y: str, legend: dict[str, str], *, diagonal: bool) -> Axes:
    axes = canvas.chart(title, x, y, legend)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    if diagonal:
        axes.plot([0, 1], [0, 1], **_GUIDE)
    return axes


def _calibration(given: dict[str, Predictions], palette: Palette) -> Picture:
    legend = {name: palette(name) for name in given}
    axes = _square("Calibration", "predicted probability", "observed share", legend, diagonal=True)
    dots = []
    for name, one in reversed(given.items()):
        said, true, share = points.calibration(one)
        axes.plot(said, true, color=palette(name), linewidth=0.9)
        dots += [(*dot, palette(name)) for dot in zip(said, true, share, strict=True)]
    x, y, shares, colours = zip(*dots, strict=True)
    axes.scatter(x, y, 5 + 60 * np.sqrt(shares), colours, linewidths=0, zorder=3, clip_on=False)
    return Picture("calibration", canvas.svg(axes), "Calibration curves")


def by_threshold(panel: Panel, palette: Palette) -> Iterator[Gallery]:
    """Probabilities share an axis. Other scores do not, so only the best of those is drawn."""
    given = scorers(panel, palette)
    if not given or panel.tables["thresholds"].empty:
        return
    groups = {
        "threshold": [name for name in given if given[name].probabilistic],
        "threshold_of_scores": [name for name in given if not given[name].probabilistic][:1],
    }
    pictures = [_losses(panel, names, stem, palette) for stem, names in groups.items() if names]
    notes = ["On all test rows together, so a threshold picked from here would look too good."]
    if any(one.threshold is not None for one in given.values()):
        notes.append("A dot marks the threshold in use (its median, if tuned in each split).")
    if constant := cheapest_constant(panel):
        notes.append(f'The dashed line is the cost of always answering "{constant[0]}".')
    drawn = dict.fromkeys(name for names in groups.values() for name in names)
    yield Gallery(pictures, [" ".join([*notes, *left_out(panel, drawn)])])


def _losses(panel: Panel, names: list[str], stem: str, palette: Palette) -> Picture:
    table, constant = panel.tables["thresholds"], cheapest_constant(panel)
    loss, title = ("cost", "Cost") if constant else ("error_rate", "Error rate")
    score = "probability" if panel.predictions[names[0]].probabilistic else "score"
    legend = {name: palette(name) for name in names}
    y = "mean cost per row" if constant else "error rate"
    axes = canvas.chart(
        f"{title} by threshold", f"threshold on the {score}", y, legend, canvas.WIDE
    )
    for name in reversed(names):
        rows = table[table.classifier == name]
        cuts, losses = rows.threshold.to_numpy(), rows[loss].to_numpy()
        used = np.flatnonzero(cuts == panel.predictions[name].threshold).tolist()
        axes.plot(cuts, losses, color=palette(name), marker="o", markevery=used)
    if constant:
        axes.axhline(constant[1], **_GUIDE)
    axes.set_ylim(bottom=min(0, table[loss].min()))
    return Picture(stem, canvas.svg(axes), f"{title} by threshold", wide=True)
