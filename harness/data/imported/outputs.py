"""From one classifier's columns to its Predictions."""

from collections.abc import Mapping

import numpy as np

from harness.arrays import Floats
from harness.data.cells import quoted
from harness.data.imported.entries import Entry, in_any_column
from harness.errors import HarnessError, listing
from harness.partition import Partition
from harness.predictions import DecisionRule, Predictions
from harness.problem import Problem

_ROUNDING = 1e-6


def refuse_gaps(entry: Entry) -> None:
    gaps = [("score", np.isnan(values)) for values in entry.scores.values()]
    if entry.decisions is not None:
        gaps.append(("prediction", in_any_column(entry.decisions < 0)))
    for what, mask in gaps:
        if mask.any():
            raise HarnessError(
                f"{entry.origin} has no {what} for {entry.row(mask.argmax())}.",
                "Fill it in. Leaving out the rows that a classifier skipped would flatter it.",
            )


def make_predictions(
    entry: Entry, partition: Partition, scored: Mapping[str, int], probabilities: bool | None
) -> tuple[Predictions, list[str]]:
    """Place scores by class. `scored` gives each column's class, or -1 for one that is left out."""
    problem, decisions, rule = partition.problem, entry.decisions, DecisionRule("given")
    if not entry.scores:
        return Predictions(partition=partition, y_pred=decisions, rule=rule), []
    columns = _by_class(entry, problem, scored)
    given = np.column_stack(list(columns.values()))
    single = len(columns) == 1 and not problem.multilabel
    probabilistic = _are_probabilities(
        entry, given, probabilities, not single and not problem.multilabel
    )

    scores = np.full((len(entry), len(problem.classes)), 0.0 if probabilistic else given.min() - 1)
    scores[:, list(columns)] = given.clip(0, 1) if probabilistic else given
    said = "probabilities" if probabilistic else "a ranking, not as probabilities"
    notices = [f"taken as {said} (dataset.probabilities)"]
    if single:
        (code,) = columns
        scores[:, 1 - code] = probabilistic - scores[:, code]
        notices[0] += f"; higher means {quoted(problem.classes[code])}"
    if decisions is None and (single or problem.multilabel):
        rule = DecisionRule("none")
    elif decisions is None:
        decisions, rule = scores.argmax(axis=1), DecisionRule("highest_score")
        notices[0] += "; the highest gives the prediction"
    predictions = Predictions(
        partition=partition,
        y_pred=decisions,
        y_score=scores,
        probabilistic=probabilistic,
        rule=rule,
    )
    return predictions, notices


def _by_class(entry: Entry, problem: Problem, scored: Mapping[str, int]) -> dict[int, Floats]:
    if None in entry.scores:
        if problem.positive is None:
            raise HarnessError(
                f"{entry.origin} has one column of scores, but {len(problem.classes)} classes.",
                "Give a column for each class, and name their common start with --score-prefix.",
            )
        return {problem.positive: entry.scores[None]}
    codes = [scored[str(label)] for label in entry.scores]
    columns = {code: v for code, v in zip(codes, entry.scores.values(), strict=True) if code >= 0}
    if len(columns) < sum(code >= 0 for code in codes):
        raise HarnessError(
            f"{entry.origin} has two score columns for one class.", "Keep one for each class."
        )
    needed = (
        np.arange(len(problem.classes))
        if problem.multilabel
        else np.flatnonzero(problem.class_counts)
    )
    absent = [quoted(problem.classes[code]) for code in needed if code not in columns]
    if absent and not (problem.positive is not None and len(columns) == 1):
        raise HarnessError(
            f"{entry.origin} has no scores for {listing(absent)}.",
            "Give a column for each class, or check --score-prefix.",
        )
    return columns


def _are_probabilities(entry: Entry, scores: Floats, given: bool | None, exclusive: bool) -> bool:
    """Decide what the scores are, and refuse rows that are no probabilities where most are."""
    if given is False:
        return False
    inside = ~in_any_column((scores < -_ROUNDING) | (scores > 1 + _ROUNDING))
    sums = scores.sum(axis=1)
    # Each of the columns may have been rounded to two places.
    drift = min(0.005 * max(scores.shape[1], 2), 0.05) + _ROUNDING
    sound = inside & (np.abs(sums - 1) <= drift) if exclusive else inside
    if not (given or inside.all() or (exclusive and sound.mean() > 0.5)):
        return False
    if not sound.all():
        at = int(sound.argmin())
        fault = f"sum to {sums[at]:.4g}" if inside[at] else "lie outside 0 to 1"
        raise HarnessError(
            f"the probabilities of {entry.row(at)} in {entry.origin} {fault}.",
            "Correct them, or set dataset.probabilities=false to use the scores only for ranking.",
        )
    return True
