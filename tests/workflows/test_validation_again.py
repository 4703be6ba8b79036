"""A study with weights, costs by row and subgroups keeps its numbers wherever it goes next."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, precision_score
from sklearn.naive_bayes import GaussianNB

import harness
from harness import HarnessError
from harness.reporting.sections.further_methods import describe_further_analyses
from harness.workflows.run_folder import save_run
from tests.builders import codes, evaluate, signal, value
from tests.command import INLINE, run

TWO = {"lr": LogisticRegression(), "nb": GaussianNB()}
METRICS = ["accuracy", "ppv", "cost", "recall_at_fpr_0.1", "calibration_slope"]
TERMS = {"sample_weight": "w", "costs": {"fn": "amount", "fp": 2}, "prevalence": 0.3}
FIGURES = ["value", "low", "high"]


def make_rows(n_rows=240):
    X, y = signal(n_rows, 2)
    random = np.random.default_rng(1)
    return pd.DataFrame(X, columns=["a", "b"]).assign(
        w=random.uniform(0.2, 3, n_rows),
        amount=random.gamma(2, 2, n_rows),
        sex=random.choice(["f", "m"], n_rows),
        y=y,
    )


def study(**options):
    options = {"protocol": {"folds": 3, "repeats": 2}, "metrics": METRICS, **TERMS} | options
    return evaluate(make_rows(), "y", TWO, **options)


@pytest.fixture(scope="module")
def results():
    return study(
        slices=["sex", {"a": [0]}],
        learning_curve=[0.5],
        final_test={"size": 0.25},
        compare={"at_least": {"accuracy": 0.5}},
        final_model="best",
    )


@pytest.fixture(scope="module")
def loaded(results, tmp_path_factory):
    return harness.load(save_run(results, tmp_path_factory.mktemp("run"), with_report=False).folder)


def assert_same_figures(found, expected, columns=FIGURES):
    assert len(expected)
    assert found[columns].to_numpy() == approx(expected[columns].to_numpy(), nan_ok=True)


@pytest.mark.parametrize(
    "name", ["estimates", "thresholds", "slices", "learning_curve", "final_test", "predictions"]
)
def test_a_saved_run_has_the_same_tables(results, loaded, name):
    assert len(getattr(results, name))
    pd.testing.assert_frame_equal(getattr(loaded, name), getattr(results, name))


def test_a_saved_run_prints_the_same(results, loaded):
    assert (loaded.gate, loaded.fitted_on) == (results.gate, results.fitted_on)
    assert str(loaded) == str(results)
    assert "no_cheaper_than_constant" not in str(results)  # The final test is too small to say.


def test_the_files_have_their_promised_columns(loaded):
    def read_header(name):
        return (loaded.folder / f"{name}.csv").read_text().partition("\n")[0]

    assert read_header("slices") == (
        "classifier,column,subgroup,rows,metric,value,low,high,gap,gap_low,gap_high,p_adjusted"
    )
    assert read_header("learning_curve") == "classifier,train_rows,metric,value,low,high"
    assert read_header("final_test").startswith(read_header("estimates").partition(",train")[0])


def test_a_run_that_asks_for_none_of_them_has_none_of_these_files(tmp_path):
    save_run(evaluate(*signal(), TWO, protocol="holdout"), tmp_path, with_report=False)
    names = {path.stem for path in tmp_path.iterdir()}
    assert names & {"slices", "subgroups", "learning_curve", "final_test", "errors"} == {"errors"}


def test_compare_gives_the_same_figures(results, loaded):
    again = harness.compare(loaded)
    for name in ("estimates", "slices", "learning_curve"):
        assert_same_figures(getattr(again, name), getattr(results, name))


def test_score_gives_the_same_figures_from_the_runs_predictions(results, loaded):
    again = harness.score(loaded.folder / "predictions.parquet")
    assert_same_figures(again.estimates, results.estimates)


def test_compare_keeps_the_slices_that_are_named_and_can_add_none(loaded):
    assert set(harness.compare(loaded, slices=["sex"]).slices.column) == {"sex"}
    with pytest.raises(HarnessError, match='not sliced by "b"'):
        harness.compare(loaded, slices=["b"])
    with pytest.raises(HarnessError, match="other points"):
        harness.compare(loaded, slices={"a": [1]})
    with pytest.raises(HarnessError, match="keep the weights that they had"):
        harness.compare(loaded, sample_weight="amount")


def test_another_prevalence_needs_no_new_fit():
    options = {"threshold": 0.4, "protocol": "holdout"}
    again = harness.compare(study(**options), prevalence=0.05)
    assert_same_figures(again.estimates, study(**options, prevalence=0.05).estimates)


def test_runs_with_other_weights_are_not_paired():
    plain = study(protocol="holdout", sample_weight=None)
    both = harness.compare(study(protocol="holdout"), plain, names=["weighted", "plain"])
    assert len(both.leaderboards) == 2
    assert both.ranks.empty


def test_outside_predictions_take_weights_costs_and_slices_from_their_columns(tmp_path):
    rows = make_rows().rename(columns={"y": "truth"})
    rows = rows.assign(prediction=(rows.b > rows.a).astype(int))
    rows.to_csv(tmp_path / "m.csv", index=False)
    flags = ["--sample-weight", "w", "--slice", "sex", "dataset.costs={fn: amount, fp: 2}"]
    ran = run(tmp_path, "score", "m.csv", *flags)
    found = ran.table("estimates").set_index("metric").value
    costs = np.select(
        [rows.truth > rows.prediction, rows.truth < rows.prediction], [rows.amount, 2]
    )
    assert found["cost"] == approx(np.average(costs, weights=rows.w))
    assert found["precision"] == approx(
        precision_score(rows.truth, rows.prediction, sample_weight=rows.w)
    )
    by_sex = ran.table("slices").query("metric == 'accuracy'").set_index("subgroup").value
    for sex, own in rows.groupby("sex"):
        assert by_sex[sex] == approx(accuracy_score(own.truth, own.prediction, sample_weight=own.w))


def test_a_column_of_weights_that_is_not_used_raises_a_caution():
    frame = pd.DataFrame({"truth": [0, 1] * 4, "prediction": [0, 1, 1, 1] * 2})
    frame["sample_weight"] = [1, 1, 6, 2] * 2
    unused, used = (
        harness.score({"m": frame}),
        harness.score({"m": frame}, sample_weight="sample_weight"),
    )
    assert ("unused_weights" in codes(unused), value(unused, "m").value) == (True, 0.75)
    assert ("unused_weights" in codes(used), value(used, "m").value) == (False, approx(0.4))


def test_every_key_works_on_the_command_line_and_in_a_sweep(tmp_path):
    make_rows().to_csv(tmp_path / "rows.csv", index=False)
    keys = [
        *("dataset=file", "dataset.path=rows.csv", "dataset.sample_weight=w", INLINE),
        *("dataset.prevalence=0.3", "dataset.costs={fn: amount, fp: 2}", "protocol=holdout"),
        *("classifiers=[logistic]", "classifiers.logistic.drop=[sex]", "threshold={fpr: 0.2}"),
        *("classifiers.logistic.calibrate=sigmoid", "classifiers.logistic.weighted=false"),
        *("metrics=[recall_at_fpr_0.05,fbeta_2]", "slices={a: [0,1]}", "learning_curve=[0.3,0.6]"),
        *("final_test.size=0.25", "errors.show_values=true"),
    ]
    single = run(tmp_path, *keys, "hydra.run.dir=single")
    assert single.table("slices").subgroup.unique().tolist() == [
        "under 0",
        "0 to under 1",
        "1 or more",
    ]
    again = run(tmp_path, "--config-dir", "single")
    assert again.index["fits"]["computed"] == 0
    assert_same_figures(again.table("final_test"), single.table("final_test"))

    sweep = run(tmp_path, "-m", *keys, "classifiers.logistic.estimator.C=1.0,0.01")
    for name in ("estimates", "slices", "learning_curve"):
        own = sweep.table(name).query("classifier == 'logistic (C=1.0)'")
        assert_same_figures(own, single.table(name))


@pytest.mark.parametrize("protocol", ["forward", "holdout", {"name": "bootstrap", "repeats": 3}])
def test_decisions_by_cost_follow_each_fits_own_class_shares_again(protocol, tmp_path):
    rows = make_rows(400)
    rows = rows.iloc[np.argsort(rows.y + 1.5 * np.random.default_rng(0).random(400))]  # They drift.
    rows = rows.reset_index(drop=True).assign(y=lambda one: one.y.mask(one.index % 9 == 0, 1))

    def make(prevalence):
        options = TERMS | {"prevalence": prevalence, "learning_curve": [0.5]}
        return evaluate(rows, "y", TWO, protocol=protocol, metrics=["recall", "cost"], **options)

    earlier, expected = make(0.4), make(0.1)
    loaded = harness.load(save_run(earlier, tmp_path, with_report=False).folder)
    for finished in (earlier, loaded):
        again = harness.compare(finished, prevalence=0.1)
        assert_same_figures(again.estimates, expected.estimates, [*FIGURES, "train"])
        assert_same_figures(again.learning_curve, expected.learning_curve)
    assert_same_figures(
        harness.score(earlier.predictions, prevalence=0.1).estimates, expected.estimates
    )


def test_runs_under_different_constraints_raise_a_caution():
    strict, loose = (study(protocol="holdout", threshold={"fpr": limit}) for limit in (0.05, 0.3))
    assert "2 different constraints" in str(harness.compare(strict, loose).cautions)
    assert "different constraints" not in str(
        harness.compare(strict, loose, rank_by="cost").cautions
    )


def test_the_leaderboard_shows_the_constrained_rate():
    results = evaluate(*signal(), TWO, protocol="holdout", threshold={"recall": 0.9})
    header = str(results).split("\n\n")[2].split()
    assert header[:6] == ["classifier", "specificity", "(95%", "CI)", "train", "recall"]


def test_the_methods_do_not_call_a_fit_weighted_for_its_calibration():
    knn = {"knn": {"estimator": "knn", "calibrate": "sigmoid"}}
    results = evaluate(make_rows(), "y", knn, protocol="holdout", sample_weight="w")
    assert "were fitted without the sampling weights" in " ".join(
        describe_further_analyses(results)
    )


@pytest.mark.parametrize(
    ("metric", "best"),
    [("recall_at_fpr_0.05", "b"), ("lr_negative", "a"), ("calibration_slope", "b")],
)
def test_a_table_of_scores_can_hold_a_metric_for_two_classes(metric, best):
    table = pd.DataFrame({"a": [0.52, 0.47, 0.50, 0.55], "b": [0.87, 0.97, 0.83, 0.93]})
    assert harness.compare(folds=table, rank_by=metric).leaderboards[0].ranked[0] == best
