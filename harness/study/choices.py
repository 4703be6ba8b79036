"""Which metrics a study reports, and whether its options can be honoured."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Self

from harness.errors import HarnessError, unknown
from harness.inference.pairs import ONE_SET_TESTS, SPLIT_TESTS, suits
from harness.metrics.catalogue import catalogue, defaults, is_custom, resolve
from harness.metrics.metric import Metric
from harness.options import Options
from harness.options.parsing import require
from harness.partition import Partition
from harness.predictions import Predictions
from harness.problem import Problem


@dataclass(frozen=True, eq=False)
class Chosen:
    """The metrics to report, and the one that ranks."""

    metrics: tuple[Metric, ...]
    rank_by: Metric
    entries: dict[str, Any]
    notices: tuple[str, ...]

    @classmethod
    def of(cls, options: Options, problem: Problem, given: Collection[Predictions] = ()) -> Self:
        """With predictions `given`, the defaults leave out what none of them can be scored on."""
        entries = {resolve(entry, problem): entry for entry in options.metrics or ()}
        metrics = list(entries) or [m for m in defaults(problem) if _has_input(m, given)]
        wanted = options.rank_by or _default_rank_by(problem, given)
        rank_by = resolve(wanted, problem, metrics)
        entries.setdefault(rank_by, wanted)
        named = {metric.name: metric for metric in metrics}
        rank_by = named.setdefault(rank_by.name, rank_by)

        custom = [metric for metric, entry in entries.items() if is_custom(entry)]
        listed = [metric.name for metric in metrics]
        for metric in custom:
            if metric.name in catalogue(problem) or listed.count(metric.name) > 1:
                raise HarnessError(
                    f'two metrics are named "{metric.name}".',
                    "Name your own, as in {function: scores.mine, name: mine}.",
                )
        notices = tuple(
            f"{metric.name} is given {metric.needs}, and {'more' if metric.sign > 0 else 'less'} "
            "is better (needs and greater_is_better, in its entry of metrics)"
            for metric in custom
        )
        by_name = {metric.name: entry for metric, entry in entries.items()}
        return cls(tuple(named.values()), rank_by, by_name, notices)

    def entry(self, name: str | None) -> Any:
        """Return what the config says for a metric's name; without a name, for `rank_by`."""
        name = name or self.rank_by.name
        return self.entries.get(name, name)


def _has_input(metric: Metric, given: Collection[Predictions]) -> bool:
    def offers(predictions: Predictions) -> bool:
        if metric.needs == "decisions":
            return predictions.y_pred is not None
        return (
            predictions.probabilistic
            if metric.needs == "probabilities"
            else predictions.y_score is not None
        )

    return not any(one.partition.splits for one in given) or any(map(offers, given))


def _default_rank_by(problem: Problem, given: Iterable[Predictions]) -> str:
    undecided = any(one.y_pred is None and one.y_score is not None for one in given)
    return "roc_auc" if undecided else "accuracy" if problem.costs is None else "cost"


def check_names(options: Options, names: Collection[str]) -> None:
    for key in ("baseline", "gate"):
        if (name := getattr(options.compare, key)) is not None and name not in names:
            raise unknown(f"classifier in compare.{key}:", name, names)


def check_margin(options: Options, rank_by: Metric) -> None:
    margin, (low, high) = options.compare.margin, rank_by.bounds
    wanted = f"less than the range of {rank_by.name}, in its units: one point of accuracy is 0.01"
    require(margin is None or margin < high - low, "compare.margin", margin, wanted)


def check_methods(options: Options, partition: Partition, rank_by: Metric) -> None:
    """Refuse a test or an interval that the protocol cannot give."""
    check_margin(options, rank_by)
    test, splits = options.compare.test, len(partition.splits)
    repeats = len(partition.repeat_slices)
    needs = None
    if test.startswith("five_by_two") and (repeats, splits) != (5, 10):
        needs = "protocol=five_by_two"
    elif test in SPLIT_TESTS and splits < 2:
        needs = "several splits"
    elif test in ONE_SET_TESTS and repeats > 1:
        needs = "each row to be tested once"
    elif test in ("mcnemar", "delong") and partition.problem.groups is not None:
        needs = "independent rows, not groups"
    elif not suits(test, rank_by.name):
        needs = f"rank_by={'accuracy' if test == 'mcnemar' else 'roc_auc'}"
    if needs:
        raise HarnessError(
            f"compare.test={test} needs {needs}.", "Set compare.test=auto for a test that suits."
        )
    if options.interval in ("t", "corrected_t") and splits < 2:
        raise HarnessError(
            f"interval={options.interval} needs several splits.", "Set interval=auto."
        )
    if partition.scheme == "loo" and not rank_by.pooled:
        raise HarnessError(
            f"{rank_by.name} is undefined under leave-one-out, so it cannot rank.",
            "Use protocol=repeated_kfold, or another rank_by.",
        )
