"""The scores of a user's own metrics, which a benchmark keeps in case the function is lost.

A later `compare` or `score` may be unable to import the function, as with a lambda.
"""

import hashlib
import inspect
import math
import secrets
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import cloudpickle
import numpy as np

from harness.benchmark import Benchmark, ClassifierResult, SavedMetric, SavedScores
from harness.inference.design import SamplingDesign
from harness.inference.metric_scores import prepare_scores
from harness.metrics.custom import CustomMetric, declare_metric
from harness.metrics.metric import Metric
from harness.plain import plain


def save_custom_scores(
    benchmark: Benchmark, metrics: Sequence[Metric], custom: Mapping[Metric, Any], seed: int
) -> Benchmark:
    """Score every classifier on those of the user's metrics whose function is at hand.

    `custom` holds the user's own among `metrics`, each with its entry in the config.
    """
    if not benchmark.has_predictions:
        return benchmark
    design = SamplingDesign(benchmark.partition, seed)
    built_in = {metric.name for metric in metrics if metric not in custom}
    described = {m: _describe(m, entry) for m, entry in custom.items() if m.has_function}
    results = {}
    for name, result in benchmark.classifiers.items():
        saved = {key: one for key, one in result.saved_scores.items() if key not in built_in}
        # A built-in metric must not inherit the figures of a user's metric of the same name.
        replaced = built_in.intersection(result.saved_scores)
        figures = {k: one for k, one in result.auxiliary_scores.items() if k not in replaced}
        result = replace(result, saved_scores=saved, auxiliary_scores=figures)
        for metric, description in described.items():
            result = _score(result, metric, description, design)
        results[name] = result
    return replace(benchmark, classifiers=results)


def find_saved_metric(entry: Any, results: Collection[ClassifierResult]) -> Metric | None:
    """Return a metric that reads saved scores, for a config entry whose function is lost.

    Every classifier with predictions must have such scores, from the same function and the same
    bootstrap resamples. Otherwise they could not be compared, and None is returned.
    """
    wanted, found = plain(entry), []
    for result in results:
        own = [
            (name, saved.metric, saved.seed)
            for name, saved in result.saved_scores.items()
            if saved.metric is not None and saved.metric.entry == wanted
        ]
        if not own and result.predictions.partition.splits:
            return None
        found += own
    if not found or any(other != found[0] for other in found):
        return None
    name, saved, _ = found[0]
    declared = CustomMetric(
        greater_is_better=saved.greater_is_better,
        ideal=saved.ideal,
        needs=saved.needs,
        low=saved.low,
        high=saved.high,
    )
    return declare_metric(name, declared, value=None)


def _describe(metric: Metric, entry: Any) -> SavedMetric:
    low, high = (bound if math.isfinite(bound) else None for bound in metric.bounds)
    return SavedMetric(
        entry=plain(entry),
        greater_is_better=metric.greater_is_better,
        ideal=metric.ideal,
        needs=metric.needs,
        low=low,
        high=high,
        digest=_digest(CustomMetric.of(entry)),
    )


def _digest(custom: CustomMetric) -> str:
    """Digest a function with its arguments and the values that it has captured.

    Equal functions may get different digests, which only stops their saved scores being paired.
    """
    function, source = custom.load(), ""
    with suppress(OSError, TypeError):  # A function in a module is pickled by its name alone.
        source = inspect.getsource(function)
    try:
        pickled = cloudpickle.dumps((function, custom.arguments))
    except Exception:
        return secrets.token_hex(16)
    return hashlib.sha256(pickled + source.encode(errors="replace")).hexdigest()[:32]


def _score(
    result: ClassifierResult, metric: Metric, description: SavedMetric, design: SamplingDesign
) -> ClassifierResult:
    """Save the metric's scores in every form that an interval or a test can read.

    That includes the bootstrap replicates even if this run does not use them, because a later
    `compare` may choose another method after the function is lost. Training scores and .632
    estimates are dropped if they came from a different function of the same name.
    """
    scores = prepare_scores(replace(result, saved_scores={}), design)(metric)
    saved = SavedScores(
        by_split=scores.by_split,
        by_repeat=scores.by_repeat,
        replicates=None if scores.missing_input else scores.replicates,
        seed=design.seed,
        metric=description,
    )
    auxiliary_scores = dict(result.auxiliary_scores)
    if not _is_same_function(result.saved_scores.get(metric.name), saved):
        auxiliary_scores.pop(metric.name, None)
    saved_scores = {**result.saved_scores, metric.name: saved}
    return replace(result, saved_scores=saved_scores, auxiliary_scores=auxiliary_scores)


def _is_same_function(earlier: SavedScores | None, now: SavedScores) -> bool:
    """Whether the function reproduces the earlier scores and has the same description.

    Folders of harness 1.0 hold no description, so there the scores alone decide.
    """
    if earlier is None or earlier.by_split.shape != now.by_split.shape:
        return False
    if earlier.metric is None and np.isnan(now.by_split).all():
        return False
    reproduced = np.allclose(earlier.by_split, now.by_split, rtol=1e-9, atol=0, equal_nan=True)
    return reproduced and earlier.metric in (None, now.metric)
