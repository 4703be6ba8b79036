"""Training scores and further estimates, which a benchmark keeps once they have been computed.

They need auxiliary predictions, which predictions.parquet and older folders do not hold.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from harness.benchmark import Benchmark, ClassifierResult
from harness.inference import published
from harness.inference.auxiliary import (
    optimism_corrected_scores,
    point632_scores,
    train_accuracies,
    train_scores,
)
from harness.metrics.metric import Metric
from harness.metrics.rowwise import ACCURACY


def add_auxiliary_scores(
    benchmark: Benchmark, metrics: Sequence[Metric], rank_by: Metric, with_train_scores: bool
) -> Benchmark:
    """Compute the figures that each classifier does not hold yet, where its predictions allow."""
    on_training_rows = [*dict.fromkeys([ACCURACY, rank_by])] if with_train_scores else []
    results = {
        name: _add_to_result(result, metrics, on_training_rows)
        for name, result in benchmark.classifiers.items()
    }
    return replace(benchmark, classifiers=results)


def _add_to_result(
    result: ClassifierResult, metrics: Sequence[Metric], on_training_rows: Sequence[Metric]
) -> ClassifierResult:
    scores = {name: dict(figures) for name, figures in result.auxiliary_scores.items()}

    def lacking(figure: str, among: Sequence[Metric]) -> list[Metric]:
        return [metric for metric in among if figure not in scores.get(metric.name, {})]

    columns = {
        "train": train_scores(result, lacking("train", on_training_rows)),
        "optimism_corrected": optimism_corrected_scores(
            result, lacking("optimism_corrected", metrics)
        ),
    }
    for method in published.METHODS:
        columns[method.name] = method.own_estimates(result, lacking(method.name, metrics))
    new = [(name, {key: x}) for key, column in columns.items() for name, x in column.items()]
    for name, figures in [*new, *point632_scores(result, lacking("b632", metrics))]:
        if defined := {figure: x for figure, x in figures.items() if not math.isnan(x)}:
            scores[name] = scores.get(name, {}) | defined
    fits = result.fits
    if on_training_rows and any(fit.train_accuracy is None for fit in fits):
        accuracies = train_accuracies(result)
        fits = tuple(replace(f, train_accuracy=accuracies.get((f.repeat, f.fold))) for f in fits)
    return replace(result, auxiliary_scores=scores, fits=fits)
