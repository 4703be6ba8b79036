"""Scores, targets and decision rules in words that need no knowledge of the metrics."""

import math

import numpy as np

from harness.benchmark import Benchmark, ClassifierResult
from harness.metrics.inputs import MetricInput
from harness.results import Leaderboard
from harness.text import (
    digits_for,
    format_level,
    format_number,
    format_rows,
    format_threshold,
    name_column,
)

_UNTELLING_TARGETS = ("target", "y", "label", "labels", "class", "truth")
_SHARES_OF_ROWS = {
    "accuracy": "is right for about {} of 100 rows",
    "error_rate": "is wrong for about {} of 100 rows",
    "balanced_accuracy": "is right for about {} of 100 rows of the average class",
}
_SHARES_WITH_TWO_CLASSES = {
    "recall": 'finds about {} of 100 "{positive}" rows',
    "precision": 'is right for about {} of 100 rows that it calls "{positive}"',
    "specificity": 'is right for about {} of 100 "{negative}" rows',
    "fpr": 'raises a false alarm for about {} of 100 "{negative}" rows',
    "roc_auc": 'ranks a "{positive}" row above a "{negative}" row about {} times in 100',
}


def count_digits(leaderboard: Leaderboard) -> int:
    """Return how many decimals the leaderboard's scores are shown with."""
    best = leaderboard.estimate(leaderboard.order[0])
    return digits_for(best.high - best.low)


def _name_classes(benchmark: Benchmark) -> dict[str, str]:
    """Return the positive and the negative class, or nothing if there is no positive one."""
    problem = benchmark.problem
    if not benchmark.has_predictions or (positive := problem.positive) is None:
        return {}
    return {"positive": problem.classes[positive], "negative": problem.classes[1 - positive]}


def describe_purpose(benchmark: Benchmark) -> str:
    """Say what is predicted, with a leading space. It is empty for a table of scores."""
    if not benchmark.has_predictions:
        return ""
    targets = [name for name, role in benchmark.dataset.columns.items() if role == "target"]
    if benchmark.problem.multilabel:
        return f" to predict the {len(benchmark.problem.classes)} labels"
    if targets and targets[0].lower() not in _UNTELLING_TARGETS and not targets[0].isdecimal():
        return f" to predict {name_column(targets[0])}"
    if classes := _name_classes(benchmark):
        return ' to tell "{positive}" from "{negative}"'.format(**classes)
    return f" to tell the {len(benchmark.problem.classes)} classes apart"


def find_share_wording(leaderboard: Leaderboard) -> str | None:
    """Return the words for a ranking metric that can be told as so many of 100."""
    benchmark, metric = leaderboard.benchmark, leaderboard.rank_by
    if not benchmark.has_predictions:  # A table may hold percentages, or any metric by this name.
        return None
    if benchmark.problem.multilabel:
        return "gets every label right for about {} of 100 rows" if metric == "accuracy" else None
    if _name_classes(benchmark) and metric in _SHARES_WITH_TWO_CLASSES:
        return _SHARES_WITH_TWO_CLASSES[metric]
    return _SHARES_OF_ROWS.get(metric)


def _format_of_100(share: float, digits: int) -> str:
    """Round a share of 100, but never to all or none of them."""
    texts = (format_number(100 * share, n) for n in range(digits, digits + 4))
    is_extreme = share in (0, 1)
    return next((x for x in texts if is_extreme or float(x) not in (0, 100)), f"{100 * share:g}")


def _count_digits_of_100(leaderboard: Leaderboard) -> int:
    best = leaderboard.estimate(leaderboard.order[0])
    return count_digits(leaderboard) - (3 if not best.high - best.low < 0.02 else 2)


def format_score(leaderboard: Leaderboard, value: float) -> str:
    """Write a value of the ranking metric in the units of `describe_score`."""
    if find_share_wording(leaderboard):
        return f"{_format_of_100(value, _count_digits_of_100(leaderboard))} of 100"
    number = format_number(value, count_digits(leaderboard))
    return f"{number} a row" if _is_cost(leaderboard) else number


def _is_cost(leaderboard: Leaderboard) -> bool:
    return leaderboard.rank_by == "cost" and leaderboard.benchmark.has_predictions


def describe_score(leaderboard: Leaderboard, classifier: str, level: float) -> str:
    """Complete a sentence that starts with the classifier's name, with its score and interval."""
    found, metric = leaderboard.estimate(classifier), leaderboard.rank_by
    figures = (found.value, found.low, found.high)
    if wording := find_share_wording(leaderboard):
        value, low, high = (_format_of_100(x, _count_digits_of_100(leaderboard)) for x in figures)
        text = wording.format(value, **_name_classes(leaderboard.benchmark))
    else:
        value, low, high = (format_number(x, count_digits(leaderboard)) for x in figures)
        text = f"costs about {value} a row" if _is_cost(leaderboard) else f"has {metric} {value}"
    remarks = [] if math.isnan(found.low) else [f"{format_level(level)} CI {low} to {high}"]
    if (ideal := leaderboard.ideals.get(metric)) is not None:
        remarks.append(f"the ideal is {ideal:g}")
    elif not (wording or _is_cost(leaderboard) or leaderboard.greater_is_better[metric]):
        remarks.append("lower is better")
    return f"{text} ({'; '.join(remarks)})" if remarks else text


def has_varying_threshold(result: ClassifierResult) -> bool:
    """Whether the splits have different thresholds, so that the one shown is their median."""
    return len({fit.threshold for fit in result.fits} - {None}) > 1


def describe_threshold(leaderboard: Leaderboard, classifier: str) -> str:
    """Say for which rows a classifier answers with the positive class, if that is known."""
    benchmark = leaderboard.benchmark
    result = benchmark.classifiers[classifier]
    predictions, rule = result.predictions, result.predictions.rule
    if not (classes := _name_classes(benchmark)) or predictions.y_pred is None:
        return ""
    answer, threshold = f'{classifier} answers "{classes["positive"]}"', predictions.threshold
    score = "its probability" if predictions.probabilistic else "its score"
    if threshold is not None and math.isfinite(threshold) and rule.kind != "other_class":
        number = format_threshold(threshold)
        number = f"about {number}" if has_varying_threshold(result) else f"{float(number):.15g}"
        reason = ""
        if rule.kind == "least_cost":
            reason = ", which your costs call for"
        elif rule.kind == "tuned_threshold":
            aim = f"for {rule.criterion}" if rule.limit is None else rule.describe_constraint()
            reason = f", a threshold that was chosen {aim}"
        return f"{answer} where {score} is {number} or more{reason}."
    if rule.kind == "least_cost":
        return f"{answer} where that is expected to cost less for the row."
    y_score = predictions.y_score
    if predictions.probabilistic and y_score is not None and not rule.overrides_predict:
        picked = np.take_along_axis(y_score, predictions.y_pred[:, None], axis=1)
        if (picked >= 0.5 - 1e-12).all():
            return f"{answer} where {score} is over 0.5."
    return ""


def describe_mistakes(result: ClassifierResult, subject: str) -> str:
    """Count the misses and false alarms in 1,000 rows, with any weights and prevalence applied."""
    predictions = result.predictions
    problem = predictions.partition.problem
    if problem.positive is None or predictions.y_pred is None or not len(problem):
        return ""
    counts = MetricInput.of(predictions).counts
    own, label = counts.of_class(problem.positive), problem.classes[problem.positive]
    if not own.actual > 0:
        return ""
    actual, missed, alarms = (
        format_rows(1000 * float(count / counts.total)) for count in (own.actual, own.fn, own.fp)
    )
    return (
        f'In 1,000 rows, {subject} misses {missed} of the {actual} that are "{label}", and raises '
        f"{alarms} false {'alarm' if alarms == '1' else 'alarms'}."
    )
