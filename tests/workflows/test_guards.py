"""Ways in which a plausible wrong answer could come out, or a user's file be lost."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import harness
from harness import HarnessError
from tests.builders import codes, deciding, evaluate, signal, value
from tests.learners import Moody

TWO = {"lr": LogisticRegression(), "nb": GaussianNB()}
GATE = {"gate": "new", "baseline": "old", "margin": 0.05}
FOLDS = pd.DataFrame({"old": [0.20, 0.21, 0.19, 0.22, 0.2], "new": [0.6, 0.65, 0.58, 0.61, 0.7]})


def test_a_folder_with_the_users_files_keeps_them(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/mine.png").write_text("mine")
    evaluate(*signal(), TWO, protocol="holdout", out=tmp_path)
    harness.compare(folds=FOLDS, out=tmp_path)
    assert (tmp_path / "figures/mine.png").exists()
    assert not (tmp_path / "predictions.parquet").exists()

    FOLDS.to_csv(table := tmp_path / "figures/folds.csv", index=False)
    with pytest.raises(HarnessError, match="folds.csv is in the way"):
        harness.compare(folds=table, out=table.parent)
    assert pd.read_csv(table).equals(FOLDS)


@pytest.mark.parametrize("kind", ["folds", "datasets"])
def test_a_tables_scores_are_read_for_what_they_are(kind):
    assert harness.compare(**{kind: -FOLDS}, rank_by="neg_log_loss").verdict.startswith("old")
    assert harness.compare(**{kind: FOLDS.reset_index()}).verdict.startswith("new")
    assert harness.compare(**{kind: 100 * FOLDS}, rank_by="error_rate").verdict.startswith("old")
    with pytest.raises(HarnessError, match="log_loss cannot be"):
        harness.compare(**{kind: -FOLDS}, rank_by="log_loss")


def test_folds_on_which_a_classifier_collapses_are_not_left_out():
    random, fold = np.random.default_rng(0), np.arange(1000) // 100
    truth = (random.random(1000) < 0.3).astype(int)
    old = truth ^ (random.random(1000) < 0.05)
    frame = pd.DataFrame({"truth": truth, "fold": fold, "old": old, "new": old * (fold < 4)})
    results = harness.score(frame, prediction=["old", "new"], rank_by="mcc", compare=GATE)
    assert (deciding(results, "mcc").verdict, results.gate.passed) == ("b_better", False)
    assert not harness.compare(
        folds=FOLDS.assign(new=[0.6, 0.7, None, None, 0.6]), compare=GATE
    ).gate.passed


def test_failed_fits_travel_with_the_predictions():
    both = dict.fromkeys(["old", "new"], Moody("raise", only_rows=102))
    study = evaluate(*signal(), both, protocol={"name": "kfold", "folds": 7})
    again = harness.score(study.predictions, compare=GATE)
    assert (again.complete, again.gate.passed) == (False, False)
    assert value(again, "new").note == value(study, "new").note == "incomplete: 1 of 7 fits failed"
    assert "failed_fits" in codes(again)


def test_a_gate_needs_the_candidate_on_every_data_set():
    first, second = (evaluate(*signal(seed=seed), TWO, protocol="holdout") for seed in (0, 1))
    gate = {"gate": "lr@new", "baseline": "lr@old", "margin": 0.5}
    assert harness.compare(first, first, names=["old", "new"], compare=gate).gate.passed
    assert not harness.compare(
        first, first, second, names=["old", "new", "x"], compare=gate
    ).gate.passed


def test_overruled_decisions_are_not_passed_off_as_the_models_own():
    with pytest.raises(HarnessError, match="own are not here"):
        harness.compare(evaluate(*signal(), TWO, costs={"fn": 9}), threshold="model")


def test_data_sets_whose_labels_merely_coincide_stay_apart():
    y = signal()[1]
    runs = [
        evaluate(signal(seed=n)[0], y, TWO, protocol="holdout", dataset={"name": f"d{n}"})
        for n in range(3)
    ]
    assert harness.compare(*runs).ranks.datasets.tolist() == [3, 3]


def test_a_splitter_takes_the_seed_and_is_recorded():
    first, second = (
        evaluate(*signal(), TWO, protocol=StratifiedKFold(3, shuffle=True)) for _ in "12"
    )
    assert first.splits.equals(second.splits)
    assert first.config["protocol"]["name"].startswith("StratifiedKFold(n_splits=3")


def test_a_users_metric_gets_what_its_signature_asks_for_and_can_be_tuned_on():
    f2 = {"function": fbeta_score, "name": "f2", "arguments": {"beta": 2}}
    tuned = {
        "estimator": LogisticRegression(),
        "tune": {"space": {"class_weight": [None, {0: 1, 1: 9}]}, "metric": "f2"},
    }
    results = evaluate(
        *signal(),
        {"m": tuned},
        metrics=["roc_auc", roc_auc_score, "roc_auc_ovo", f2],
        protocol="holdout",
    )
    assert results.estimates.value[:3].tolist() == approx(
        [value(results, "m", "roc_auc").value] * 3
    )
    assert "9" in results.fits.chosen[0]


def test_keys_without_effect_get_a_notice():
    results = harness.compare(evaluate(*signal(), TWO), protocol={"folds": 3}, final_model="best")
    assert sum("no effect" in notice for notice in results.notices) == 2


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: evaluate(*signal(), TWO, compare={"margin": 1}), "one point of accuracy is 0.01"),
        (lambda: evaluate(*signal(), TWO, threshold=70), "a probability"),
        (lambda: evaluate(*signal(), {"m": SVC()}, rank_by="log_loss"), "no classifier here gives"),
        (
            lambda: evaluate(*signal(), TWO, protocol=TimeSeriesSplit(3), time=-np.arange(120)),
            "time order",
        ),
        (lambda: evaluate(*signal(), TWO, dataset="iris", positive=1), "a mapping"),
        (lambda: harness.compare([]), "a list will not do"),
        (lambda: harness.compare(datasets=pd.DataFrame()), "empty"),
        (lambda: harness.score(np.zeros(3)), "will not do"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(HarnessError, match=cause):
        call()
