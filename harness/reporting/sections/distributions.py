"""The distribution of `y_score` within each class."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from harness.reporting.blocks import Gallery, Picture
from harness.reporting.figures.distributions import Histogram, draw_histograms
from harness.reporting.palette import Palette
from harness.reporting.section import Section
from harness.reporting.wording import describe_undrawn
from harness.results import Leaderboard, Results

MAX_CLASSES = 12


def plot_distributions(leaderboard: Leaderboard, results: Results) -> Iterator[Gallery]:
    """With two classes, draw each classifier. With more, draw each class of the best one."""
    palette = Palette.of(results)
    if not (scored := palette.select_scored(leaderboard)):
        return
    problem = leaderboard.benchmark.problem
    classes, positive = problem.classes, problem.positive
    if positive is not None:
        histograms = {n: Histogram.of(one, positive, one.threshold) for n, one in scored.items()}
        colours = palette.get_colours(scored)
        title = f'Scores for "{classes[positive]}"'
        notes = [
            f'Rows that are "{classes[positive]}" stand above each line, '
            f'and "{classes[1 - positive]}" below.'
        ]
        omissions = describe_undrawn(leaderboard, scored)
    else:
        name, best = next(iter(scored.items()))
        labels = np.sort(np.argsort(-problem.class_counts, kind="stable")[:MAX_CLASSES])
        histograms = {classes[i]: Histogram.of(best, i, best.rule.threshold) for i in labels}
        colours = dict.fromkeys(histograms, palette.get_colour(name))
        kind = "label" if problem.multilabel else "class"
        title = f"Scores of {name} for each {kind}"
        notes = [f"Rows of the {kind} stand above its line, and all others below."]
        omissions = []
        if len(labels) < len(classes):
            omissions.append(f"The {len(labels)} commonest of {len(classes)} are drawn.")
    if any(histogram.threshold is not None for histogram in histograms.values()):
        notes.append("The upright line is the threshold.")
    notes.append("Heights go by the square root of the share of rows, so that the tails show.")
    draw = partial(draw_histograms, title, histograms, colours)
    picture = Picture("score_distributions", draw, title, wide=True)
    yield Gallery([picture], [" ".join([*notes, *omissions])])


DISTRIBUTIONS = Section(
    name="distributions",
    title="Score distributions",
    for_leaderboard=plot_distributions,
    outputs=("html",),
)
