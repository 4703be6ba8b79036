import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics as sk
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import harness
from harness.data import from_arrays
from harness.data.checks import check_overlap
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits
from tests.builders import codes, each_split, evaluate, predictions_of, signal
from tests.command import run
from tests.learners import Moody

X, y = signal(300)
QUICK = {"protocol": {"name": "kfold", "folds": 3}, "metrics": ["accuracy"], "final_model": "best"}


def study(classifiers=None, final_test=None, data=(X, y), **options):
    final_test = {"size": 0.2} | (final_test or {})
    classifiers = classifiers or {"m": GaussianNB()}
    return evaluate(*data, classifiers, final_test=final_test, **QUICK | options)


def divide(results):
    """Return the rows of the study, and those of the final test."""
    ((kept, aside),) = each_split(results.confirmation)
    assert np.array_equal(results.benchmarks[0].problem.row_numbers, kept)
    return kept, aside


@pytest.mark.parametrize("weights", [None, np.random.default_rng(0).lognormal(size=300)])
def test_the_winner_and_the_baseline_are_fitted_on_the_rest_and_tested_once(weights):
    model = LogisticRegression(C=0.05)
    classifiers = {"m": model, "base": "majority", "poor": {"estimator": model, "columns": [2]}}
    options = {"compare": {"baseline": "base"}, "sample_weight": weights}
    results = study(classifiers, **options)
    (kept, aside), w = divide(results), np.ones(300) if weights is None else weights
    assert (len(aside), y[aside].sum()) == (60, 30)
    model.fit(X[kept], y[kept], w[kept] / w[kept].mean())
    final = results.final_test.set_index("classifier")
    assert sorted(final.index) == ["base", "m"]
    assert final.value["m"] == approx(model.score(X[aside], y[aside], w[aside]))
    assert results.models["m"].predict(X).score_1.to_numpy() == approx(model.predict_proba(X)[:, 1])
    assert results.fitted_on == {
        "m": "the 240 rows of the study, and tested once on the 60 set aside"
    }
    options["sample_weight"] = w[kept]
    alone = evaluate(X[kept], y[kept], classifiers, **QUICK | options).estimates
    assert results.estimates[["value", "low", "high"]].to_numpy() == approx(
        alone[["value", "low", "high"]].to_numpy()
    )


@pytest.mark.parametrize(
    "options", [{"threshold": {"fpr": 0.1}}, {"costs": {"fn": 9}, "prevalence": 0.05}]
)
def test_the_final_model_is_the_tested_one_even_if_fits_are_random(options, tmp_path):
    model = {"estimator": Moody(), "calibrate": "sigmoid", "drop": [3]}
    for _ in range(2):  # The second run takes what it can from the cache.
        results = study({"m": model}, cache=tmp_path, **options)
        tested = predictions_of(results.confirmation)
        shipped = results.models["m"].predict(X[divide(results)[1]])
        assert shipped.score_1.to_numpy() == approx(tested.y_score[:, 1], abs=1e-12)
        assert np.array_equal(shipped.prediction, tested.y_pred)


def test_refit_gives_an_untested_model_of_all_rows():
    results = study(final_test={"refit": True})
    expected = GaussianNB().fit(X, y).predict_proba(X)[:, 1]
    assert results.models["m"].predict(X).score_1.to_numpy() == approx(expected)
    assert "all 300 rows" in results.fitted_on["m"]
    assert "not a tested model" in results.fitted_on["m"]
    assert results.final_test.equals(study().final_test)


def test_other_final_models_are_said_to_be_untested():
    results = study({"m": GaussianNB(), "other": "majority"}, final_model="all")
    assert "and not tested on the 60" in results.fitted_on["other"]
    assert list(results.final_test.classifier) == ["m"]


def test_the_rows_set_aside_depend_on_neither_protocol_nor_classifiers():
    other = study({"n": "majority"}, protocol="holdout")
    assert np.array_equal(divide(study())[1], divide(other)[1])
    assert not np.array_equal(divide(study())[1], divide(study(seed=1))[1])


def test_groups_stay_on_one_side():
    groups = np.random.default_rng(0).integers(50, size=300)
    kept, aside = divide(study(groups=groups))
    assert not set(groups[kept]) & set(groups[aside])
    assert len(set(groups[aside])) == 10


TIME = np.random.default_rng(0).permutation(300) // 7


@pytest.mark.parametrize(
    ("options", "time"),
    [
        ({"time": TIME, "protocol": "forward"}, TIME),
        ({"time": TIME}, TIME),
        ({"protocol": "forward"}, np.arange(300)),
        ({"protocol": TimeSeriesSplit(3)}, np.arange(300)),
    ],
)
def test_in_time_order_the_latest_rows_are_set_aside(options, time):
    kept, aside = divide(study(**options))
    assert time[kept].max() < time[aside].min()
    assert len(aside) == approx(60, abs=7)


def test_a_final_test_that_is_worse_raises_a_caution():
    changed = np.where(np.arange(300) < 240, y, 1 - y)
    assert "final_test_worse" in codes(study(data=(X, changed), protocol="forward"))
    assert "final_test_worse" not in codes(study(protocol="forward"))


def test_a_failed_final_fit_loses_nothing_of_the_study():
    results = study({"m": Moody("raise", only_rows=240)})
    assert results.leaderboards[0].ranked == ("m",)
    assert results.final_test.value.isna().all()
    assert not results.models
    assert not results.complete
    assert any("In the final test" in caution.message for caution in results.cautions)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"size": 0.01}, "sets aside only 3 rows"),
        ({"size": 0.999}, "too few rows for the study"),
        ({"size": 20}, "a share like 0.2"),
        ({"size": None, "refit": True}, "final_test.refit"),
        ({"path": "test.csv"}, "final_test.path gives the rows"),
    ],
)
def test_a_share_that_leaves_nothing_to_measure_is_refused(keys, cause):
    with pytest.raises(HarnessError, match=cause):
        study(final_test=keys)


ROWS = pd.DataFrame(X, columns=list("abcd")).assign(site=np.arange(300) // 10, y=y)


def run_with_file(folder, final, *keys, status=0):
    ROWS[:200].to_csv(folder / "study.csv", index=False)
    final.to_csv(folder / "final.csv", index=False)
    keys += ("dataset=file", "dataset.path=study.csv", "dataset.target=y", "dataset.group=site")
    keys += ("final_test.path=final.csv", "classifiers=[tree]", "protocol=holdout")
    return run(folder, *keys, "metrics=[accuracy]", status=status)


def test_a_file_is_tested_by_the_model_that_is_saved(tmp_path):
    ran = run_with_file(tmp_path, ROWS[200:], "final_model=best")
    run(tmp_path, "predict", str(ran.folder), "final.csv", "--out", "scored.csv")
    expected = sk.accuracy_score(y[200:], pd.read_csv(tmp_path / "scored.csv").prediction)
    assert ran.table("final_test").value.item() == approx(expected)
    assert harness.load(ran.folder).predictions.row.max() < 200
    assert "the 200 rows of the study, and tested once on the 100" in " ".join(ran.out.split())
    assert "test_overlap" not in str(ran.index["cautions"])


@pytest.mark.parametrize(
    ("final", "message"),
    [
        (ROWS[195:].assign(site=lambda rows: rows.site + 99), "5 of the 105 rows .* repeat a row"),
        (ROWS[200:].assign(site=lambda rows: rows.site - 1), "10 of the 100 rows .* in a group"),
    ],
)
def test_a_file_that_overlaps_the_study_raises_a_caution(tmp_path, final, message):
    ran = run_with_file(tmp_path, final)
    assert re.search(message, str(ran.index["cautions"]))
    assert re.search(message, ran.err)  # It is printed before the first fit, too.


def test_equal_rows_are_no_overlap_where_features_take_few_values():
    def check(rows):
        dataset = from_arrays(X[rows].round(), y[rows], DatasetOptions(), Limits())
        return check_overlap(replace(dataset, is_final=np.arange(len(rows)) >= 200))

    assert not check(np.arange(300))
    assert check(np.r_[:200, :100])
    assert check(np.r_[:200, :200])


def test_a_file_with_other_labels_is_refused(tmp_path):
    final = ROWS[200:].assign(y=np.where(y[200:], "yes", "no"))
    assert "Spell the labels alike" in run_with_file(tmp_path, final, status=2).err


def run_on_files(folder, study, final, *keys, status=0):
    study.to_csv(folder / "study.csv", index=False)
    keys += ("dataset=file", "dataset.path=study.csv", "dataset.target=y", "protocol=holdout")
    if final is not None:
        final.to_csv(folder / "final.csv", index=False)
        keys += ("final_test.path=final.csv",)
    return run(folder, *keys, "classifiers=[logistic]", "executor=inline", status=status)


def test_a_file_changes_nothing_about_the_study(tmp_path):
    """It has the other class as the rarer, no leak, a new category and a newly varying column."""
    rows = ROWS.drop(columns="site").assign(y=np.where(y, "sick", "well"), leak=y + X[:, 3] / 99)
    rows = rows.assign(colour=np.resize(["red", "blue"], 300), only_later=0)
    study = rows[:200].drop(rows[:200].index[y[:200] == 1][:20])
    final = rows[200:].query("y == 'sick' or a > 1.5").assign(leak=0, colour="green")
    final = final.assign(only_later=np.arange(len(final)) % 3)
    assert (pd.concat([study, final]).y == "sick").mean() > 0.5 > (study.y == "sick").mean()
    alone, both = (run_on_files(tmp_path, study, one) for one in (None, final))
    assert both.index["dataset"]["positive"] == "sick"
    assert both.index["dataset"]["columns"] == alone.index["dataset"]["columns"]
    assert "leak" in [caution["code"] for caution in both.index["cautions"]]
    pd.testing.assert_frame_equal(both.table("estimates"), alone.table("estimates"))


def test_cells_that_the_study_would_not_read_are_refused_or_counted(tmp_path):
    final = ROWS[200:].assign(a=np.where(np.arange(100) % 2, "<3", ROWS.a[200:]))
    error = run_on_files(tmp_path, ROWS[:200], final, status=2).err
    assert 'in final_test.path, column "a" holds "<3" in row 1' in error
    with_a_stray = ROWS[:200].assign(a=np.where(np.arange(200), ROWS.a[:200], "lost"))
    cautions = str(run_on_files(tmp_path, with_a_stray, final).index["cautions"])
    assert re.search("of final_test.path, 50 cells of 100 could not be read", cautions)


def test_a_sparse_file_is_tested_too(tmp_path):
    for name, rows in (("study", slice(200)), ("final", slice(200, None))):
        dump_svmlight_file(X[rows], y[rows], str(tmp_path / f"{name}.svm"))
    keys = ["dataset=file", "dataset.path=study.svm", "final_test.path=final.svm"]
    keys += ["classifiers=[tree]", "classifiers.tree.estimator.max_depth=1", "protocol=holdout"]
    found = run(tmp_path, *keys, "metrics=[accuracy]", "executor=inline").table("final_test")
    stump = DecisionTreeClassifier(max_depth=1).fit(X[:200], y[:200])
    assert found.value.item() == approx(stump.score(X[200:], y[200:]))


@pytest.mark.parametrize(
    ("final", "keys", "status"),
    [
        (ROWS[150:], ["classifiers.logistic.estimator.C=1,0.1"], 3),
        (None, ["final_test.size=0.25", "seed=0,1"], 3),
        (None, ["final_test.size=0.25", "classifiers.logistic.estimator.C=1,0.1"], 0),
    ],
)
def test_a_sweep_that_has_seen_the_final_rows_says_so(tmp_path, final, keys, status):
    keys = ["-m", *keys, "compare.fail_on=[test_overlap]", "metrics=[accuracy]"]
    ran = run_on_files(tmp_path, ROWS[:200], final, *keys, status=status)
    assert ("caution [test_overlap]" in ran.out) == bool(status)


def test_rows_of_weight_0_make_no_final_test():
    with pytest.raises(HarnessError, match="sets aside only 0 rows"):
        study(protocol="forward", sample_weight=1.0 * (np.arange(300) < 200))


def test_a_study_without_a_winner_says_why_it_has_no_final_test():
    results = study(["tree"], threshold={"top": 0.1}, metrics=None)
    assert "unmet_constraint" in codes(results)
    assert any("there is no final test and no final model" in one for one in results.notices)
    with pytest.raises(HarnessError, match="Its cautions and notes say why"):
        harness.predict(results, X)
