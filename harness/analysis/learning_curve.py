"""Each classifier's scores when it is trained on a share of each training set."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from harness.analysis.metric_choice import MetricChoice
from harness.benchmark import LEARNING_CURVE, Benchmark, ClassifierResult
from harness.inference.estimates import estimate
from harness.inference.metric_scores import Pair, Scorer, prepare_scores
from harness.inference.paired_formulas import PairedTest
from harness.inference.paired_tests import run_test
from harness.options import Options
from harness.results.leaderboard import LearningPoint


def trace_learning_curves(
    benchmark: Benchmark, scorers: dict[str, Scorer], choice: MetricChoice, options: Options
) -> Iterator[LearningPoint]:
    """Yield the points of every complete classifier that was fitted on smaller training sets.

    All sizes are tested on the same rows, so what the full size gains on `rank_by` is a paired
    difference, like that between two classifiers.
    """
    for name, result in benchmark.classifiers.items():
        if benchmark.status(name) != "complete" or not (smaller := _list_smaller(result)):
            continue
        full = scorers[name](choice.rank_by)
        by_size = {size: prepare_scores(one, full.design) for size, one in smaller.items()}
        by_size[benchmark.partition.mean_train_size] = scorers[name]
        for size, scorer in sorted(by_size.items()):
            for metric in (metric for metric in choice.metrics if metric.has_function):
                found, test = estimate(own := scorer(metric), options.level), PairedTest(name="")
                is_compared = metric is choice.rank_by and scorer is not scorers[name]
                if is_compared and not np.isnan(own.value + full.value):
                    pair = Pair(full, own) if metric.greater_is_better else Pair(own, full)
                    test = run_test(pair, "auto", options.level, "two-sided")
                yield LearningPoint(
                    classifier=name,
                    train_rows=size,
                    metric=metric.name,
                    value=found.value,
                    low=found.low,
                    high=found.high,
                    gain=test.difference,
                    gain_low=test.low,
                    gain_high=test.high,
                )


def _list_smaller(result: ClassifierResult) -> dict[int, ClassifierResult]:
    """Return, by their size, the results of the smaller training sets on which no fit failed."""
    failed, main = {failure.auxiliary for failure in result.failures}, result.predictions.partition
    return {
        predictions.partition.mean_train_size: ClassifierResult(
            info=result.info, predictions=replace(predictions, partition=main)
        )
        for name, predictions in result.auxiliary.items()
        if name.startswith(LEARNING_CURVE) and name not in failed
        if np.array_equal(predictions.partition.test_rows, main.test_rows)
    }
