"""Parts of a benchmark, and the status of its classifiers."""

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.naive_bayes import GaussianNB

from harness import HarnessError, inference
from harness.analysis.benchmark_parts import select_part
from harness.analysis.benchmarks import analyse_benchmarks
from harness.options import CompareOptions, Options
from tests.builders import codes, deciding, evaluate, signal, value
from tests.learners import Moody

TWO = {"lr": LogisticRegression(), "nb": GaussianNB()}


def analysed(benchmark):
    options = Options(metrics=("accuracy",), compare=CompareOptions(test="corrected_t"))
    return analyse_benchmarks("compare", [benchmark], options)


@pytest.fixture(scope="module")
def study():
    return evaluate(*signal(200), TWO, protocol={"folds": 4, "repeats": 2})


@pytest.mark.parametrize("rows", [np.arange(60), np.arange(200) < 60])
def test_selected_rows_are_scored_alone_at_the_ratio_of_the_whole_design(study, rows):
    part = analysed(select_part(study.benchmarks[0], rows=rows))
    kept = study.predictions.query("row < 60").reset_index(drop=True)
    assert part.predictions.equals(kept)
    own = kept.query("classifier == 'lr'")
    assert value(part, "lr").value == approx(accuracy_score(own.truth, own.prediction))
    a, b = (part.folds.value[part.folds.classifier == name] for name in TWO)
    assert deciding(part).p == approx(inference.corrected_t(a, b, test_to_train=1 / 3).p)
    trained = [run.splits.query("role == 'train'").reset_index(drop=True) for run in (part, study)]
    assert trained[0].equals(trained[1])
    assert value(part, "lr").train != value(study, "lr").train
    assert part.fits.train_accuracy[:8].mean() == approx(value(part, "lr").train)
    assert repr(part).startswith("data: 60 rows")


def test_the_first_repeat_is_the_study_of_one_repeat(study):
    part = analysed(select_part(study.benchmarks[0].with_classifiers(["nb"]), splits=range(4)))
    right = evaluate(*signal(200), {"nb": GaussianNB()}, protocol={"folds": 4, "repeats": 1})
    assert value(part, "nb")[1:] == value(right, "nb")[1:]
    assert part.fits.drop(columns="seconds").equals(right.fits.drop(columns="seconds"))


def test_selecting_nothing_is_refused(study):
    with pytest.raises(HarnessError, match="none of the selected rows"):
        select_part(study.benchmarks[0], rows=np.zeros(200, bool))


def test_a_failed_classifier_is_complete_on_the_splits_that_worked():
    unlucky = {"unlucky": Moody("raise", only_rows=102)}
    (benchmark,) = evaluate(*signal(), unlucky, protocol={"name": "kfold", "folds": 7}).benchmarks
    assert [(failure.repeat, failure.fold) for failure in benchmark.failures] == [(0, 0)]
    assert benchmark.status("unlucky") == "failed"
    assert select_part(benchmark, splits=range(1, 7)).status("unlucky") == "complete"


class FailsOnAllRows(GaussianNB):
    def fit(self, X, y):
        if len(np.unique(X, axis=0)) == len(X):
            raise ValueError("no row is repeated")
        return super().fit(X, y)


def test_a_failed_refit_costs_only_the_estimates_that_need_it():
    classifiers = {"picky": FailsOnAllRows(), "nb": GaussianNB()}
    results = evaluate(*signal(), classifiers, protocol={"name": "bootstrap", "repeats": 3})
    picky, sound = value(results, "picky"), value(results, "nb")
    assert results.benchmarks[0].status("picky") == "complete"
    assert (picky.value, picky.b632, picky.note) == (sound.value, sound.b632, "")
    assert np.isnan([picky.b632_efron, picky.b632plus]).all()
    assert deciding(results).verdict == "identical"
    assert [failure.auxiliary for failure in results.failures] == ["refit"]
    assert "failed_fits" in codes(results)
    assert not results.complete
