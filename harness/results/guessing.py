"""What can be scored without any feature, and whether a classifier is shown to do better."""

import math
from dataclasses import dataclass

import numpy as np

from harness.benchmark import Benchmark, ClassifierResult
from harness.inference.verdicts import Standing
from harness.metrics.catalogue import find_built_in
from harness.metrics.inputs import MetricInput
from harness.results.leaderboard import Leaderboard

ACCURACY_METRICS = ("accuracy", "error_rate")
_GUESSING = "guessing without the features"
_SCORES_BY_CHANCE = {"roc_auc": 0.5, "mcc": 0.0, "kappa": 0.0}
_RATES_OF_ONE_CLASS = ("recall", "fnr", "specificity", "fpr")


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
    return _GUESSING if answer is None else f'always answering "{answer}"'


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


def _is_constrained(benchmark: Benchmark) -> bool:
    return any(one.predictions.rule.limit is not None for one in benchmark.classifiers.values())


def _list_dummies(leaderboard: Leaderboard) -> dict[str, ClassifierResult]:
    """Return the ranked classifiers that use no feature, the best first."""
    results = leaderboard.benchmark.classifiers
    return {name: results[name] for name in leaderboard.ranked if results[name].info.is_dummy}


def rewards_guessing(leaderboard: Leaderboard) -> bool:
    """Whether a guess can be perfect on the ranking metric, so that no model can beat it."""
    benchmark, metric = leaderboard.benchmark, leaderboard.rank_by
    if not benchmark.has_predictions:
        return False
    if metric in leaderboard.ideals:
        # Predicting the classes' shares is well calibrated, for example, so a dummy may lead.
        leader = next(iter(leaderboard.ranked), None)
        return leader in _list_dummies(leaderboard)
    # Always answering "yes" has a recall of 1, unless a constraint rules that answer out.
    is_rate = metric in _RATES_OF_ONE_CLASS and benchmark.problem.positive is not None
    return is_rate and not _is_constrained(benchmark)


def find_guess(leaderboard: Leaderboard) -> Guess | None:
    """Return what a classifier must beat to be of any use, if that is known for the metric."""
    if not leaderboard.benchmark.has_predictions or leaderboard.rank_by in leaderboard.ideals:
        return None
    return (
        _find_constant_guess(leaderboard)
        or _find_chance_guess(leaderboard)
        or _find_dummy_guess(leaderboard)
    )


def _find_constant_guess(leaderboard: Leaderboard) -> Guess | None:
    benchmark = leaderboard.benchmark
    # The best constant answer may break a threshold's constraint, which the classifiers must keep.
    if _is_constrained(benchmark):
        return None
    if (constant := _find_best_constant(benchmark, leaderboard.rank_by)) is None:
        return None
    (label, value), dummies = constant, _list_dummies(leaderboard)
    alike = (name for name, result in dummies.items() if find_constant_answer(result) == label)
    return Guess(f'always answering "{label}"', value, next(alike, None))


def _find_chance_guess(leaderboard: Leaderboard) -> Guess | None:
    if (value := _score_by_chance(leaderboard.benchmark, leaderboard.rank_by)) is None:
        return None
    return Guess("chance", value, next(iter(_list_dummies(leaderboard)), None))


def _find_dummy_guess(leaderboard: Leaderboard) -> Guess | None:
    """Where no formula gives the score of a guess, take that of the best dummy classifier."""
    if not (dummies := _list_dummies(leaderboard)) or rewards_guessing(leaderboard):
        return None
    metric, name = leaderboard.rank_by, next(iter(dummies))
    built_in = find_built_in([metric], leaderboard.benchmark.problem)[metric]
    reads_y_pred = built_in is not None and built_in.needs == "decisions"
    description = describe_dummy(dummies[name]) if reads_y_pred else _GUESSING
    return Guess(description, leaderboard.estimate(name).value, name)


def _find_best_constant(benchmark: Benchmark, metric: str) -> tuple[str, float] | None:
    """Return the class that scores best if it is predicted for every row, and that score."""
    problem = benchmark.problem
    if metric == "cost":
        return find_cheapest_constant(benchmark)
    if problem.multilabel:
        return None
    shares = problem.score_shares(benchmark.partition.test_rows)
    if metric in ACCURACY_METRICS:
        accuracy = float(shares.max())
        return problem.classes[shares.argmax()], accuracy if metric == "accuracy" else 1 - accuracy
    if problem.positive is None or metric not in ("f1", "jaccard", "precision", "ppv"):
        return None
    # Calling every row positive has a recall of 1, and the positives' share as its precision.
    share = float(shares[problem.positive])
    return problem.classes[problem.positive], 2 * share / (1 + share) if metric == "f1" else share


def _score_by_chance(benchmark: Benchmark, metric: str) -> float | None:
    """Return the expected score of giving every row the classes' shares as its probabilities."""
    problem, rows = benchmark.problem, benchmark.partition.test_rows
    if problem.multilabel:
        return _SCORES_BY_CHANCE.get(metric)
    all_shares = problem.score_shares(rows)
    shares, positive = all_shares[all_shares > 0], problem.positive
    by_shares = {
        "balanced_accuracy": 1 / len(shares),
        "f1_macro": 1 / len(shares),
        "log_loss": -shares @ np.log(shares),
        "brier": (1 - shares @ shares) / (2 if len(all_shares) == 2 else 1),
    }
    if positive is None:
        by_shares["f1"] = by_shares["f1_macro"]
    else:
        by_shares["average_precision"] = all_shares[positive]
    return float(by_shares[metric]) if metric in by_shares else _SCORES_BY_CHANCE.get(metric)


def beats_guess(leaderboard: Leaderboard, classifier: str, guess: Guess) -> bool:
    """Whether a classifier is shown to do better than the guess.

    The paired test decides where there is one, so that this never contradicts the leaderboard.
    Otherwise the classifier's interval does, or without one its score.
    """
    standing = guess.classifier and leaderboard.standing(classifier, guess.classifier)
    if standing and standing.relation != "unavailable" and not _tests_the_other_side(standing):
        return standing.relation == "better"
    found, metric = leaderboard.estimate(classifier), leaderboard.rank_by
    bound = found.low if leaderboard.greater_is_better[metric] else found.high
    bound = found.value if math.isnan(bound) else bound
    return classifier != guess.classifier and leaderboard.is_worse(metric, guess.value, bound)


def _tests_the_other_side(standing: Standing) -> bool:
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
