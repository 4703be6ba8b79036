"""The published methods from end to end: where they apply, what is kept, and what is said."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import harness
from harness import HarnessError
from harness.inference.design import SamplingDesign
from harness.inference.estimates import estimate
from harness.inference.family import Family
from harness.inference.metric_scores import Pair, prepare_scores
from harness.inference.paired_tests import run_test
from harness.inference.verdicts import compare_pairs
from harness.metrics.rowwise import ACCURACY
from tests.builders import codes, deciding, evaluate, signal, value
from tests.command import INLINE, run
from tests.learners import Moody

OWN_SPLITS = ["conservative_z", "nested_cv"]
METHODS = ["influence", *OWN_SPLITS]
TWO = {"nb": GaussianNB(), "knn": KNeighborsClassifier(1)}
SMALL = {
    "conservative_z": {"halvings": 3, "repeats": 2, "test_size": 0.2},
    "nested_cv": {"folds": 3, "repeats": 2},
}
N_SPLITS = {"influence": 0, "conservative_z": 14, "nested_cv": 12}
CITATIONS = {
    "influence": "Bayle et al., 2020",
    "conservative_z": "Nadeau and Bengio, 2003",
    "nested_cv": "Bates, Hastie and Tibshirani, 2024",
}


def study(method, classifiers=TWO, data=None, compare=None, **options):
    options = {
        "protocol": {"name": "kfold", "folds": 3},
        "metrics": ["accuracy", "f1", "roc_auc"],
        "interval": method,
        "compare": {"test": method} | (compare or {}),
        **({method: SMALL[method]} if method in SMALL else {}),
    } | options
    return evaluate(*(data or signal(seed=1)), classifiers, **options)


def methods_paragraph(folder):
    return re.search(r"We (compared|evaluated) .*", (folder / "report.html").read_text())[0]


def assert_same_tables(found, expected):
    for table in ("estimates", "comparisons", "classes"):
        pd.testing.assert_frame_equal(getattr(found, table), getattr(expected, table))


@pytest.fixture(scope="module", params=METHODS)
def saved(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return request.param, study(request.param, out=folder / "run", cache=folder / "cache")


def test_it_is_used_throughout_and_cited(saved):
    method, results = saved
    assert set(results.estimates.method) == {method}
    assert set(results.comparisons.query("deciding").test) == {method}
    assert not results.classes.note.str.contains("exists here").any()
    paragraph = methods_paragraph(results.folder)
    assert {name: paragraph.count(text) for name, text in CITATIONS.items()} == {
        name: 2 if name == method else 0 for name in METHODS
    }


def test_scores_stay_the_protocols_and_another_centre_is_named(saved):
    method, results = saved
    assert results.estimates.value.equals(study("auto").estimates.value)
    a, b, test = value(results, "nb"), value(results, "knn"), deciding(results)
    column = "value" if method == "influence" else method
    assert (a.low + a.high) / 2 == approx(getattr(a, column))
    assert test.difference == approx(getattr(a, column) - getattr(b, column))
    assert (test.low + test.high) / 2 == approx(test.difference)
    explanations = [a.note, results.classes.note[0], test.note, " ".join(results.notices)]
    assert {"the method's own" in text for text in explanations} == {method != "influence"}
    assert a.note in " ".join(repr(results).split())


def test_its_own_estimate_is_shown_with_its_interval(saved):
    method, results = saved
    best = value(results, results.leaderboards[0].ranked[0])
    header = next(line for line in repr(results).splitlines() if "95% CI)" in line)
    page = (results.folder / "report.html").read_text()
    shown = [
        method in header.split(),
        f"; by {method} {getattr(best, method, 0):.3f}, 95% CI {best.low:.3f}" in results.verdict,
        "centre of that interval" in page,
        f"For {method}, each classifier was fitted on further splits: " in page,
    ]
    assert set(shown) == {method != "influence"}


def test_its_fits_are_counted_once_and_cached(saved):
    method, results = saved
    n_fits = 2 * (3 + N_SPLITS[method])
    assert f"{n_fits} fits computed" in repr(results)
    said = f"{method} needs {2 * N_SPLITS[method]} fits of its own" in " ".join(results.notices)
    assert said == (method != "influence")
    again = study(method, cache=results.folder.parent / "cache")
    assert again.fit_counts == {"computed": 0, "reused": n_fits, "failed": 0}
    assert_same_tables(again, results)
    with pytest.raises(HarnessError, match=f"limit is {n_fits - 1}"):
        study(method, limits={"fits": n_fits - 1})


def test_a_saved_run_keeps_it(saved):
    _, results = saved
    assert_same_tables(harness.load(results.folder), results)
    assert_same_tables(harness.compare(results.folder), results)


@pytest.mark.parametrize(
    "change", [{"threshold": 0.3}, {"costs": {"fn": 4, "fp": 1}}, {"positive": 0}], ids=str
)
def test_other_decisions_on_a_saved_run_equal_a_new_study(saved, change):
    method, results = saved
    again = harness.compare(results.folder, **change)
    assert_same_tables(again, study(method, **change))
    assert value(again, "nb", "f1").method == method
    assert value(again, "nb", "f1").low != value(results, "nb", "f1").low


@pytest.mark.parametrize("method", OWN_SPLITS)
def test_runs_are_paired_only_if_its_splits_are_the_same(method, tmp_path):
    nb = study(method, {"nb": TWO["nb"]}, out=tmp_path).folder
    merged = harness.compare(nb, study(method, {"knn": TWO["knn"]}))
    pd.testing.assert_frame_equal(merged.comparisons, study(method).comparisons)
    other = study(method, {"knn": TWO["knn"]}, **{method: SMALL[method] | {"repeats": 3}})
    apart = harness.compare(nb, other)
    assert set(apart.estimates.method) == {method}
    assert deciding(apart).test == deciding(study("auto")).test
    assert re.search(f"{method} gave way to .* different splits", " ".join(apart.notices))


@pytest.mark.parametrize("method", OWN_SPLITS)
def test_without_its_fits_it_gives_way_and_is_not_cited(method, tmp_path):
    automatic, asked = study("auto"), {"interval": method, "compare": {"test": method}}
    for results in (
        harness.compare(automatic, **asked, out=tmp_path / "compare"),
        harness.score(study(method).predictions, out=tmp_path / "score"),
    ):
        assert results.estimates.low.equals(automatic.estimates.low)
        assert results.estimates.note.str.contains("the fits that it needs are missing").all()
        assert f"compare.test={method} gave way to" in " ".join(results.notices)
        assert CITATIONS[method] not in methods_paragraph(results.folder)


@pytest.mark.parametrize(("method", "rows"), [("conservative_z", 36), ("nested_cv", 40)])
def test_a_failed_fit_of_its_own_costs_only_the_method(method, rows):
    results = study(method, TWO | {"moody": Moody("raise", only_rows=rows)})
    moody = value(results, "moody")
    assert "moody" in results.leaderboards[0].ranked
    assert "failed_fits" in codes(results)
    assert (moody.method, value(results, "nb").method) == ("record", method)
    assert np.isnan(getattr(moody, method))
    tests = results.comparisons.query("deciding and metric == 'accuracy'")
    assert (tests.test == method).tolist() == [True, False, False]
    assert "for 2 pairs: the fits that" in " ".join(results.notices)


@pytest.mark.parametrize("key", ["interval", "compare.test"])
@pytest.mark.parametrize(
    ("methods", "protocol", "need"),
    [
        (METHODS, "forward", "not in time order"),
        (METHODS, TimeSeriesSplit(3), "not in time order"),
        (OWN_SPLITS, "holdout", "not one fitted model"),
        (OWN_SPLITS, "given", "ignore the given splits"),
        (OWN_SPLITS, PredefinedSplit(np.arange(120) % 3), "ignore the given splits"),
    ],
)
def test_it_is_refused_before_any_fit(methods, protocol, need, key, tmp_path):
    moody, folds = {"m": Moody(diary=str(tmp_path / "fit"))}, np.arange(120) % 3
    for method in methods:
        asked = {"interval": method} if key == "interval" else {"compare": {"test": method}}
        with pytest.raises(HarnessError, match=f"{key}={method} needs .*{need}"):
            evaluate(*signal(), moody, protocol=protocol, folds=folds, **asked)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("method", "message"),
    [("conservative_z", "half of the 5 groups"), ("nested_cv", "two groups in each of its 3")],
)
def test_too_little_data_is_refused_before_any_fit(method, message, tmp_path):
    with pytest.raises(HarnessError, match=message):
        study(method, {"m": Moody(diary=str(tmp_path / "fit"))}, groups=np.arange(120) % 5)
    assert list(tmp_path.iterdir()) == []


def test_outside_predictions_allow_only_influence_and_fold_scores_none():
    y = np.arange(100) % 2
    frame = pd.DataFrame({"truth": y, "prediction": np.where(np.arange(100) < 80, y, 1 - y)})
    row = value(harness.score(frame, interval="influence"), "model")
    assert (row.method, row.high) == ("influence", approx(0.8 + 1.959964 * 0.04))
    for method in OWN_SPLITS:
        with pytest.raises(HarnessError, match="predictions made elsewhere"):
            harness.score(frame, interval=method)
    for method in METHODS:
        with pytest.raises(HarnessError, match="a table of fold scores has none"):
            harness.compare(folds=pd.DataFrame({"a": [0.8, 0.9], "b": [0.7, 0.9]}), interval=method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "protocol", ["loo", {"name": "bootstrap", "repeats": 5}, {"name": "subsampling", "repeats": 5}]
)
def test_it_applies_under_other_protocols(method, protocol):
    data = signal(rows=45)
    results = study(method, data=data, protocol=protocol, metrics=["accuracy"])
    assert (value(results, "nb").method, deciding(results).test) == (method, method)
    if method != "influence":  # Its own splits do not depend on the protocol's.
        assert value(results, "nb").low == value(study(method, data=data), "nb").low


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("multilabel", [False, True])
def test_it_covers_every_default_metric_of_several_classes_or_labels(method, multilabel):
    X, y = signal(rows=150, classes=3)
    if multilabel:
        y = (X[:, :3] + np.random.default_rng(1).normal(size=(150, 3)) > 0.3).astype(int)
    pair = {"nb": GaussianNB(), "lda": LinearDiscriminantAnalysis()}
    results = study(method, pair, data=(X, y), metrics=None)
    assert set(results.estimates.method) == set(results.comparisons.query("deciding").test)
    assert set(results.estimates.method) == {method}
    assert (results.classes.low < results.classes.high).all()


@pytest.mark.parametrize("method", OWN_SPLITS)
def test_tuning_and_thresholds_are_repeated_in_each_of_its_fits(method):
    def low(classifier, **options):
        return value(study(method, {"m": classifier}, **options), "m").low

    tuned = {"estimator": KNeighborsClassifier(1), "tune": {"space": {"n_neighbors": [7]}}}
    assert low(tuned) == low(KNeighborsClassifier(7)) != low(KNeighborsClassifier(1))
    assert low(GaussianNB(), threshold="f1") != low(GaussianNB())


@pytest.mark.parametrize("method", METHODS)
def test_a_users_metric_needs_conservative_z_and_its_function(method, tmp_path):
    own = {"function": lambda y, p: np.mean(y == p), "name": "own", "low": 0, "high": 1}
    results = study(method, metrics=["accuracy", own], out=tmp_path)
    row, test = value(results, "nb", "own"), deciding(results, "own")
    if method == "conservative_z":
        assert (row.low, test.p) == approx((value(results, "nb").low, deciding(results).p))
        again = harness.compare(tmp_path)
        row, test = value(again, "nb", "own"), deciding(again, "own")
    reason = "cannot be imported" if method == "conservative_z" else "influence on this metric"
    assert method not in (row.method, test.test)
    assert reason in row.note
    assert reason in test.note


def test_a_class_that_is_missing_from_some_halves_or_folds():
    X, _ = signal(rows=90)
    y = np.where(np.arange(90) < 3, 2, X[:, 0] + X[:, 1] > 0)
    rare = {}
    for method in OWN_SPLITS:
        classes = study(method, {"knn": KNeighborsClassifier(9)}, (X, y)).classes
        rare[method] = classes[classes["class"] == "2"].set_index("metric").loc["roc_auc"]
        assert rare[method].low < rare[method].high
    assert "undefined on some halves" in rare["conservative_z"].note
    assert "bias-corrected" in rare["nested_cv"].note


@pytest.mark.parametrize("method", METHODS)
def test_a_perfect_score_gets_no_interval_without_width(method):
    results = study(method, data=signal(strength=30))
    row = value(results, "nb")
    assert (row.value, row.method) == (1, "record")
    assert row.low < 0.99
    assert "it would have no width" in row.note
    assert deciding(results).verdict == "identical"


@pytest.mark.parametrize("method", METHODS)
def test_the_gate_rests_on_its_test(method):
    def gate(candidate, baseline, **more):
        classifiers = {"nb": GaussianNB(), "dummy": DummyClassifier()}
        compare = {"gate": candidate, "baseline": baseline, "alternative": "better", **more}
        results = study(method, classifiers, signal(strength=2), compare)
        return results.gate, deciding(results)

    passed, test = gate("nb", "dummy")
    assert passed.passed
    assert f"p = {test.p:.3g}" in passed.reason
    assert not gate("dummy", "nb", margin=0.05)[0].passed


@pytest.mark.parametrize("method", OWN_SPLITS)
def test_no_verdict_is_given_where_its_splits_reverse_the_ranking(method):
    results = study(method, {"nb": GaussianNB(), "dummy": DummyClassifier()}, signal(strength=2))
    (benchmark,) = results.benchmarks
    a, b = benchmark.classifiers.values()
    swapped = replace(a, auxiliary=b.auxiliary), replace(b, auxiliary=a.auxiliary)
    design = SamplingDesign(benchmark.partition, 0)
    pair = Pair(*(prepare_scores(result, design)(ACCURACY) for result in swapped))
    found = compare_pairs(Family({"a": pair.a, "b": pair.b}), results.options)[0]
    assert (deciding(results).verdict, found.verdict) == ("a_better", "unavailable")
    assert "disagree on which is ahead" in found.test.note
    assert "excludes the estimate, which comes from other" in estimate(pair.a, 0.95, method).note


@pytest.mark.parametrize("method", OWN_SPLITS)
def test_its_splits_are_scored_once_for_an_interval_and_its_tests(method):
    (benchmark,) = study(method).benchmarks
    design, calls = SamplingDesign(benchmark.partition, 0), []
    counted = replace(ACCURACY, value=lambda inputs: calls.append(1) or ACCURACY.value(inputs))
    a, b = (prepare_scores(one, design)(counted) for one in benchmark.classifiers.values())
    assert {estimate(one, 0.95, method).method for one in (a, b)} == {method}
    calls.clear()
    assert run_test(Pair(a, b), method, 0.95, "two-sided").name == method
    assert calls == []


@pytest.mark.parametrize(
    ("group", "key", "bad"),
    [
        ("conservative_z", "halvings", 0),
        ("conservative_z", "repeats", 0),
        ("conservative_z", "test_size", 0.5),
        ("nested_cv", "folds", 2),
        ("nested_cv", "repeats", 0),
    ],
)
def test_a_bad_setting_is_refused(group, key, bad):
    with pytest.raises(HarnessError, match=f"{group}.{key} cannot be {bad}"):
        study(group, **{group: {key: bad}})


def test_a_setting_without_effect_gets_a_notice():
    results = study("auto", nested_cv={"repeats": 3})
    assert "nested_cv.* has no effect" in " ".join(results.notices)
    again = harness.compare(results, conservative_z={"repeats": 3})
    assert "conservative_z has no effect" in " ".join(again.notices)


def test_a_sweep_keeps_it_on_the_merged_leaderboard(tmp_path):
    keys = ["interval=nested_cv", "compare.test=nested_cv", "nested_cv.folds=3", INLINE]
    keys += ["dataset=iris", "classifiers=[knn]", "protocol.repeats=1", "metrics=[accuracy]"]
    swept = ["classifiers.knn.estimator.n_neighbors=1,25", "nested_cv.repeats=1,2"]
    ran = run(tmp_path, "-m", *keys, *swept)
    assert ran.table("estimates").method.tolist() == ["nested_cv"] * 2
    assert ran.table("comparisons").query("deciding").test.tolist() == ["nested_cv"]
    assert "nested_cv.repeats is swept; the joint tables use the first job's" in ran.err


def test_mlflow_gets_the_method_with_its_own_estimate(tmp_path):
    import mlflow

    uri = f"sqlite:///{tmp_path / 'mlflow.db'}"
    results = study("nested_cv", tracking=uri, out=tmp_path / "run")
    client, row = mlflow.MlflowClient(uri), value(results, "nb")
    experiment = client.get_experiment_by_name("demo").experiment_id
    (logged,) = client.search_runs([experiment], "tags.classifier = 'nb'")
    assert (logged.data.tags["interval"], logged.data.tags["note.accuracy"]) == (
        row.method,
        row.note,
    )
    assert logged.data.metrics["accuracy.nested_cv"] == row.nested_cv
    assert logged.data.metrics["accuracy.low"] == row.low
