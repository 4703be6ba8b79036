"""errors.csv lists every row that a classifier got wrong, with its id and its own columns."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.datasets import make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import harness
from harness.workflows.run_folder import save_run
from tests.builders import evaluate, signal

TWO = {"lr": LogisticRegression(), "tree": DecisionTreeClassifier()}
REPEATED = {"folds": 3, "repeats": 3}


def make_people():
    X, y = signal(90, 2)
    columns = {"user_id": [f"{number:03d}" for number in range(90)], "a": X[:, 0], "truth": X[:, 1]}
    notes = np.resize(["=1+1", "two\nlines", "NA", "日本語"], 90)
    return pd.DataFrame(columns | {"note": notes, "y": np.where(y, "yes", "no")})


@pytest.fixture(scope="module")
def results():
    return evaluate(make_people(), "y", TWO, protocol=REPEATED, dataset={"drop": ["note"]})


def test_the_counts_are_those_of_the_predictions(results):
    predictions = results.predictions.assign(wrong=lambda rows: rows.truth != rows.prediction)
    counts = predictions.groupby(["classifier", "row"]).wrong.agg(wrong="sum", tested="size")
    found = results.errors.set_index(["classifier", "row"])[["wrong", "tested"]]
    assert found.to_dict("index") == counts[counts.wrong > 0].to_dict("index")
    assert set(found.wrong) == {1, 2, 3}
    assert found.loc["tree"].wrong.is_monotonic_decreasing


def test_each_error_has_its_rows_id_and_values(results):
    errors = results.errors
    own = make_people().iloc[errors.row]
    assert list(errors) == [
        *("classifier", "row", "id", "truth", "prediction", "wrong", "tested"),
        *("a", "data.truth", "note"),
    ]
    assert errors[["id", "truth", "note"]].to_numpy().tolist() == (
        own[["user_id", "y", "note"]].to_numpy().tolist()
    )
    assert errors["data.truth"].tolist() == approx(own.truth.tolist())
    assert (errors.truth != errors.prediction).all()


def test_the_file_is_safe_in_a_spreadsheet_and_is_read_back_whole(results, tmp_path):
    save_run(results, tmp_path, with_report=False)
    text = (tmp_path / "errors.csv").read_text(encoding="utf-8")
    assert text.count("=1+1") == text.count("'=1+1") > 0
    pd.testing.assert_frame_equal(harness.load(tmp_path).errors, results.errors)


def test_rows_keep_their_numbers_when_others_are_dropped_or_set_aside():
    people = make_people()
    people.loc[[0, 5, 6], "y"] = None
    results = evaluate(people, "y", TWO, protocol="kfold", final_test={"size": 0.3})
    in_study, in_final_test = results.errors, results.confirmation.errors
    assert not set(in_study.row) & set(in_final_test.row)
    for errors in (in_study, in_final_test):
        assert errors.a.tolist() == approx(people.a[errors.row].tolist())
        assert errors.id.tolist() == people.user_id[errors.row].tolist() != []


def test_a_row_with_several_labels_is_wrong_if_one_of_them_is():
    X, y = make_multilabel_classification(60, n_classes=3, random_state=0)
    results = evaluate(X, y, {"tree": TWO["tree"]}, protocol="kfold", metrics=["accuracy"])
    assert len(results.errors) == round(60 * (1 - results.estimates.value.item()))


def test_outside_predictions_keep_their_other_columns():
    frame = pd.DataFrame(
        {"id": ["q1", "q2", "q3", "q4"], "truth": list("abab"), "prediction": list("aaab")}
    ).assign(topic=["law", "art", "law", "law"])
    (error,) = harness.score({"m": frame}).errors.itertuples()
    assert (error.id, error.truth, error.prediction, error.topic) == ("q2", "b", "a", "art")


def test_a_run_without_errors_writes_the_header(tmp_path):
    frame = pd.DataFrame({"truth": list("abab"), "prediction": list("abab")})
    save_run(harness.score(frame), tmp_path, with_report=False)
    table = pd.read_csv(tmp_path / "errors.csv")
    assert (len(table), list(table)[:3]) == (0, ["classifier", "row", "id"])


def test_a_table_that_would_be_huge_keeps_its_rows_and_says_which_columns_it_lacks(monkeypatch):
    monkeypatch.setattr("harness.results.errors.MAX_OWN_CELLS", 100)
    results = evaluate(*signal(120, 20), {"lr": TWO["lr"]}, protocol="kfold")
    n_columns = 100 // len(results.errors)
    assert results.errors.shape[1] == 7 + n_columns
    assert any(f"only the first {n_columns} of" in notice for notice in results.notices)
