"""What can be scored without any feature, and whether a classifier is shown to do better."""

import math
from dataclasses import dataclass

import numpy as np

from harness.benchmark import Benchmark, ClassifierResult
from harness.inference.verdicts import Standing
from harness.metrics.inputs import MetricInput
from harness.results.leaderboard import Leaderboard

ACCURACY_METRICS = ("accuracy", "error_rate")
_SCORES_BY_CHANCE = {"roc_auc": 0.5, "mcc": 0.0, "kappa": 0.0}


@dataclass(frozen=True)
class Guess:
    """The best way to score on the ranking metric without looking at the features.

    Attributes:
        description: Completes "better than ...", as in `always answering "no"`.
        classifier: The dummy classifier that guesses in this way, if the leaderboard has one.
    """

    description: str
    value: float
    classifier: str | None = None


def find_constant_answer(result: ClassifierResult) -> str | None:
    """Return the class that a dummy classifier always predicts, if there is one."""
    y_pred = result.predictions.y_pred
    if not result.info.is_dummy or y_pred is None or y_pred.ndim > 1 or np.ptp(y_pred):
        return None
    return result.predictions.partition.problem.classes[int(y_pred[0])]


def describe_dummy(result: ClassifierResult) -> str:
    """Say what a dummy classifier does, since a name such as "majority" does not."""
    answer = find_constant_answer(result)
    return "guessing without the features" if answer is None else f'always answering "{answer}"'


def find_cheapest_constant(benchmark: Benchmark) -> tuple[str, float] | None:
    """Return the class that costs least if predicted for every tested row, and its mean cost."""
    problem, rows = benchmark.problem, benchmark.partition.test_rows
    if problem.costs is None:
        return None
    costs = problem.score_shares(rows) @ problem.costs
    if (by_row := problem.row_costs(rows)) is not None:
        inputs = MetricInput.of_rows(problem, rows, None, None)
        costs = np.array(
            [inputs.mean(one) for one in by_row[np.arange(len(rows)), inputs.y_true].T]
        )
    return problem.classes[costs.argmin()], float(costs.min())


def find_guess(leaderboard: Leaderboard) -> Guess | None:
    """Return what a classifier must beat to be of any use, if that is known for the metric."""
    benchmark, metric = leaderboard.benchmark, leaderboard.rank_by
    if not benchmark.has_predictions:
        return None
    results, problem = benchmark.classifiers, benchmark.problem
    dummies = {name: results[name] for name in leaderboard.ranked if results[name].info.is_dummy}
    if constant := _find_best_constant(benchmark, metric):
        label, value = constant
        same = (name for name, result in dummies.items() if find_constant_answer(result) == label)
        return Guess(f'always answering "{label}"', value, next(same, None))
    chance = _SCORES_BY_CHANCE.get(metric)
    if metric == "balanced_accuracy" and not problem.multilabel:
        chance = 1 / np.count_nonzero(problem.count_classes(benchmark.partition.test_rows))
    dummy = next(iter(dummies), None)
    if chance is not None:
        return Guess("chance", float(chance), dummy)
    if dummy is None or metric in leaderboard.ideals:
        return None
    return Guess(describe_dummy(dummies[dummy]), leaderboard.estimate(dummy).value, dummy)


def _find_best_constant(benchmark: Benchmark, metric: str) -> tuple[str, float] | None:
    if metric == "cost":
        return find_cheapest_constant(benchmark)
    if metric not in ACCURACY_METRICS or benchmark.problem.multilabel:
        return None
    shares = benchmark.problem.score_shares(benchmark.partition.test_rows)
    accuracy = float(shares.max())
    label = benchmark.problem.classes[shares.argmax()]
    return label, accuracy if metric == "accuracy" else 1 - accuracy


def beats_guess(leaderboard: Leaderboard, classifier: str, guess: Guess) -> bool:
    """Whether a classifier is shown to do better than the guess.

    The paired test decides where there is one, so that this never contradicts the leaderboard.
    Otherwise the classifier's interval does, or without one its score.
    """
    standing = guess.classifier and leaderboard.standing(classifier, guess.classifier)
    if standing and standing.relation != "unavailable" and not _looks_away(standing):
        return standing.relation == "better"
    found, metric = leaderboard.estimate(classifier), leaderboard.rank_by
    bound = found.low if leaderboard.greater_is_better[metric] else found.high
    bound = found.value if math.isnan(bound) else bound
    return classifier != guess.classifier and leaderboard.is_worse(metric, guess.value, bound)


def _looks_away(standing: Standing) -> bool:
    """Whether a one-sided test finds nothing only because it asks about the other side."""
    return standing.p > 0.5 and (standing.low > 0 or standing.high < 0)


def list_ranked_learners(leaderboard: Leaderboard) -> list[str]:
    """Return the ranked classifiers that use the features."""
    results = leaderboard.benchmark.classifiers
    return [name for name in leaderboard.ranked if not results[name].info.is_dummy]


def find_unbeaten_guess(leaderboard: Leaderboard) -> Guess | None:
    """Return the guess, if classifiers that use the features were ranked and none beats it."""
    guess, learners = find_guess(leaderboard), list_ranked_learners(leaderboard)
    if guess is None or not learners:
        return None
    return None if any(beats_guess(leaderboard, name, guess) for name in learners) else guess
