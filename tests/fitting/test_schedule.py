"""A schedule that fits in batches, and stops a classifier on what it has seen."""

from dataclasses import replace

import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import harness
from harness.data import from_arrays
from harness.fitting.cache import FitCache
from harness.fitting.executors.base import InlineExecutor
from harness.fitting.runner import Runner
from harness.fitting.schedule import fit_everything
from harness.options import Classifier, Options, ProtocolOptions
from harness.workflows.evaluate import run_study
from tests.builders import codes, signal, value

ESTIMATORS = {"guess": DummyClassifier(), "lr": LogisticRegression(), "nb": GaussianNB()}


def stop_the_weak(requests, benchmark_so_far):
    (main,) = requests
    yield [replace(main, splits=[0, 1])]
    results = benchmark_so_far().classifiers.items()
    strong = [
        n for n, one in results if (one.predictions.y_pred == one.predictions.y_true).mean() > 0.6
    ]
    yield [replace(main, classifiers=strong)]


@pytest.fixture
def study(tmp_path):
    options = Options(protocol=ProtocolOptions(name="kfold", folds=5), metrics=("accuracy",))
    dataset = from_arrays(*signal(strength=2), options.dataset, options.limits)
    classifiers = {name: Classifier(estimator=one) for name, one in ESTIMATORS.items()}
    runner = Runner(InlineExecutor(), cache=FitCache(tmp_path / "cache"))
    return lambda schedule: run_study(dataset, classifiers, options, runner, schedule=schedule)


def test_a_stopped_classifier_is_neither_ranked_nor_failed(study, tmp_path):
    results = harness.save(study(stop_the_weak), tmp_path / "run")
    assert results.fit_counts == {"computed": 12, "reused": 0, "failed": 0}
    assert "stopped (not ranked)" in repr(results)
    for again in (results, harness.compare(results.folder), harness.score(results.predictions)):
        assert again.benchmarks[0].status("guess") == "stopped"
        assert again.verdict.endswith("Stopped early, and not ranked: guess.")
        assert value(again, "guess").note == "incomplete: stopped after 2 of 5 splits"
        assert set(again.comparisons.query("a == 'guess'").verdict) == {"unavailable"}
        assert again.complete
        assert "failed_fits" not in codes(again)


def test_batches_give_the_fits_of_one_batch_and_share_its_cache(study):
    batched, whole = study(stop_the_weak), study(fit_everything)
    assert whole.fit_counts == {"computed": 3, "reused": 12, "failed": 0}
    assert value(batched, "lr") == value(whole, "lr")
