"""Finished results that are used again give their own numbers, or say why they cannot."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB

import harness
from harness import HarnessError, inference
from harness.workflows import run_folder
from harness.workflows.run_folder import save_run
from tests.builders import codes, deciding, evaluate, signal, value
from tests.learners import Moody

TWO = {"lr": LogisticRegression(), "nb": GaussianNB()}
THREE_FOLDS = {"name": "kfold", "folds": 3}


def saved(results, folder):
    return save_run(results, folder, with_report=False).folder


@pytest.mark.parametrize("protocol", ["subsampling", "forward"])
def test_outside_predictions_are_tested_by_the_studys_design_in_either_order(protocol):
    X, y = signal(300)
    ours = evaluate(X, y, {"lr": LogisticRegression()}, protocol=protocol)
    frame = ours.predictions[["repeat", "fold", "row", "truth"]]
    frame = frame.assign(prediction=(X[frame.row, 1] > 0.5).astype(int))
    frame.attrs = {}
    theirs = harness.score({"rule": frame})
    first, second = deciding(harness.compare(ours, theirs)), deciding(harness.compare(theirs, ours))
    assert (first.test, second.test) == ("record", "record")
    assert (second.p, second.low) == approx((first.p, -first.high))
    if protocol == "subsampling":
        a, b = (run.folds.query("metric == 'accuracy'").value for run in (ours, theirs))
        table = harness.compare(ours, theirs).comparisons
        (p,) = table.query("metric == 'accuracy' and test == 'corrected_t'").p
        assert p == approx(inference.corrected_t(a, b, test_to_train=100 / 200).p)


def test_runs_that_were_analysed_differently_are_not_merged_in_silence():
    by_f1, plain = (evaluate(*signal(), TWO, protocol="holdout", rank_by=m) for m in ("f1", None))
    assert (
        "the runs differ in rank_by, so the first run's is used"
        in harness.compare(by_f1, plain).notices
    )
    assert harness.compare(by_f1, plain, rank_by="mcc").notices == ()


@pytest.mark.parametrize(
    "name",
    ["estimates", "comparisons", "folds", "classes", "thresholds", "fits", "predictions", "splits"],
)
def test_changing_a_table_does_not_change_the_results(name):
    results = evaluate(*signal(), TWO, protocol="holdout")
    before, printed = getattr(results, name).copy(), repr(results)
    table = getattr(results, name)
    table["run"] = "x"
    table.loc[:, table.select_dtypes("number").columns] = 0
    assert getattr(results, name).equals(before)
    assert repr(results) == printed
    assert harness.compare(results).estimates.equals(results.estimates)


@pytest.mark.parametrize(
    ("threshold", "ignored"), [("auto", True), ("cost", False), ("model", False)]
)
def test_costs_are_said_to_be_ignored_only_where_they_were(threshold, ignored):
    ridge = {"ridge": RidgeClassifier()}
    run = evaluate(*signal(), ridge, protocol=THREE_FOLDS, costs={"fn": 5}, threshold=threshold)
    for results in (run, harness.compare(run), harness.score(run.predictions)):
        assert ("costs_ignored" in codes(results)) is ignored
    # A threshold that was tuned for other costs ignores the new ones.
    assert "costs_ignored" in codes(harness.compare(run, costs={"fn": 2}))


def test_a_dummy_is_still_known_as_one_in_the_predictions():
    run = evaluate(*signal(300, strength=2), TWO | {"majority": DummyClassifier()})
    assert codes(harness.score(run.predictions)) == codes(run) == set()


def test_a_lambda_metric_has_its_saved_scores_at_any_level(tmp_path):
    options = {"metrics": [lambda y, y_pred: np.mean(y > y_pred)], "rank_by": "<lambda>"}
    folder = saved(evaluate(*signal(), TWO, protocol=THREE_FOLDS, **options), tmp_path)
    right = evaluate(*signal(), TWO, protocol=THREE_FOLDS, level=0.8, **options)
    again = harness.score(folder / "predictions.parquet", level=0.8)
    assert again.estimates.equals(right.estimates)
    assert again.comparisons.equals(right.comparisons)
    assert any("cannot be imported" in notice for notice in again.notices)


def test_saved_scores_are_not_used_once_they_no_longer_hold(tmp_path):
    def run(function, **options):
        return evaluate(*signal(), TWO, protocol="holdout", metrics=["f1", function], **options)

    misses = run(lambda y, y_pred: np.mean(y > y_pred), rank_by="<lambda>")
    alarms = saved(run(lambda y, y_pred: np.mean(y < y_pred)), tmp_path / "alarms")
    with pytest.raises(HarnessError, match="do not hold for every classifier"):
        harness.compare(saved(misses, tmp_path / "misses"), alarms)
    with pytest.raises(HarnessError, match="Give the function in metrics="):
        harness.compare(tmp_path / "misses", threshold=0.9)
    moved = harness.compare(alarms, threshold=0.9)
    assert set(moved.estimates.metric) == {"f1", "accuracy"}
    assert any(notice.startswith("<lambda> is left out") for notice in moved.notices)

    redefined = {"metrics": [lambda y, y_pred: np.mean(y == y_pred)], "rank_by": "<lambda>"}
    row = value(harness.compare(tmp_path / "misses", **redefined), "lr", "<lambda>")
    accuracy = value(run(lambda y, y_pred: 0.0), "lr")
    assert (row.value, row.train) == approx((accuracy.value, accuracy.train))


def test_edited_predictions_lose_the_figures_that_the_run_saved():
    frame = evaluate(*signal(), TWO, protocol=THREE_FOLDS).predictions
    assert "train" in harness.score(frame).estimates
    frame["prediction"] = frame.truth
    edited = harness.score(frame)
    assert value(edited, "lr").value == 1
    assert "train" not in edited.estimates


def test_filtered_predictions_keep_the_ratio_of_the_whole_design():
    frame = evaluate(*signal(300), TWO).predictions
    part = harness.score(frame[frame.row < 100], compare={"test": "corrected_t"})
    scores = part.folds.query("metric == 'accuracy'")
    a, b = (scores.value[scores.classifier == name] for name in TWO)
    assert deciding(part).p == approx(inference.corrected_t(a, b, test_to_train=1 / 4).p)
    assert part.benchmarks[0].dataset.n_rows == 100


@pytest.mark.parametrize("protocol", [THREE_FOLDS, {"name": "bootstrap", "repeats": 3}])
@pytest.mark.parametrize("change", [{"threshold": 0.9}, {"costs": {"fn": 4}}])
def test_a_new_rule_gives_the_tables_of_a_study_with_that_rule(tmp_path, protocol, change):
    tuned = saved(evaluate(*signal(), TWO, protocol=protocol, threshold="f1"), tmp_path)
    again, right = (
        harness.compare(tuned, **change),
        evaluate(*signal(), TWO, protocol=protocol, **change),
    )
    pd.testing.assert_frame_equal(*(one.fits.drop(columns="seconds") for one in (again, right)))
    pd.testing.assert_frame_equal(again.estimates, right.estimates)
    assert again.fits.threshold.fillna(0).unique().tolist() == [change.get("threshold", 0)]


def test_a_threshold_on_the_other_class_is_not_shown_as_this_ones():
    run = evaluate(*signal(), TWO, protocol="holdout", threshold=0.8, positive=1)
    turned = harness.compare(run, positive=0)
    assert turned.fits.threshold.isna().all()
    assert turned.predictions.prediction.equals(run.predictions.prediction)
    assert value(turned, "lr", "recall").value == value(run, "lr", "specificity").value
    assert "0.8 or more" not in repr(turned)


@pytest.mark.parametrize("protocol", [{"name": "holdout", "test_size": 0.3}, "given"])
def test_the_classes_table_counts_the_tested_rows(protocol):
    X, y = signal(300)
    folds = np.where(np.arange(300) < 90, "test", "train")
    results = evaluate(X, y, TWO, protocol=protocol, folds=folds)
    tested = results.predictions.query("classifier == 'lr'").truth.value_counts()
    assert tested.sum() == 90
    assert dict(zip(results.classes["class"], results.classes.rows, strict=True)) == dict(tested)


def test_a_report_is_copied_only_from_a_run_with_the_same_fit_times_and_code(tmp_path, monkeypatch):
    def with_seconds(results, seconds):
        (leaderboard,) = results.leaderboards
        classifiers = {
            name: replace(one, fits=tuple(replace(fit, seconds=seconds) for fit in one.fits))
            for name, one in leaderboard.benchmark.classifiers.items()
        }
        benchmark = replace(leaderboard.benchmark, classifiers=classifiers)
        return replace(results, leaderboards=(replace(leaderboard, benchmark=benchmark),))

    def report(name, seconds):
        return harness.save(with_seconds(results, seconds), tmp_path / name).folder / "report.html"

    results = evaluate(*signal(), TWO, protocol="holdout", metrics=["accuracy"])
    first = report("first", 12.34)
    first.write_text(first.read_text() + "<!-- copied -->")
    slower = report("slower", 56.78).read_text()
    assert ("56.78" in slower, "12.34" in slower) == (True, False)
    assert report("same", 12.34).read_text().endswith("<!-- copied -->")
    (tmp_path / "report.css").write_text("h1 { color: red }")
    monkeypatch.setattr(run_folder, "_PACKAGE", tmp_path)
    assert "<!-- copied -->" not in report("restyled", 12.34).read_text()
    digests = {json.loads(path.read_text())["digest"] for path in tmp_path.glob("*/results.json")}
    assert len(digests) == 1


def recall_at(precision):
    """A metric that cannot be imported, and that raises on scores without any signal."""

    def metric(y_true, y_score):
        precisions, recalls, _ = precision_recall_curve(y_true, y_score)
        return recalls[np.flatnonzero(precisions[:-1] >= precision)[0]]

    return {"metrics": [{"function": metric, "name": "mine"}], "rank_by": "mine"}


def test_saved_scores_are_paired_only_if_function_and_resamples_are_the_same(tmp_path):
    def run(name, precision, seed=0):
        options = {"protocol": StratifiedKFold(3), "seed": seed, **recall_at(precision)}
        results = evaluate(*signal(strength=2), {name: TWO[name]}, **options)
        return results, saved(results, tmp_path / f"{name}{precision}{seed}")

    (lr, lr_folder), (nb, nb_folder) = run("lr", 0.8), run("nb", 0.8)
    assert harness.compare(lr_folder, nb_folder).comparisons.equals(
        harness.compare(lr, nb).comparisons
    )
    assert harness.compare(lr_folder, seed=5).estimates.equals(lr.estimates)
    for other, folder in (run("nb", 0.9), run("nb", 0.8, seed=1)):
        with pytest.raises(HarnessError, match="do not hold for every classifier"):
            harness.compare(lr_folder, folder)
        assert "differ in metrics" in harness.compare(lr, other).notices[0]


def test_another_function_of_the_same_name_gets_its_own_training_score():
    first, right = (
        evaluate(*signal(strength=2), TWO, protocol=THREE_FOLDS, **recall_at(p))
        for p in (0.6, 0.95)
    )
    assert value(first, "lr", "mine").train != value(right, "lr", "mine").train
    assert harness.compare(first, **recall_at(0.95)).estimates.equals(right.estimates)
    assert "train" not in harness.score(first.predictions, **recall_at(0.95)).estimates


def test_the_order_of_runs_does_not_decide_which_data_sets_are_ranked_together():
    once = {"name": "repeated_kfold", "folds": 3, "repeats": 1}
    runs = [
        evaluate(*signal(seed=seed), classifiers, protocol=protocol, dataset={"name": f"d{seed}"})
        for seed, classifiers, protocol in [
            (0, {"lr": TWO["lr"]}, once),
            (0, {"nb": TWO["nb"]}, THREE_FOLDS),
            (1, TWO, THREE_FOLDS),
        ]
    ]
    forwards, backwards = harness.compare(*runs), harness.compare(*runs[::-1])
    assert forwards.verdict == backwards.verdict
    assert forwards.ranks.datasets.tolist() == [2, 2]

    frame = forwards.predictions
    assert set(harness.score(frame[frame.dataset == "d1"]).estimates.dataset) == {"d1"}
    with pytest.raises(HarnessError, match="holds no predictions"):
        harness.score(frame[frame.dataset == "none"])


def test_a_row_with_two_truths_is_refused():
    frame = evaluate(*signal(), TWO, protocol="holdout").predictions
    frame.loc[frame.classifier == "nb", "truth"] = frame.prediction
    with pytest.raises(HarnessError, match="the truth of row 2 "):
        harness.score(frame)


def test_a_filtered_frame_keeps_no_statement_that_has_stopped_being_true():
    X, y = signal(200)
    y[y.cumsum() > 30] = 0
    run = evaluate(X, y, TWO | {"uneasy": Moody("warn")}, protocol=THREE_FOLDS, threshold=0.3)
    frame, kept = run.predictions, {"imbalance", "estimator_warning"}
    assert codes(harness.score(frame)) & kept == kept
    assert codes(harness.score(frame[frame.classifier != "uneasy"])) & kept == {"imbalance"}
    balanced = harness.score(frame[frame.row < 50])
    assert not codes(balanced) & kept
    assert "Decisions: as given." in repr(balanced)


def test_a_name_with_a_carriage_return_loads(tmp_path):
    run = evaluate(*signal(), {"a\rb": GaussianNB(), "c": DummyClassifier()}, protocol="holdout")
    loaded = harness.load(saved(run, tmp_path))
    for name in ("estimates", "comparisons", "fits"):
        pd.testing.assert_frame_equal(loaded.table(name), run.table(name))


def test_leave_one_out_saves_its_training_scores_but_not_the_predictions_behind_them(tmp_path):
    X, y = signal(20)
    run = evaluate(X, y, {"nb": GaussianNB()}, protocol="loo", train_scores=True)
    folder = saved(run, tmp_path)
    assert not (folder / "auxiliary.parquet").exists()
    others = [np.arange(len(y)) != row for row in range(len(y))]
    expected = np.mean([GaussianNB().fit(X[o], y[o]).score(X[o], y[o]) for o in others])
    again = harness.compare(folder).estimates.set_index("metric")
    assert again.train["accuracy"] == approx(expected)
