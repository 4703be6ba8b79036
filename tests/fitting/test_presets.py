"""In Python a preset's name is a classifier, and gives the command line's numbers."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import harness
from harness import HarnessError
from harness.options.presets import list_presets
from tests.builders import evaluate, signal
from tests.command import INLINE, run


@pytest.fixture
def table(tmp_path):
    """A file with an ID, categories, dates and missing values, as pandas reads it."""
    X, y = signal(45, 2)
    columns = {
        "id": np.arange(45),
        "size": np.where(X[:, 1] > 1.5, np.nan, X[:, 0] * 100).round(),
        "plan": np.array(["a", "b", "c"])[y + np.arange(45) % 2],
        "since": [f"2024-0{1 + n % 9}-1{c}" for n, c in enumerate(y)],
        "label": np.array(["no", "yes"])[y],
    }
    pd.DataFrame(columns).to_csv(tmp_path / "data.csv", index=False)
    return pd.read_csv(tmp_path / "data.csv")


def assert_same_as_command(folder, table, classifiers, *arguments):
    data = ["dataset=file", "dataset.path=data.csv", "dataset.target=label", "protocol=holdout"]
    theirs = harness.load(run(folder, *data, "metrics=[accuracy]", INLINE, *arguments).folder)
    ours = evaluate(table, "label", classifiers, protocol="holdout", metrics=["accuracy"])
    assert ours.complete
    pd.testing.assert_frame_equal(ours.predictions, theirs.predictions)
    assert ours.fits.chosen.equals(theirs.fits.chosen)


def test_every_preset_gives_the_numbers_of_the_command_line(table, tmp_path):
    names = list(list_presets())
    assert {"majority", "naive_bayes", "mlp", "catboost"} < set(names)
    assert_same_as_command(tmp_path, table, names, f"classifiers=[{','.join(names)}]")


def test_keys_beside_a_preset_change_it_as_overrides_do(table, tmp_path):
    tuned = {
        "estimator": "logistic",
        "preprocess": {"impute": "mean"},
        "tune": {"space": {"C": [0.01, 10]}},
    }
    assert_same_as_command(
        tmp_path,
        table,
        {"logistic": tuned},
        "classifiers=[logistic]",
        "classifiers.logistic.preprocess.impute=mean",
        "classifiers.logistic.tune.space.C=[0.01,10]",
    )


def test_a_preset_under_another_name_beside_an_estimator():
    mine = {"estimator": LogisticRegression(max_iter=1000), "preprocess": {"scale": "standard"}}
    results = evaluate(*signal(), {"mine": mine, "base": "logistic"}, protocol="holdout")
    scores = results.predictions.groupby("classifier").score_1.agg(list)
    assert scores["base"] == scores["mine"]


def test_the_final_model_of_naive_bayes_types_new_rows(table):
    results = evaluate(table, "label", "naive_bayes", protocol="holdout", final_model="best")
    typed = table[["size", "plan", "since"]].astype({"plan": "category", "since": "datetime64[us]"})
    theirs = harness.NaiveBayes().fit(typed, table.label).predict_proba(typed)
    np.testing.assert_allclose(results.models["naive_bayes"].predict(table).iloc[:, 1:], theirs)


def test_typed_columns_for_an_estimator_of_ones_own(table):
    seen = []

    def note_types(frame):
        seen.append({name: dtype.kind for name, dtype in frame.dtypes.items()})
        return frame.plan.cat.codes.to_frame()

    own = make_pipeline(FunctionTransformer(note_types), LogisticRegression())
    classifiers = {"m": {"estimator": own, "preprocess": "typed"}}
    assert evaluate(table, "label", classifiers, protocol="holdout").complete
    assert seen[0] == {"size": "f", "plan": "O", "since": "M"}


@pytest.mark.parametrize(
    ("classifiers", "message"),
    [
        (["logistic", "lightgmb"], 'unknown preset "lightgmb". Did you mean "lightgbm"'),
        ({"m": {"estimator": "forrest"}}, 'Did you mean "forest"'),
        (["custom"], "Choose from: boosting, catboost"),
        (["tree", "tree"], '"tree" is listed twice'),
        (["tree", LogisticRegression()], "need names"),
        ({"m": {"estimator": "tree", "tuen": {}}}, 'Did you mean "classifiers.m.tune"'),
        ([], "no classifiers"),
    ],
)
def test_refusals(classifiers, message):
    with pytest.raises(HarnessError, match=message):
        evaluate(*signal(), classifiers)


def test_presets_need_neither_hydra_nor_the_boosters(tmp_path):
    program = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys('hydra omegaconf lightgbm xgboost catboost'.split()))\n"
        "import harness\n"
        "X, y = [[n % 7 / 2] for n in range(40)], [n % 7 > 3 for n in range(40)]\n"
        "print(harness.evaluate(X, y, ['tree'], protocol='holdout', executor='inline').complete)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "True\n", done.stderr
