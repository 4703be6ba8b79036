"""Whichever test `auto` picks, p < alpha exactly when the difference's interval excludes 0."""

import numpy as np
import pytest

from harness.benchmark import Benchmark
from harness.inference.design import SamplingDesign
from harness.inference.family import Family
from harness.inference.metric_scores import Pair, prepare_scores
from harness.inference.verdicts import compare_pairs
from harness.metrics.rowwise import ACCURACY
from harness.options import Options
from tests.builders import partition_of, problem_of, scored

N = 60


def draw_predictions(random, metric, groups=None, **layout):
    partition = partition_of(problem_of(np.arange(N) % 2, groups=groups), **layout)
    y_true, design = partition.problem.y_true[partition.test_rows], SamplingDesign(partition, 0)
    scores = []
    for skill in random.uniform(0, 2, size=2):
        margin = (2 * y_true - 1) * (skill + random.normal(size=N)[partition.test_rows])
        p = 1 / (1 + np.exp(-margin - 0.3 * random.normal(size=len(y_true))))
        y_pred, y_score = (p > 0.5).astype(int), np.column_stack([1 - p, p])
        scores.append(scored(metric, partition, y_pred, y_score, design))
    return Pair(*scores)


def draw_fold_scores(random):
    benchmark = Benchmark.from_fold_scores(
        {name: random.normal(random.uniform(0.7, 0.8), 0.03, size=10) for name in "ab"},
        [(0, fold) for fold in range(10)],
        metric="accuracy",
        dataset="",
        protocol="",
        test_to_train=1 / 9,
    )
    design = SamplingDesign(benchmark.partition, 0)
    return Pair(*(prepare_scores(one, design)(ACCURACY) for one in benchmark.classifiers.values()))


@pytest.mark.parametrize(
    ("name", "metric", "layout"),
    [
        ("mcnemar", "accuracy", {}),
        ("mcnemar", "error_rate", {}),
        ("delong", "roc_auc", {}),
        ("bootstrap", "f1", {}),
        ("record", "accuracy", {"folds": 5}),
        ("record", "f1", {"folds": 5, "repeats": 3}),
        ("record", "log_loss", {"folds": 5, "scheme": "forward"}),
        ("record", "accuracy", {"groups": (np.arange(N) // 4).astype(str)}),
        ("seeds", "accuracy", {"repeats": 3, "scheme": "seeds"}),
        ("corrected_t", "accuracy", None),
    ],
)
def test_the_deciding_test_agrees_with_its_interval(name, metric, layout):
    random, rejected, n_as_named = np.random.default_rng(0), [], 0
    for level in [0.8, 0.9, 0.95, 0.99] * 15:
        if layout is None:
            pair = draw_fold_scores(random)
        else:
            pair = draw_predictions(random, metric, **layout)
        options = Options(level=level)
        row = compare_pairs(Family({"a": pair.a, "b": pair.b}), options)[0]
        # DeLong's test gives way to the record-level one where an area rests on a few rows.
        assert row.test.name == name or (name, row.test.name) == ("delong", "record")
        assert not row.fragile
        n_as_named += row.test.name == name
        rejected.append(row.test.p < options.alpha)
        assert rejected[-1] == (row.test.low > 0 or row.test.high < 0) == (row.winner is not None)
    assert 5 < sum(rejected) < 55
    assert n_as_named >= 5
