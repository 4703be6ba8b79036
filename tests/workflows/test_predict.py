"""`harness predict` and `harness.predict`: new rows, decided as the run's final model decides."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import dump_svmlight_file
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import harness
from harness import HarnessError
from harness.examples import make_loans
from tests.builders import evaluate, signal
from tests.command import INLINE, run

pytestmark = [
    # MLflow's own imports raise these two, when a model is saved.
    pytest.mark.filterwarnings("ignore:.*Any type hint is inferred"),
    pytest.mark.filterwarnings("ignore:The ``noload`` loader strategy is deprecated"),
]

LOANS = make_loans(260)
OLD, NEW = LOANS[:200], LOANS[200:].reset_index(drop=True)
QUICK = {"protocol": "holdout", "metrics": ["accuracy"], "rank_by": "accuracy"}
STUDY = ["dataset=file", "dataset.path=old.csv", "dataset.target=outcome", "protocol=holdout"]
STUDY += ["dataset.positive=default", "classifiers=[logistic,majority]", "metrics=[roc_auc]"]
STUDY += ["rank_by=roc_auc", INLINE]


def fit(X, y, classifier=None, **options):
    classifiers = {"model": LogisticRegression() if classifier is None else classifier}
    return evaluate(X, y, classifiers, **QUICK | {"final_model": "best"} | options)


def as_given(estimator, **keys):
    return {"estimator": estimator, "preprocess": "none", **keys}


def assert_same(found, expected):
    """Assert that two tables have the same ids, labels and scores."""
    assert found["id"].tolist() == expected["id"].tolist()
    assert found.prediction.tolist() == expected.prediction.tolist()
    scores = [name for name in expected if name.startswith("score_")]
    assert len(scores) > 1
    np.testing.assert_allclose(found[scores], expected[scores], rtol=0, atol=1e-12)


def predictions_of_final_test(results, classifier):
    table = results.confirmation.predictions
    return table[table.classifier == classifier]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder with two files of loans, and in `run` a study that was tested on the second."""
    folder = tmp_path_factory.mktemp("project")
    OLD.to_csv(folder / "old.csv", index=False)
    NEW.to_csv(folder / "new.csv", index=False)
    tested = ["final_test.path=new.csv", "threshold={fpr: 0.3}", "final_model=all"]
    run(folder, *STUDY, *tested, "hydra.run.dir=run")
    return folder


@pytest.fixture(scope="module")
def tested(project):
    return predictions_of_final_test(harness.load(project / "run"), "logistic")


# The model is the tested one


def test_the_command_writes_the_predictions_of_the_final_test(project, tested, tmp_path):
    ran = run(project, "predict", "run", "new.csv", "--out", tmp_path / "scored.csv")
    scored = pd.read_csv(tmp_path / "scored.csv")
    assert list(scored) == ["id", "prediction", "score_default", "score_repaid"]
    assert_same(scored, tested)
    assert ((scored.score_default < 0.5) & (scored.prediction == "default")).any()
    assert "logistic, fitted on the 200 rows of the study, and tested once on the 60" in ran.out
    assert "warning" not in ran.err


def test_without_out_only_the_table_goes_to_stdout(project, tested):
    ran = run(project, "predict", "run", "new.csv")
    assert_same(pd.read_csv(io.StringIO(ran.out)), tested)
    assert "fitted on the 200 rows" in ran.err


@pytest.mark.parametrize(
    ("keys", "options"),
    [
        ({}, {"threshold": 0.2}),
        ({}, {"threshold": {"recall": 0.9}}),
        ({}, {"threshold": {"top": 0.4}, "sample_weight": "income"}),
        ({}, {"costs": {"fn": 5, "fp": 1}, "prevalence": 0.4}),
        ({}, {"costs": {"fn": "amount", "fp": 2000}}),
        ({"drop": ["amount"]}, {"costs": {"fn": "amount", "fp": 2000}}),
        ({}, {"costs": {"fn": "amount", "fp": 2000}, "dataset": {"drop": ["amount"]}}),
        ({"calibrate": "isotonic"}, {"threshold": "youden"}),
        ({"calibrate": "sigmoid", "columns": ["credit_score", "housing"]}, {"threshold": 0.2}),
    ],
    ids=str,
)
def test_every_way_of_deciding_is_saved_with_the_model(keys, options, tmp_path):
    classifier = {"estimator": LogisticRegression(), "preprocess": {"scale": "standard"}, **keys}
    results = fit(
        LOANS, "outcome", classifier, positive="default", final_test={"size": 0.3}, **options
    )
    expected = predictions_of_final_test(results, "model")
    assert ((expected.score_default > 0.5) != (expected.prediction == "default")).any()
    rows = LOANS.iloc[expected.row].drop(columns="outcome")
    rows.to_csv(tmp_path / "new.csv", index=False)
    assert_same(harness.predict(results, rows), expected)
    saved = harness.save(results, tmp_path / "run").folder
    assert_same(harness.predict(saved, tmp_path / "new.csv"), expected)


def test_each_row_is_decided_by_its_own_cost():
    results = fit(OLD, "outcome", positive="default", costs={"fn": "amount", "fp": 2000})
    scored = harness.predict(results, NEW)
    is_cheaper = scored.score_default * NEW.amount > scored.score_repaid * 2000
    assert scored.prediction.eq("default").tolist() == is_cheaper.tolist()
    for amount in (np.nan, -1):
        with pytest.raises(HarnessError, match=r'"amount".* row 3'):
            harness.predict(results, NEW.assign(amount=NEW.amount.mask(NEW.index == 3, amount)))


def test_a_classifier_with_few_columns_needs_only_those():
    results = fit(OLD, "outcome", {"estimator": "logistic", "columns": ["credit_score"]})
    oracle = make_pipeline(StandardScaler(), LogisticRegression())
    expected = oracle.fit(OLD[["credit_score"]], OLD.outcome).predict_proba(NEW[["credit_score"]])
    scored = harness.predict(results, NEW[["credit_score"]])
    np.testing.assert_allclose(scored.score_default, expected[:, 0], atol=1e-6)


def test_another_model_is_chosen_by_name_or_by_its_folder(project, tested, tmp_path):
    majority = harness.predict(project / "run", NEW, classifier="majority")
    assert majority.attrs["classifier"] == "majority"
    assert majority.score_default.nunique() == 1
    alone = shutil.copytree(project / "run/models/logistic", tmp_path / "moved/model")
    assert_same(harness.predict(alone, project / "new.csv"), tested)


def test_a_model_that_failed_its_gate_says_so():
    results = fit(OLD, "outcome", "logistic", compare={"at_least": {"accuracy": 0.99}})
    with pytest.warns(UserWarning, match="model failed the gate of its run"):
        harness.predict(results, NEW)


# Files

WRITERS = {
    "new.tsv": lambda path: NEW.to_csv(path, sep="\t", index=False),
    "new.csv.gz": lambda path: NEW.to_csv(path, index=False),
    "new.zip": lambda path: NEW.to_csv(path, index=False),
    "new.parquet": lambda path: NEW.to_parquet(path),
    "new.jsonl": lambda path: NEW.to_json(path, orient="records", lines=True),
    "new.xlsx": lambda path: NEW.to_excel(path, index=False),
    "new.dta": lambda path: NEW.astype({"housing": "category"}).to_stata(path, write_index=False),
    "semicolons.csv": lambda path: NEW.to_csv(path, sep=";", index=False, encoding="utf-16"),
    "reordered.csv": lambda path: NEW.iloc[:, ::-1].assign(note="x").to_csv(path, index=False),
    "capitals.csv": lambda path: NEW.rename(columns=str.upper).to_csv(path, index=False),
    "headless.csv": lambda path: NEW.iloc[:, :-1].to_csv(path, index=False, header=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_any_file_gives_the_same_predictions(project, tested, name, tmp_path):
    WRITERS[name](tmp_path / name)
    out = tmp_path / "scored.parquet"
    harness.predict(project / "run", tmp_path / name, out=out)
    assert_same(pd.read_parquet(out), tested)


def test_a_file_of_one_row_is_read(project, tested, tmp_path):
    NEW[:1].to_csv(tmp_path / "one.csv", index=False)
    assert_same(harness.predict(project / "run", tmp_path / "one.csv"), tested[:1])


def test_cells_are_read_as_the_training_data_wrote_them(tmp_path):
    """Two rows cannot show that the comma is a decimal mark, or that 007 is a category."""
    rows = LOANS.assign(amount=LOANS.amount / 1000 + 0.125, branch=["007", "010"] * 130)
    rows.loc[::7, "age"] = -999
    for name, part in {"old": rows[:203], "new": rows[203:], "few": rows[203:205]}.items():
        part.to_csv(tmp_path / f"{name}.csv", sep=";", decimal=",", index=False)
    keys = ["dataset.categorical=[branch]", "dataset.missing={age: [-999]}", "dataset.decimal=,"]
    ran = run(tmp_path, *STUDY, *keys, "final_test.path=new.csv", "final_model=best")
    expected = predictions_of_final_test(harness.load(ran.folder), "logistic")[:2]
    assert_same(harness.predict(ran.folder, tmp_path / "few.csv"), expected)


def test_ids_and_labels_never_become_formulas(project, tmp_path):
    NEW[:2].assign(loan_id=["=1+1", "007"]).to_csv(tmp_path / "new.csv", index=False)
    lines = run(project, "predict", "run", tmp_path / "new.csv").out.splitlines()
    assert [line.split(",")[0] for line in lines] == ["id", "'=1+1", "007"]


# Estimators that take the caller's own X


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, pd.DataFrame])
@pytest.mark.parametrize("preprocess", ["none", {"scale": "none"}])
@pytest.mark.parametrize(
    ("keys", "dropped", "used"),
    [
        ({}, [], [0, 1, 2, 3]),
        ({}, [0], [1, 2, 3]),
        ({"columns": [1, 3]}, [], [1, 3]),
        ({"columns": [1, 2]}, [0], [1, 2]),
    ],
)
def test_columns_without_names_keep_their_positions(
    container, preprocess, keys, dropped, used, tmp_path
):
    (X, y), new = signal(60), signal(10, seed=1)[0]
    classifier = {"estimator": LogisticRegression(), "preprocess": preprocess, **keys}
    results = fit(container(X), y, classifier, dataset={"drop": dropped}, groups=np.arange(60) // 2)
    expected = LogisticRegression().fit(X[:, used], y).predict_proba(new[:, used])[:, 1]
    np.savetxt(tmp_path / "all.csv", new, delimiter=",")
    np.savetxt(tmp_path / "used.csv", new[:, used], delimiter=",")
    inputs = [container(new), container(new[:, used]), container(np.delete(new, dropped, axis=1))]
    for rows in [*inputs, new.tolist(), tmp_path / "all.csv", tmp_path / "used.csv"]:
        np.testing.assert_allclose(harness.predict(results, rows).score_1, expected, atol=1e-6)


def test_a_libsvm_file_may_lack_the_last_indices(tmp_path):
    (X, y), new = signal(60), signal(10, seed=1)[0] * [1, 1, 1, 0]
    dump_svmlight_file(new, np.zeros(10), str(tmp_path / "new.svm"))
    results = fit(sparse.csr_matrix(X), y, as_given(LogisticRegression()))
    expected = LogisticRegression().fit(X, y).predict_proba(new)[:, 1]
    scored = harness.predict(results, tmp_path / "new.svm")
    np.testing.assert_allclose(scored.score_1, expected, atol=1e-6)


def test_a_pipeline_gets_the_columns_and_types_that_it_was_fitted_on(tmp_path):
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["housing", "is_old"]),
        (StandardScaler(), ["credit_score"]),
    )
    pipeline = make_pipeline(encoder, LogisticRegression())
    old, new = (
        rows[["housing", "credit_score"]].assign(is_old=rows.age > 40) for rows in (OLD, NEW)
    )
    new.loc[:2, "housing"] = "boat"
    expected = clone(pipeline).fit(old, OLD.outcome).predict_proba(new)[:, 0]
    results = fit(old, OLD.outcome, pipeline)
    new.to_csv(tmp_path / "new.csv", index=False)
    for rows in (new.assign(note="x"), new.rename(columns=str.title), tmp_path / "new.csv"):
        with pytest.warns(UserWarning, match='3 in "housing"'):
            scored = harness.predict(results, rows)
        np.testing.assert_allclose(scored.score_default, expected, atol=1e-9)


def test_a_pipeline_for_texts_gets_texts_from_a_list_a_frame_or_a_file(tmp_path):
    texts = [f"parcel {n} was {'late and broken' if n % 2 else 'very good'}" for n in range(40)]
    y, new = np.arange(40) % 2, ["late again", "good and quick", "so broken"]
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    expected = clone(pipeline).fit(texts, y).predict_proba(new)[:, 1]
    results, frame = fit(texts, y, pipeline), pd.DataFrame({"review": new})
    frame.to_csv(tmp_path / "new.csv", index=False)
    for rows in (new, frame.review, frame):
        np.testing.assert_allclose(harness.predict(results, rows).score_1, expected, atol=1e-9)
    scored = harness.predict(results, tmp_path / "new.csv", dataset={"header": True})
    np.testing.assert_allclose(scored.score_1, expected, atol=1e-9)


def test_a_pipeline_for_dicts_gets_dicts(tmp_path):
    old, new = (rows[["housing", "age"]] for rows in (OLD, NEW))
    pipeline = make_pipeline(DictVectorizer(sparse=False), StandardScaler(), LogisticRegression())
    records = old.to_dict("records")
    expected = clone(pipeline).fit(records, OLD.outcome).predict_proba(new.to_dict("records"))
    results = fit(records, OLD.outcome, pipeline)
    new.to_csv(tmp_path / "new.csv", index=False)
    for rows in (new.to_dict("records"), new, tmp_path / "new.csv"):
        scored = harness.predict(results, rows)
        np.testing.assert_allclose(scored.score_default, expected[:, 0], atol=1e-9)


def test_several_labels_get_a_column_each():
    X = signal(60)[0]
    Y = pd.DataFrame(X[:, :2] > 0, columns=["red", "green"]).astype(int)
    scored = harness.predict(fit(X, Y), X)
    for label in Y:
        expected = LogisticRegression().fit(X, Y[label]).predict(X)
        assert scored[f"prediction_{label}"].tolist() == expected.tolist()


# Categories that the model never saw


def test_rows_with_unseen_categories_are_counted_once(project, tmp_path):
    rows = NEW.copy()
    rows.loc[0:3, "housing"] = ["boat", "boat", "tent", "boat"]
    rows.loc[3:4, "sex"] = "other"
    rows.loc[9, "housing"] = None  # A missing value is no category.
    rows.to_csv(tmp_path / "new.csv", index=False)
    ran = run(project, "predict", "run", tmp_path / "new.csv")
    assert (
        "warning: 5 of 60 rows hold a category that the model never saw in training: "
        '4 in "housing" ("boat", "tent"), 2 in "sex" ("other").'
    ) in ran.err
    with pytest.warns(UserWarning, match="5 of 60 rows"):
        assert harness.predict(project / "run", rows).attrs["unseen"] == {"housing": 4, "sex": 2}


def test_a_category_that_only_the_final_test_had_is_unseen(tmp_path):
    OLD.to_csv(tmp_path / "old.csv", index=False)
    NEW.assign(housing=NEW.housing.mask(NEW.index < 2, "boat")).to_csv(
        tmp_path / "new.csv", index=False
    )
    study = [*STUDY, "final_test.path=new.csv", "final_model=best"]
    assert "2 of 60 rows" in run(tmp_path, "predict", run(tmp_path, *study).folder, "new.csv").err
    refitted = run(tmp_path, *study, "final_test.refit=true").folder
    ran = run(tmp_path, "predict", refitted, "new.csv")
    assert "never saw" not in ran.err
    assert "all 260 rows" in ran.err


# Ids


@pytest.mark.parametrize(
    ("columns", "options", "expected"),
    [
        ({"customer": np.arange(100, 360)}, {}, "customer"),
        ({"Unnamed: 0": np.arange(260), "loan_id": LOANS.loan_id}, {}, "loan_id"),
        ({"loan_id": LOANS.loan_id, "ref": np.arange(260) * 7}, {"row_id": "ref"}, "ref"),
        ({"ref": np.arange(260) * 7}, {"row_id": -1}, "ref"),
        ({"person": [f"Ann{n}" for n in range(260)]}, {}, None),
    ],
)
def test_rows_have_the_same_ids_as_in_the_run(columns, options, expected):
    X = LOANS[["age", "credit_score"]].assign(**columns)
    results = fit(X, LOANS.outcome, **options)
    scored = harness.predict(results, X)
    if expected is None:
        assert "id" not in results.predictions
        assert scored.row.tolist() == list(range(260))
    else:
        assert scored["id"].tolist() == X[expected].tolist()
        assert scored["id"][results.predictions.row].tolist() == results.predictions["id"].tolist()


def test_an_index_is_the_id_and_is_kept():
    X = LOANS[["age", "credit_score"]].set_index([LOANS.sex, LOANS.loan_id])
    results = fit(X, LOANS.outcome.to_numpy())
    scored = harness.predict(results, X)
    assert scored.index.equals(X.index)
    ids = scored["id"].iloc[results.predictions.row]
    assert ids.tolist() == results.predictions["id"].tolist()


def test_a_feature_is_not_taken_for_the_id_column_that_an_array_lacks():
    X, y = signal(60)
    with_ids = np.column_stack([np.arange(60) * 3, X])
    results = fit(with_ids, y, as_given(LogisticRegression()), row_id=0)
    assert harness.predict(results, with_ids)["id"].tolist() == list(range(0, 180, 3))
    assert harness.predict(results, X).row.tolist() == list(range(60))


def test_new_rows_may_have_another_id_or_none(project):
    rows = NEW.drop(columns="loan_id").assign(case=np.arange(60) + 500)
    numbered = harness.predict(project / "run", rows)
    assert numbered.row.tolist() == list(range(60))
    assert 'X has no "loan_id", so rows are numbered from 0.' in numbered.attrs["notices"]
    named = harness.predict(project / "run", rows, row_id="case")
    assert named["id"].tolist() == rows["case"].tolist()


# Bad input


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "takes a run's folder and one file"),
        (["new.csv", "run"], "new.csv holds no finished run"),
        (["run", "absent.csv"], "absent.csv"),
        (["run/final_test", "new.csv"], "is the final test of run"),
        (["run", "new.csv", "--classifier", "logistc"], 'Did you mean "logistic"'),
        (["run", "new.csv", "threshold=0.3"], "threshold does not apply to predict"),
        (["run", "new.csv", "dataset.target=sex"], "dataset.target does not apply to predict"),
        (["run", "new.csv", "dataset.row_id=lone"], 'no column "lone"'),
        (["run", "new.csv", "--out", "new.csv"], "would change new.csv"),
        (["run", "new.csv", "--out", "old.csv"], "would change old.csv"),
        (["run", "new.csv", "--out", "run/errors.csv"], "would change run/errors.csv"),
        (["run", "new.csv", "--out", "run/final_test/errors.csv"], "would change run/final_test"),
        (["run", "new.csv", "--out", "scored.xlsx"], ".csv or .parquet"),
    ],
    ids=str,
)
def test_a_wrong_command_is_refused(project, arguments, message):
    ran = run(project, "predict", *arguments, status=2)
    assert message in ran.err
    assert ran.out == ""


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (NEW.drop(columns=["age", "sex"]), "lacks 2 columns that the model needs: age, sex"),
        (NEW.astype({"age": str}).replace({"age": {str(NEW.age[4]): "old"}}), '"age" holds "old"'),
        (NEW[:0], "no rows"),
    ],
    ids=["columns", "cell", "empty"],
)
def test_bad_rows_are_refused_and_an_earlier_output_is_kept(project, rows, message, tmp_path):
    rows.to_csv(tmp_path / "new.csv", index=False)
    (out := tmp_path / "scored.csv").write_text("earlier")
    ran = run(project, "predict", "run", tmp_path / "new.csv", "--out", out, status=2)
    assert message in ran.err
    assert out.read_text() == "earlier"


def test_a_run_without_the_model_says_how_to_get_it():
    X, y = signal(60)
    classifiers = {"logistic": LogisticRegression(), "guess": DummyClassifier()}
    without = evaluate(X, y, classifiers, **QUICK)
    with pytest.raises(HarnessError, match="final_model=best"):
        harness.predict(without, X)
    with pytest.raises(HarnessError, match="harness compare, which fits no model"):
        harness.predict(harness.compare(without), X)
    with pytest.raises(HarnessError, match="final_model=all"):
        harness.predict(
            evaluate(X, y, classifiers, **QUICK, final_model="best"), X, classifier="guess"
        )


def test_a_damaged_model_is_named(project, tmp_path):
    copy = shutil.copytree(project / "run", tmp_path / "run")
    (copy / "models/logistic/data/model.pkl").write_bytes(b"")
    with pytest.raises(HarnessError, match="models/logistic cannot be loaded"):
        harness.predict(copy, NEW)
