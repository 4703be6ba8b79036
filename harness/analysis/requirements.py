"""Refuses options that cannot be honoured. A study calls this before its first fit."""

from collections.abc import Collection

from harness.analysis.metric_choice import MetricChoice
from harness.cautions import CODES
from harness.errors import HarnessError, unknown
from harness.inference.intervals import INTERVAL_METHODS
from harness.inference.method import Method
from harness.inference.paired_tests import PAIRED_TESTS
from harness.metrics.metric import Metric
from harness.options import Options
from harness.options.parsing import require
from harness.partition import Partition


def require_known_classifiers(options: Options, names: Collection[str]) -> None:
    """Refuse a `compare.baseline` or `compare.gate` that is not among these classifiers."""
    for key in ("baseline", "gate"):
        if (name := getattr(options.compare, key)) is not None and name not in names:
            raise unknown(f"classifier in compare.{key}:", name, names)


def require_known_methods(options: Options) -> None:
    """Refuse an `interval`, a `compare.test` or a caution's code that is not in its registry."""
    for code in options.compare.fail_on:
        if code not in CODES:
            raise unknown("caution in compare.fail_on:", code, CODES)
    intervals = ["auto", *(name for name, method in INTERVAL_METHODS.items() if method.selectable)]
    for key, name, choices in (
        ("interval", options.interval, intervals),
        ("compare.test", options.compare.test, ["auto", *PAIRED_TESTS]),
    ):
        wanted = f"one of {', '.join(choices)}"
        if key == "interval" and name in INTERVAL_METHODS:
            wanted += f"; only auto picks {name}, where it is valid"
        require(name in choices, key, name, wanted)


def require_possible_limits(options: Options, choice: MetricChoice) -> None:
    """Refuse a floor or a ceiling of the gate that lies outside its metric's range."""
    for kind, name, limit in options.compare.limits:
        metric = choice.find(name)
        low, high = metric.bounds
        wanted = f"a value that {metric.name} can take, from {low:g} to {high:g}"
        require(low <= limit <= high, f"compare.{kind}.{name}", limit, wanted)


def require_margin_in_range(options: Options, rank_by: Metric) -> None:
    """Refuse a `compare.margin` that is as wide as the metric's whole range."""
    margin, (low, high) = options.compare.margin, rank_by.bounds
    wanted = f"less than the range of {rank_by.name}, in its units: one point of accuracy is 0.01"
    require(margin is None or margin < high - low, "compare.margin", margin, wanted)


def require_suitable_methods(options: Options, partition: Partition, rank_by: Metric) -> None:
    """Refuse a test, an interval or a ranking metric that this partition cannot give."""
    require_known_methods(options)
    require_margin_in_range(options, rank_by)
    if rank_by.is_descriptive and len(partition.problem):
        raise HarnessError(
            f"no value of {rank_by.name} is better than another, so it cannot rank.",
            "List it in metrics, and set another rank_by.",
        )
    if test := PAIRED_TESTS.get(options.compare.test):
        need = _unmet_need(test, partition)
        if need is None and test.metrics and not test.suits(rank_by.name):
            need = f"rank_by={test.metrics[0]}"
        if need:
            raise HarnessError(
                f"compare.test={test.name} needs {need}.",
                "Set compare.test=auto for a test that suits.",
            )
    interval = INTERVAL_METHODS.get(options.interval)
    if interval and (need := _unmet_need(interval, partition)):
        raise HarnessError(f"interval={interval.name} needs {need}.", "Set interval=auto.")
    if partition.scheme == "loo" and rank_by.ranks_rows:
        raise HarnessError(
            f"{rank_by.name} is undefined under leave-one-out, so it cannot rank.",
            "Use protocol=repeated_kfold, or another rank_by.",
        )


def _unmet_need(method: Method, partition: Partition) -> str | None:
    if method.needs_predictions and not len(partition.problem):
        return "predictions, and a table of fold scores has none"
    return method.unmet_need(partition)
