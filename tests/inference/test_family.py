"""Testing all pairs at once gives each pair what it gets alone."""

from dataclasses import astuple

import numpy as np
import pytest
from pytest import approx
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from harness.inference import family as family_module
from harness.inference.columns import Columns
from harness.inference.design import SamplingDesign
from harness.inference.family import Family, Untestable, list_pairs, run_tests
from harness.inference.metric_scores import prepare_scores
from harness.inference.paired_formulas import PairedTest, Posterior
from harness.inference.paired_tests import run_test
from harness.inference.verdicts import Comparison
from harness.metrics.catalogue import defaults
from tests.builders import evaluate, signal

LEARNERS = {
    "stump": DecisionTreeClassifier(max_depth=1, random_state=0),
    "same stump": DecisionTreeClassifier(max_depth=1, random_state=0),
    "bayes": GaussianNB(),
    "ridge": RidgeClassifier(),
    "penalised": LogisticRegression(C=0.01),
    "dummy": DummyClassifier(),
}
REPEATS = {"name": "repeated_kfold", "folds": 3, "repeats": 2}
GROUPS = np.arange(90) // 3


def list_families(classes=2, baseline=None, **options):
    options = {"protocol": REPEATS} | options
    (benchmark,) = evaluate(*signal(90, classes=classes), LEARNERS, **options).benchmarks
    design = SamplingDesign(benchmark.partition, 0)
    scorers = {name: prepare_scores(one, design) for name, one in benchmark.classifiers.items()}
    for metric in defaults(benchmark.problem):
        scores = {name: scorer(metric) for name, scorer in scorers.items()}
        undefined = {n: Untestable(f"{n} has none") for n, x in scores.items() if np.isnan(x.value)}
        yield Family(scores, baseline, undefined)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"classes": 3},
        {"baseline": "bayes"},
        {"protocol": {"name": "kfold", "folds": 4}},
        {"protocol": {"name": "bootstrap", "repeats": 4}},
        {"protocol": {"name": "forward", "folds": 3}, "time": np.arange(90)},
        {"groups": GROUPS},
        {"groups": GROUPS, "protocol": {"name": "kfold", "folds": 4}},
        {"sample_weight": np.linspace(0.2, 4, 90)},
        {"prevalence": 0.1, "costs": {"fn": 5, "fp": 1}},
    ],
)
def test_each_pair_gets_the_test_that_it_gets_alone(options):
    for family in list_families(**options):
        pairs = [family.find(*pair) for pair in list_pairs(list(family.scores), family.baseline)]
        for name, side in [("auto", "two-sided"), ("corrected_t", "less"), ("paired_t", "greater")]:
            for found, pair in zip(run_tests(family, name, 0.9, side), pairs, strict=True):
                if isinstance(pair, Untestable):
                    assert (found.name, found.note) == ("none", pair.reason)
                else:
                    alone = run_test(pair, name, 0.9, side)
                    assert (found.name, found.note) == (alone.name, alone.note)
                    expected = approx(astuple(alone)[1:-1], rel=1e-9, abs=1e-12, nan_ok=True)
                    assert astuple(found)[1:-1] == expected


def test_the_default_test_of_a_resampled_study_takes_no_pair_alone(monkeypatch):
    family = next(list_families())
    monkeypatch.setattr(family_module, "run_test", None)
    assert set(run_tests(family, "auto", 0.95, "two-sided").name) == {"record"}


def test_a_failure_outweighs_a_stop_in_holms_family():
    scores = dict(list(next(list_families()).scores.items())[2:])
    obstacles = {"bayes": Untestable("stopped", is_in_family=True), "ridge": Untestable("failed")}
    family = Family(scores, untestable=obstacles)
    assert family.obstacles[0].tolist() == ["failed", "stopped", "stopped", "failed", "failed", ""]
    assert family.n_untested == 2


def test_records_come_back_from_columns_as_they_were():
    figures = dict.fromkeys(["difference", "low", "high", "standard_error", "statistic"], 0.5)
    records = [
        Comparison(
            metric="f1",
            a=name,
            b="b",
            test=PairedTest(name="bayes", p=0.1, **figures),
            p_adjusted=0.2,
            posterior=Posterior(0.1, 0.2, 0.7),
        )
        for name in "xyz"
    ]
    columns = Columns.join(
        [Columns.of(Comparison, part) for part in (records[:1], [], records[1:])]
    )
    assert list(map(repr, columns)) == list(map(repr, records))
    assert columns.take(np.array([2, 0])).a.tolist() == ["z", "x"]
