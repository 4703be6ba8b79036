"""The scores that a benchmark keeps, because a later analysis may be unable to compute them.

There are two kinds. A user's metric may not be importable again, as a lambda is not. And figures
such as the training score need auxiliary predictions, which predictions.parquet does not hold.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from harness.benchmark import Benchmark, ClassifierResult, SavedMetric, SavedScores
from harness.errors import HarnessError
from harness.inference.auxiliary import point632_scores, train_accuracies, train_scores
from harness.inference.design import SamplingDesign
from harness.inference.metric_scores import prepare_scores
from harness.metrics.custom import CustomMetric, declare_metric
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric
from harness.metrics.rowwise import ACCURACY
from harness.options import Options
from harness.partition import Partition
from harness.plain import plain

_PROBE_ROWS = 500


def add_auxiliary_and_custom_scores(
    benchmark: Benchmark,
    metrics: Sequence[Metric],
    rank_by: Metric,
    custom: Mapping[Metric, Any],
    options: Options,
) -> Benchmark:
    """Put the training scores, .632 estimates and scores of the user's metrics into a benchmark.

    Saved ones that cannot be computed now are kept, unless they are outdated.

    `custom` holds the user's own metrics, each with its entry in the config.
    """
    if not len(benchmark.partition.test_rows):
        return benchmark
    design = SamplingDesign(benchmark.partition, options.seed)
    described = {
        metric: _describe_metric(metric, entry, benchmark.partition)
        for metric, entry in custom.items()
        if metric.has_function
    }
    on_training_rows = [*dict.fromkeys([ACCURACY, rank_by])] if options.train_scores else []
    built_in = {metric.name for metric in metrics if metric not in custom}
    results = {
        name: _add_auxiliary_scores(
            _save_custom_scores(result, described, built_in, design), metrics, on_training_rows
        )
        for name, result in benchmark.classifiers.items()
    }
    return replace(benchmark, classifiers=results)


def find_saved_metric(entry: Any, results: Collection[ClassifierResult]) -> Metric | None:
    """Return a metric without a function, if scores were saved for this entry of `metrics`."""
    found = [
        (name, saved.metric)
        for result in results
        for name, saved in result.saved_scores.items()
        if saved.metric is not None
    ]
    name, saved = next((item for item in found if item[1].entry == plain(entry)), (None, None))
    if name is None or saved is None:
        return None
    if any(other == name and metric.probe != saved.probe for other, metric in found):
        raise HarnessError(
            f'the runs have different metrics named "{name}", which cannot be imported.',
            "Give the function in metrics=, or choose other metrics.",
        )
    declared = CustomMetric(
        greater_is_better=saved.greater_is_better, needs=saved.needs, low=saved.low, high=saved.high
    )
    return declare_metric(name, declared, value=None)


def _describe_metric(metric: Metric, entry: Any, partition: Partition) -> SavedMetric:
    """Return what is kept of a user's metric, so that it can be recognised without its function."""
    low, high = (bound if math.isfinite(bound) else None for bound in metric.bounds)
    return SavedMetric(
        entry=plain(entry),
        greater_is_better=metric.greater_is_better,
        needs=metric.needs,
        low=low,
        high=high,
        probe=_probe(metric, partition),
    )


def _probe(metric: Metric, partition: Partition) -> str:
    """Evaluate a metric on fixed random predictions, which favour the classes unequally."""
    problem, random, values = partition.problem, np.random.default_rng(0), []
    n_classes = len(problem.classes)
    for error_rate in (0.2, 0.5, 0.8):
        y_true = problem.y_true[random.choice(partition.distinct_test_rows, _PROBE_ROWS)]
        y_score = random.dirichlet(np.linspace(1, 3, n_classes), _PROBE_ROWS)
        guesses = (y_score > 1 / n_classes).astype(int) if problem.multilabel else y_score.argmax(1)
        y_pred = np.where(random.random(y_true.shape) < error_rate, guesses, y_true)
        inputs = MetricInput(y_true=y_true, n_classes=n_classes, y_pred=y_pred, y_score=y_score)
        values.append(f"{float(metric.value(inputs)):.8g}")
    return " ".join(values)


def _save_custom_scores(
    result: ClassifierResult,
    custom: Mapping[Metric, SavedMetric],
    built_in: Collection[str],
    design: SamplingDesign,
) -> ClassifierResult:
    """Keep all that intervals and tests read of each of the user's metrics."""
    saved = {
        name: one
        for name, one in result.saved_scores.items()
        if one.seed == design.seed and name not in built_in
    }
    auxiliary_scores = dict(result.auxiliary_scores)
    for metric, described in custom.items():
        earlier = result.saved_scores.get(metric.name)
        if earlier and earlier.metric and earlier.metric.probe != described.probe:
            auxiliary_scores.pop(metric.name, None)  # They are of another function.
        scores = prepare_scores(replace(result, saved_scores={}), design)(metric)
        saved[metric.name] = SavedScores(
            by_split=scores.by_split,
            by_repeat=scores.by_repeat,
            replicates=None if scores.missing_input else scores.replicates,
            seed=design.seed,
            metric=described,
        )
    return replace(result, saved_scores=saved, auxiliary_scores=auxiliary_scores)


def _add_auxiliary_scores(
    result: ClassifierResult, metrics: Sequence[Metric], on_training_rows: Sequence[Metric]
) -> ClassifierResult:
    """Compute the .632 estimates and the training scores that the result does not hold yet."""
    scores = {name: dict(figures) for name, figures in result.auxiliary_scores.items()}

    def lacking(figure: str, among: Sequence[Metric]) -> list[Metric]:
        return [metric for metric in among if figure not in scores.get(metric.name, {})]

    trained = train_scores(result, lacking("train", on_training_rows))
    new = [(name, {"train": value}) for name, value in trained.items()]
    for name, figures in [*new, *point632_scores(result, lacking("b632", metrics))]:
        if defined := {figure: x for figure, x in figures.items() if not math.isnan(x)}:
            scores[name] = scores.get(name, {}) | defined
    fits = result.fits
    if on_training_rows and any(fit.train_accuracy is None for fit in fits):
        accuracies = train_accuracies(result)
        fits = tuple(replace(f, train_accuracy=accuracies.get((f.repeat, f.fold))) for f in fits)
    return replace(result, auxiliary_scores=scores, fits=fits)
