"""Which metrics a leaderboard reports, and which of them ranks."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from harness.analysis.custom_scores import find_saved_metric
from harness.benchmark import ClassifierResult
from harness.errors import HarnessError, unknown
from harness.metrics.catalogue import ALIASES, defaults, is_custom, is_reserved, resolve
from harness.metrics.metric import Metric
from harness.notices import RoutineNotice
from harness.options import Options
from harness.predictions import CONSTRAINED_METRICS, Predictions
from harness.problem import Problem


@dataclass(frozen=True, eq=False)
class MetricChoice:
    """The metrics to report, and the one that ranks.

    Attributes:
        entries: Each metric's entry in the config, by the metric's name.
        notices: What was assumed about the user's own metrics.
    """

    metrics: tuple[Metric, ...]
    rank_by: Metric
    entries: dict[str, Any] = field(default_factory=dict)
    notices: tuple[str, ...] = ()

    def entry(self, name: str | None) -> Any:
        """Return what the config has for a metric's name or, without a name, for `rank_by`."""
        name = name or self.rank_by.name
        return self.entries.get(name, name)

    def find(self, name: str) -> Metric:
        """Return the reported metric that has this name, alias or entry."""
        for metric in self.metrics:
            if name in (metric.name, self.entry(metric.name)) or ALIASES.get(name) == metric.name:
                return metric
        raise unknown("metric", name, [metric.name for metric in self.metrics])

    @property
    def custom(self) -> dict[Metric, Any]:
        """Those of the metrics that are the user's own, each with its entry in the config."""
        entries = {metric: self.entry(metric.name) for metric in self.metrics}
        return {metric: entry for metric, entry in entries.items() if is_custom(entry)}


def choose_metrics(
    options: Options, problem: Problem, results: Collection[ClassifierResult] = ()
) -> MetricChoice:
    """Resolve `metrics` and `rank_by`, or their defaults.

    `results` are given where the classifiers have been fitted already. If all of them come from
    elsewhere, the defaults leave out the metrics that none of them can be scored on.
    """

    def find(entry: Any, known: Collection[Metric] = ()) -> Metric:
        try:
            return resolve(entry, problem, known)
        except HarnessError:
            if (saved := find_saved_metric(entry, results)) is None:
                raise
            return saved

    predictions = [result.predictions for result in results]
    entries = {find(entry): entry for entry in options.metrics or ()}
    metrics = list(entries) or defaults(problem)
    if not entries and results and not any(result.info.estimator for result in results):
        metrics = [metric for metric in metrics if _can_score_any(metric, predictions)]
    limited, objective = _find_constraint(options, predictions)
    if problem.positive is None:  # The constraint itself is then refused.
        limited = objective = ""
    wanted = options.rank_by or objective or _default_rank_by(problem, predictions)
    rank_by = find(wanted, metrics)
    entries.setdefault(rank_by, wanted)
    by_name = {metric.name: metric for metric in metrics}
    rank_by = by_name.setdefault(rank_by.name, rank_by)
    for name in filter(None, [limited, *(name for _, name, _ in options.compare.limits)]):
        if name not in entries.values() and (metric := find(name, metrics)).name not in by_name:
            by_name[metric.name], entries[metric] = metric, name

    custom = [metric for metric, entry in entries.items() if is_custom(entry)]
    names = [metric.name for metric in metrics]
    for metric in custom:
        if is_reserved(metric.name, problem) or names.count(metric.name) > 1:
            raise HarnessError(
                f'two metrics are named "{metric.name}".',
                "Name your own, as in {function: scores.mine, name: mine}.",
            )
    return MetricChoice(
        metrics=tuple(by_name.values()),
        rank_by=rank_by,
        entries={metric.name: entry for metric, entry in entries.items()},
        notices=tuple(map(_describe_custom, custom)),
    )


def _find_constraint(options: Options, predictions: Collection[Predictions]) -> tuple[str, str]:
    """Return the metric that the threshold is constrained on and the one that it leaves free.

    Both are empty unless there is one constraint. Finished runs say so in their decision rules.
    """
    rates = {one.rule.criterion for one in predictions if one.rule.limit is not None}
    if isinstance(options.threshold, dict):
        rates = set(options.threshold)
    return CONSTRAINED_METRICS[str(rates.pop())] if len(rates) == 1 else ("", "")


def _describe_custom(metric: Metric) -> str:
    if not metric.has_function:
        return f"{metric.name} cannot be imported, so the scores that the run saved for it are used"
    direction, key = f"{'more' if metric.sign > 0 else 'less'} is better", "greater_is_better"
    if metric.ideal is not None:
        direction, key = f"nearer to {metric.ideal:g} is better", "ideal"
    return RoutineNotice(
        f"{metric.name} is given {metric.needs}, and {direction} "
        f"(needs and {key}, in its entry of metrics)",
        f"{metric.name} is given {metric.needs}, and {direction}",
    )


def _can_score_any(metric: Metric, predictions: Collection[Predictions]) -> bool:
    if not any(one.partition.splits for one in predictions):
        return True
    if metric.needs == "decisions":
        return any(one.y_pred is not None for one in predictions)
    if metric.needs == "probabilities":
        return any(one.probabilistic for one in predictions)
    return any(one.y_score is not None for one in predictions)


def _default_rank_by(problem: Problem, predictions: Collection[Predictions]) -> str:
    if any(one.y_pred is None and one.y_score is not None for one in predictions):
        return "roc_auc"
    return "accuracy" if problem.costs is None else "cost"
