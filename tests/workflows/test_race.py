"""`race=true` stops fitting the classifiers that are clearly behind."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import harness
from harness.fitting.executors import base
from harness.fitting.job import FailedFit
from harness.inference.race import replay
from harness.workflows.run_folder import save_run
from tests.builders import codes, deciding, evaluate, signal, value
from tests.command import start_workers_quickly
from tests.learners import Moody

FIELD = {
    "guess": "majority",
    "lr": LogisticRegression(),
    "nb": GaussianNB(),
    **{f"{k}-nn": KNeighborsClassifier(k) for k in (1, 3, 25)},
    **{f"tree {depth}": DecisionTreeClassifier(max_depth=depth) for depth in (1, 3, None)},
}


def study(classifiers=FIELD, **options):
    options = {"protocol": {"folds": 4, "repeats": 3}, "metrics": ["accuracy"]} | options
    return evaluate(*signal(400), classifiers, **options)


def count_splits(results):
    return results.fits.groupby("classifier", sort=False).size().to_dict()


@pytest.fixture(scope="module")
def whole():
    return study()


@pytest.fixture(scope="module")
def raced():
    return study(race=True)


def test_it_stops_those_that_the_rule_names_and_changes_no_other_figure(whole, raced):
    scores = whole.folds.pivot(index="classifier", columns=["repeat", "fold"], values="value")
    expected = dict(
        zip(FIELD, replay(scores.loc[list(FIELD)].to_numpy(), range(3, 12)), strict=True)
    )
    assert count_splits(raced) == expected
    assert raced.fit_counts["computed"] == sum(expected.values()) < 0.7 * 9 * 12
    for name in raced.leaderboards[0].ranked:
        assert value(raced, name)[3:6] == value(whole, name)[3:6]
    assert raced.leaderboards[0].ranked[0] == whole.leaderboards[0].ranked[0]


def test_a_stopped_classifier_is_neither_ranked_nor_failed(raced, tmp_path):
    folder = save_run(raced, tmp_path, with_report=False).folder
    assert "stopped (after 3 splits)" in str(raced)
    for again in (raced, harness.compare(folder), harness.score(raced.predictions)):
        guess = value(again, "guess")
        assert (guess.status, guess.splits, guess.value) == ("stopped", 3, 0.5)
        assert "Stopped early, and not ranked: " in again.verdict
        assert set(again.comparisons.query("a == 'guess'").verdict) == {"unavailable"}
        assert again.complete
        assert "failed_fits" not in codes(again)


def test_holms_family_and_the_correction_for_selection_count_the_stopped():
    results = study(race=True, compare={"baseline": "guess"})
    tests = results.comparisons.query("deciding").dropna(subset="p").sort_values("p")
    assert len(tests) < 8
    assert tests.p_adjusted.iloc[0] == approx(8 * tests.p.iloc[0], abs=0, rel=1e-9)
    assert "Holm-adjusted over 8 pairs" in str(results)
    assert "picked as the best of 9" in str(results.cautions)


def test_on_noise_the_winners_corrected_score_is_near_chance():
    random, flattered, corrected = np.random.default_rng(0), [], []
    field = {str(at): {"estimator": GaussianNB(), "columns": [at]} for at in range(16)}
    for _ in range(12):
        X, y = random.normal(size=(80, 16)), np.arange(80) % 2
        options = {"protocol": {"folds": 3, "repeats": 3}, "metrics": ["accuracy"], "race": True}
        results = evaluate(X, y, field, train_scores=False, **options)
        best = value(results, results.leaderboards[0].ranked[0])
        flattered.append(best.value)
        corrected.append(best.bbc_cv)
    assert np.mean(flattered) > 0.58
    assert np.mean(corrected) - 0.5 < (np.mean(flattered) - 0.5) / 2


def test_the_baseline_and_the_gates_classifier_are_never_stopped():
    results = study(race=True, compare={"baseline": "guess", "gate": "tree 1"})
    assert count_splits(results)["guess"] == count_splits(results)["tree 1"] == 12
    assert results.gate.passed


def test_running_without_it_afterwards_fits_only_what_was_skipped(whole, tmp_path):
    first, again = (study(race=True, cache=tmp_path) for _ in range(2))
    rest, n_made = study(cache=tmp_path), first.fit_counts["computed"]
    assert again.fit_counts == {"computed": 0, "reused": n_made, "failed": 0}
    assert rest.fit_counts == {"computed": 9 * 12 - n_made, "reused": n_made, "failed": 0}
    pd.testing.assert_frame_equal(rest.estimates, whole.estimates)


def test_an_interrupted_race_resumes(raced, tmp_path, monkeypatch):
    def interrupt(done, total):
        if done == 33:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr("harness.api.progress_bar", lambda **_: nullcontext(interrupt))
        study(race=True, cache=tmp_path)
    resumed = study(race=True, cache=tmp_path)
    assert resumed.fit_counts["reused"] == 33
    pd.testing.assert_frame_equal(resumed.estimates, raced.estimates)


def test_the_progress_covers_the_whole_race(raced, monkeypatch):
    seen = []
    told = nullcontext(lambda done, total: seen.append((done, total)))
    monkeypatch.setattr("harness.api.progress_bar", lambda **_: told)
    study(race=True)
    done, totals = zip(*seen, strict=True)
    assert (seen[0], seen[-1]) == ((0, 9 * 12), (raced.fit_counts["computed"],) * 2)
    assert list(done) == sorted(done)
    assert list(totals) == sorted(totals, reverse=True)


@pytest.mark.parametrize("executor", [{"workers": 3}, {"name": "dask", "workers": 2}])
def test_the_result_does_not_depend_on_the_workers(raced, executor, monkeypatch):
    start_workers_quickly(monkeypatch)
    pd.testing.assert_frame_equal(study(race=True, executor=executor).estimates, raced.estimates)


def test_only_the_finishers_get_further_fits_and_models():
    results = study(race=True, learning_curve=[0.5], final_model="all")
    ranked = set(results.leaderboards[0].ranked)
    assert set(results.models) == set(results.learning_curve.classifier) == ranked < set(FIELD)
    assert results.fit_counts["computed"] == len(results.fits) + 12 * len(ranked)


def test_a_classifier_whose_fits_fail_leaves_the_race_as_failed():
    results = study(FIELD | {"broken": Moody(mood="raise")}, race=True)
    assert (value(results, "broken").status, results.fit_counts["failed"]) == ("failed", 3)
    assert deciding(results).verdict == "unavailable"


@pytest.mark.parametrize("late_split", [(1, 1), (2, 3)])
def test_leaders_that_fail_late_do_not_keep_the_winner_out(late_split, monkeypatch):
    fit_and_predict = base.fit_and_predict

    def fail_late(job, preprocessing):
        is_failing = job.classifier in ("lr", "nb") and job.split.key == late_split
        return FailedFit("too late") if is_failing else fit_and_predict(job, preprocessing)

    field = {name: FIELD[name] for name in ("guess", "lr", "nb", "1-nn", "tree 1")}
    assert set(study(field, race=True).leaderboards[0].ranked) == {"lr", "nb"}
    monkeypatch.setattr(base, "fit_and_predict", fail_late)
    raced, whole = (study(field, race=race).leaderboards[0] for race in (True, False))
    assert raced.ranked == whole.ranked[:2]
    assert raced.benchmark.stopped == ["guess"]


def test_a_loss_is_judged_after_whole_repeats_and_lower_is_better():
    results = study(race=True, metrics=["log_loss"], rank_by="log_loss")
    counts = count_splits(results)
    assert set(counts.values()) <= {4, 8, 12}
    assert (counts["lr"], counts["1-nn"]) == (12, 4)


@pytest.mark.parametrize("protocol", ["holdout", "forward"])
def test_it_says_where_it_has_no_effect(protocol):
    results = study(race=True, protocol=protocol)
    assert set(results.estimates.status) == {"complete"}
    assert any(notice.startswith("race has no effect") for notice in results.notices)
