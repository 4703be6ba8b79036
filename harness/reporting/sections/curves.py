"""ROC, precision-recall, calibration and decision curves."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from harness.metrics.families import NET_BENEFIT, find_family, read_number
from harness.reporting.blocks import Gallery, Picture
from harness.reporting.figures.curves import (
    N_CALIBRATION_BINS,
    CalibrationCurve,
    PooledCurves,
    draw_calibration,
    draw_decision_curves,
    draw_precision_recall,
    draw_roc,
    trace_net_benefit,
)
from harness.reporting.palette import Palette
from harness.reporting.section import Section
from harness.reporting.wording import describe_undrawn, name_split
from harness.results import Leaderboard, Results


def plot_curves(leaderboard: Leaderboard, results: Results) -> Iterator[Gallery]:
    palette = Palette.of(results)
    scored = palette.select_scored(leaderboard)
    curves = {name: curve for name in scored if (curve := PooledCurves.of(scored[name]))}
    if not curves:
        return
    problem, partition = leaderboard.benchmark.problem, leaderboard.benchmark.partition
    if problem.positive is None:
        kind = "label" if problem.multilabel else "class"
        sentences = [f"Each curve is the mean over every {kind} against the rest."]
        prevalence, subject = None, "every label" if problem.multilabel else "the likeliest class"
    else:
        sentences = [f'The positive class is "{problem.classes[problem.positive]}".']
        prevalence = float(problem.score_shares(partition.test_rows)[problem.positive])
        subject = "the positive class"
    sentences.append("Dashed lines mark chance.")
    if len(partition.splits) > 1:
        split = name_split(partition)
        averaged = f"roc_auc and average_precision are averaged by {split}, so they differ"
        if problem.prevalence is not None:
            averaged = f"roc_auc is averaged by {split}, so it differs"
        sentences.append(
            f"The curves pool the test rows of all {split}s. The leaderboard's {averaged} from the "
            "areas drawn here."
        )
    notes = [" ".join([*sentences, *describe_undrawn(leaderboard, curves)])]

    colours = palette.get_colours(curves)
    draw = partial(draw_precision_recall, curves, colours, prevalence)
    pictures = [
        Picture("roc", partial(draw_roc, curves, colours), "ROC curves"),
        Picture("precision_recall", draw, "Precision-recall curves"),
    ]
    if bins := {n: CalibrationCurve.of(one) for n, one in scored.items() if one.probabilistic}:
        draw = partial(draw_calibration, bins, palette.get_colours(bins))
        pictures.append(Picture("calibration", draw, "Calibration curves"))
        notes.append(
            f"Calibration: probabilities of {subject} in {N_CALIBRATION_BINS} bins, on the "
            "diagonal if they can be trusted. A small dot holds few rows, and may stray by chance."
        )
    yield Gallery(pictures, notes)


def plot_decision_curves(leaderboard: Leaderboard, results: Results) -> Iterator[Gallery]:
    """Draw the net benefit at every threshold, if it is reported at some."""
    asked = [read_number(m) for m in leaderboard.greater_is_better if find_family(m) is NET_BENEFIT]
    palette, benchmark = Palette.of(results), leaderboard.benchmark
    scored = {
        name: one for name, one in palette.select_scored(leaderboard).items() if one.probabilistic
    }
    if not asked or not scored or (positive := benchmark.problem.positive) is None:
        return
    prevalence = float(benchmark.problem.score_shares(benchmark.partition.test_rows)[positive])
    highest = max(min(2.5 * max(*asked, prevalence), 0.95), *asked)
    thresholds = np.linspace(0, highest, 101)[1:]
    curves = {name: trace_net_benefit(one, thresholds) for name, one in scored.items()}
    draw = partial(
        draw_decision_curves, thresholds, curves, palette.get_colours(curves), prevalence
    )
    key = (
        "Net benefit counts true positives per row, less false positives weighed by the odds of "
        "the threshold. A classifier is worth using at the thresholds where it lies above both "
        "acting on every row (dashed) and on none (0)."
    )
    notes = [" ".join([key, *describe_undrawn(leaderboard, curves)])]
    yield Gallery([Picture("decision_curve", draw, "Decision curves", wide=True)], notes)


CURVES = Section(name="curves", title="Curves", for_leaderboard=plot_curves, outputs=("html",))
DECISION_CURVES = Section(
    name="decision_curves",
    title="Decision curve",
    for_leaderboard=plot_decision_curves,
    outputs=("html",),
)
