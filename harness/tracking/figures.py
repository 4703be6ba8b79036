"""The numbers of a result under their MLflow keys, which docs/mlflow.md lists."""

import re
from collections.abc import Iterable

from harness.metrics.families import find_family
from harness.results import Leaderboard, Ranking, Results
from harness.results.folder import FINAL_TEST
from harness.tracking.names import make_family_key, make_key

DISTANCE = "distance"
"""Ends the key of how far an estimate lies from its metric's ideal value."""

# Each value is a row in the MLflow store, and each key a column in its UI. The CSV files have all.
_MAX_SPLITS_FOR_ALL_METRICS = 50
_MAX_SPLITS = 1000
_MAX_SUBGROUPS = 50

Points = list[tuple[int, float]]
"""A series of steps and values."""


def is_family(leaderboard: Leaderboard, metric: str) -> bool:
    """Whether a metric is a member of a family, and not a user's own with a name like one."""
    results = leaderboard.benchmark.classifiers.values()
    return bool(find_family(metric)) and not any(metric in one.saved_scores for one in results)


def name_metric(
    leaderboard: Leaderboard, metric: str, *after: str, before: str = "", between: str = "."
) -> str:
    """Return the key of a metric, or of a figure about it."""
    make = make_family_key if is_family(leaderboard, metric) else make_key
    return make(*filter(None, [before]), metric, *after, between=between)


def list_estimates(
    leaderboard: Leaderboard, classifier: str, metrics: Iterable[str]
) -> dict[str, float]:
    """Return a classifier's estimates, with their bounds and further figures."""
    figures = {}
    for metric in metrics:
        estimate = leaderboard.estimate(classifier, metric)
        figures[name_metric(leaderboard, metric)] = estimate.value
        further = {"low": estimate.low, "high": estimate.high, **estimate.extras}
        if metric in leaderboard.ideals:
            further[DISTANCE] = abs(estimate.value - leaderboard.ideals[metric])
        figures |= {name_metric(leaderboard, metric, name): one for name, one in further.items()}
    return figures


def list_versus(leaderboard: Leaderboard, classifier: str) -> dict[str, float]:
    """Return the deciding test against the leaderboard's reference, if there is one."""
    standing = leaderboard.reference and leaderboard.standing(classifier, leaderboard.reference)
    names = ("difference", "low", "high", "p", "p_adjusted", "fragile") if standing else ()
    return {f"versus.{name}": float(getattr(standing, name)) for name in names}


def list_final_test(results: Results, classifier: str) -> dict[str, float]:
    """Return a classifier's figures on the rows that were set aside, if it was tested on them."""
    if results.confirmation is None:
        return {}
    leaderboard = results.confirmation.leaderboards[0]
    if classifier not in leaderboard.order:
        return {}
    figures = list_estimates(leaderboard, classifier, leaderboard.greater_is_better)
    figures |= list_versus(leaderboard, classifier)
    return {f"{FINAL_TEST}/{key}": value for key, value in figures.items()}


def list_gate(results: Results) -> dict[str, float]:
    """Return the figures of each condition of the gate. `passed` is 1 or 0."""
    figures = {}
    for condition in results.gate.conditions if results.gate else ():
        place = (FINAL_TEST, "gate") if condition.in_final_test else ("gate",)
        key = make_family_key(*place, condition.kind, condition.metric, between="/")
        for name in ("passed", "limit", "value", "bound", "p"):
            if (value := getattr(condition, name)) is not None:
                figures[f"{key}.{name}"] = float(value)
    return figures


def list_subgroups(leaderboard: Leaderboard, classifier: str) -> dict[str, float]:
    """Return each subgroup's figures on `rank_by`, unless there are very many subgroups."""
    rank_by, figures = leaderboard.rank_by, {}
    own = [s for s in leaderboard.subgroups if (s.classifier, s.metric) == (classifier, rank_by)]
    for one in own if len(own) <= _MAX_SUBGROUPS else ():
        place = f"slices/{make_key(one.column)}/{_name_subgroup(one.subgroup)}"
        key = f"{place}/{name_metric(leaderboard, rank_by)}"
        figures[key] = one.value
        for name in ("low", "high", "gap", "gap_low", "gap_high", "p_adjusted"):
            figures[f"{key}.{name}"] = getattr(one, name)
    return figures


def _name_subgroup(name: str) -> str:
    """Keep the decimal points of a name such as "2.5 to under 4"."""
    return name if re.fullmatch(r"([\w -]|(?<=\d)\.(?=\d)){1,60}", name) else make_key(name)


def list_learning_curve(leaderboard: Leaderboard, classifier: str) -> dict[str, Points]:
    """Return the score on `rank_by` and its bounds, with the number of training rows as step."""
    rank_by = leaderboard.rank_by
    points = [
        one
        for one in leaderboard.learning_curve
        if (one.classifier, one.metric) == (classifier, rank_by)
    ]
    key = name_metric(leaderboard, rank_by, before="learning_curve", between="/")
    fields = {key: "value", f"{key}.low": "low", f"{key}.high": "high"} if points else {}
    return {
        key: [(int(one.train_rows), float(getattr(one, field))) for one in points]
        for key, field in fields.items()
    }


def list_folds(leaderboard: Leaderboard, classifier: str, *, is_sweep: bool) -> dict[str, Points]:
    """Return the scores by split. A split has the same step for every classifier."""
    benchmark = leaderboard.benchmark
    steps = {split.key: step for step, split in enumerate(benchmark.partition.splits)}
    if not 1 < len(steps) <= _MAX_SPLITS:
        return {}
    metrics = list(leaderboard.greater_is_better)
    if is_sweep or len(steps) > _MAX_SPLITS_FOR_ALL_METRICS:
        metrics = [leaderboard.rank_by]
    splits = benchmark.classifiers[classifier].predictions.partition.splits
    own_steps = [steps[split.key] for split in splits]
    return {
        name_metric(leaderboard, metric, before="folds", between="/"): list(
            zip(own_steps, scores.tolist(), strict=True)
        )
        for metric in metrics
        if (scores := leaderboard.split_scores.get((classifier, metric))) is not None
    }


def name_dataset_scores(results: Results, ranking: Ranking) -> list[str]:
    """Return the key of a classifier's score on each data set of a ranking."""
    has_family_key = any(is_family(one, ranking.metric) for one in results.leaderboards)
    make = make_family_key if has_family_key else make_key
    return [make(ranking.metric, dataset, between="/") for dataset in ranking.datasets]
