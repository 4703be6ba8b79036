import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import harness
from tests.builders import codes, deciding, evaluate, noise, signal, value
from tests.learners import Moody

TWO = {"lr": LogisticRegression(), "tree": DecisionTreeClassifier()}
SMALL = {"protocol": {"folds": 3, "repeats": 2}}
TABLES = (
    "estimates",
    "comparisons",
    "folds",
    "classes",
    "thresholds",
    "fits",
    "predictions",
    "splits",
)


def test_nothing_is_written_unless_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = evaluate(*signal(), TWO)
    assert not list(tmp_path.iterdir())
    assert results.verdict.startswith("lr leads")
    assert not hasattr(TWO["lr"], "coef_")


@pytest.mark.parametrize("kind", ["awkward", "bootstrap", "grouped", "multilabel", "failed"])
def test_a_folder_loads_whole_and_its_predictions_score_the_same(tmp_path, kind):
    X, y = signal(classes=3)
    study = {"X": X, "y": y, "classifiers": TWO, "protocol": {"name": "kfold", "folds": 7}}
    study |= {
        "awkward": {
            "y": np.array(["=1+1", "'=1+1", "NA"])[y],
            "classifiers": {"@a": GaussianNB(), "null": Moody()},
        },
        "bootstrap": {
            "protocol": {"name": "bootstrap", "repeats": 4},
            "level": 0.9,
            "costs": [{"actual": 0, "predicted": 1, "cost": 3}],
        },
        "grouped": {"groups": np.arange(120) // 4, "protocol": "forward"},
        "multilabel": {"y": (X[:, :3] > 0).astype(int), "protocol": "holdout"},
        "failed": {
            "classifiers": TWO | {"some": Moody("raise", only_rows=102), "all": Moody("raise")}
        },
    }[kind]
    results = evaluate(**study, out=tmp_path)
    loaded = harness.load(tmp_path)
    for name in TABLES:
        pd.testing.assert_frame_equal(
            getattr(loaded, name), getattr(results, name), check_exact=True
        )
    assert (loaded.verdict, loaded.cautions, loaded.failures) == (
        results.verdict,
        results.cautions,
        results.failures,
    )
    assert not re.search("(?m)(^|,)[=@]", (tmp_path / "classes.csv").read_text())

    for again in (harness.score(tmp_path / "predictions.parquet"), harness.compare(loaded)):
        same = results.estimates.merge(again.estimates, on=["classifier", "metric"])
        assert len(same) >= 28
        np.testing.assert_allclose(
            same[["value_x", "low_x"]], same[["value_y", "low_y"]], atol=1e-12
        )


def test_a_damaged_or_later_folder_is_refused(tmp_path):
    evaluate(*signal(), TWO, protocol="holdout", out=tmp_path)
    (tmp_path / "predictions.parquet").write_bytes(b"PAR1")
    with pytest.raises(harness.HarnessError, match="damaged"):
        harness.load(tmp_path)
    (tmp_path / "results.json").write_text('{"format": 99}')
    with pytest.raises(harness.HarnessError, match="Upgrade"):
        harness.load(tmp_path)


def test_the_round_trip_through_another_tool():
    X, y = signal()
    ours = evaluate(X, y, {"nb": GaussianNB()}, **SMALL)
    parts = []
    for (repeat, fold), rows in ours.splits.groupby(["repeat", "fold"]):
        train, test = (rows.row[rows.role == role].to_numpy() for role in ("train", "test"))
        said = GaussianNB().fit(X[train], y[train]).predict(X[test])
        parts.append(
            pd.DataFrame(
                {"repeat": repeat, "fold": fold, "row": test, "truth": y[test], "prediction": said}
            )
        )
    theirs = pd.concat(parts).sample(frac=1, random_state=0)
    for both in (
        harness.compare(ours, harness.score({"r": theirs})),
        harness.score({"ours": ours.predictions, "r": theirs}),
    ):
        assert deciding(both).verdict == "identical"
        assert value(both, "r").low == approx(value(ours, "nb").low)


def test_stored_predictions_take_new_costs_as_a_study_would():
    plain = evaluate(*signal(), TWO, **SMALL)
    costed = evaluate(*signal(), TWO, costs={"fn": 4}, **SMALL)
    for again in (
        harness.score(plain.predictions, costs={"fn": 4}),
        harness.compare(plain, costs={"fn": 4}),
    ):
        assert again.comparisons.equals(costed.comparisons)


def test_feature_sets_pair_up_but_other_splits_do_not():
    X, y = signal(300, strength=2)
    one = {"lr": LogisticRegression()}
    full, poor = evaluate(X, y, one, **SMALL), evaluate(X[:, 2:], y, one, **SMALL)
    other = evaluate(X, y, one, seed=1, **SMALL)
    row = deciding(harness.compare(full, poor, names=["full", "poor"]))
    assert (row.a, row.verdict) == ("full", "a_better")
    apart = harness.compare(full, other)
    assert apart.comparisons.empty
    assert "unpaired" in codes(apart)
    gated = harness.compare(
        full, other, names=["a", "b"], compare={"gate": "a", "baseline": "b", "margin": 0.5}
    )
    assert not gated.gate.passed


def test_runs_on_several_data_sets_are_ranked():
    models = {"lr": LogisticRegression(), "guess": DummyClassifier()}
    runs = [
        evaluate(
            *signal(seed=seed),
            models,
            protocol="holdout",
            metrics=["error_rate"],
            rank_by="error_rate",
        )
        for seed in range(6)
    ]
    results = harness.compare(*runs)
    assert results.ranks[["classifier", "mean_rank", "wins"]].to_numpy().tolist() == [
        ["lr", 1, 6],
        ["guess", 2, 0],
    ]
    assert results.comparisons.iloc[-1][["p", "verdict"]].tolist() == [2 / 64, "a_better"]


def f_beta(y_true, y_pred, beta):
    """Unlike scikit-learn's, it does not spend milliseconds on checking each resample."""
    return (1 + beta**2) * np.sum(y_true * y_pred) / (beta**2 * np.sum(y_true) + np.sum(y_pred))


@pytest.mark.parametrize("protocol", ["holdout", "kfold"])
def test_a_users_metric_has_an_interval_and_a_test(protocol):
    f2 = {"function": f_beta, "name": "f2", "arguments": {"beta": 2}, "low": 0, "high": 1}
    results = evaluate(
        *signal(400), TWO, metrics=["f1", f1_score, f2], rank_by="f2", protocol=protocol
    )
    ours, theirs = value(results, "lr", "f1"), value(results, "lr", "f1_score")
    assert theirs.value == approx(ours.value)
    assert (theirs.low, theirs.high) == approx((ours.low, ours.high), abs=0.025)
    assert deciding(results, "f2").p < 1


def test_cautions_about_results():
    assert "no_better_than_majority" in codes(evaluate(*noise(100), TWO))
    assert not codes(evaluate(*signal(300, strength=2), TWO | {"majority": DummyClassifier()}))
    assert "rough_interval" in codes(
        evaluate(*signal(), {"stump": DecisionTreeClassifier(max_depth=1)})
    )
    assert "rough_interval" in codes(evaluate(*noise(300), {"lr": LogisticRegression(C=0.01)}))
    assert "rough_interval" in codes(evaluate(*signal(strength=2), TWO, rank_by="log_loss"))
    left_out = evaluate(*signal(30), TWO, protocol="loo")
    assert "no_verdict" in codes(left_out)
    assert np.isnan(value(left_out, "lr", "roc_auc").value)
    backwards = harness.score(pd.DataFrame({"truth": [0, 0, 1, 1], "s": [9, 7, 8, 1]}), score="s")
    assert backwards.estimates.value[0] == 0.25
    assert "reversed_scores" in codes(backwards)


def test_a_final_model_decides_as_the_study_did():
    X, y = signal(400)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(label=np.array(["no", "yes"])[y])
    results = evaluate(frame, "label", TWO, final_model="best", threshold=0.2, rank_by="roc_auc")
    said = results.models["lr"].predict(frame[list("dcba")])
    right = LogisticRegression().fit(X, y).predict_proba(X)[:, 1]
    assert list(results.models) == ["lr"]
    assert said.score_yes.tolist() == approx(right.tolist())
    assert said.prediction.tolist() == np.where(right >= 0.2, "yes", "no").tolist()


def test_the_public_names_exist():
    assert all(
        getattr(module, name)
        for module in (harness, harness.metrics, harness.inference)
        for name in module.__all__
    )
