"""A script that uses a release as a user would, and leaves all it stored in the working folder.

It runs with the released source on PYTHONPATH, so it may use only what every release offers.
Its arguments are the folder of that source and the URI of an MLflow server that is down.
"""

import json
import pickle
import runpy
import sys
from pathlib import Path
from unittest import mock

import mlflow.pyfunc
import numpy as np
import pandas as pd
from matplotlib.backends.backend_svg import FigureCanvasSVG
from mlflow import MlflowClient
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import harness

OWN_MODULE = '''
import numpy as np
from sklearn.naive_bayes import GaussianNB


class Cubic(GaussianNB):
    """Naive Bayes on cubed features, so that its predictions depend on this module's code."""

    def fit(self, X, y):
        return super().fit(X**3, y)

    def predict(self, X):
        return super().predict(X**3)

    def predict_proba(self, X):
        return super().predict_proba(X**3)


class Flaky(GaussianNB):
    """Fails on an odd number of distinct rows, which only some bootstrap samples have."""

    def fit(self, X, y):
        if len(np.unique(X, axis=0)) % 2 == 1:
            raise RuntimeError("not today")
        return super().fit(X, y)
'''
CHURN = ["dataset=file", "dataset.path=churn.csv", "dataset.target=churned", "executor=inline"]
THREE_FOLDS = ["protocol=kfold", "protocol.folds=3"]
UNTRACKED = "tracking.enabled=false"
FINAL_MODELS = {
    "final_model": "all",
    "protocol": "holdout",
    "metrics": ["accuracy"],
    "rank_by": "accuracy",
    "executor": "inline",
}


def command(*arguments, status=0):
    """Run `python -m harness` in this process, which saves importing scikit-learn each time."""
    sys.argv = ["harness", *arguments]
    try:
        runpy.run_module("harness", run_name="__main__")
    except SystemExit as stop:
        if stop.code != status:
            raise RuntimeError(f"{arguments} ended with {stop.code}, not {status}") from None


def churn_table(rng, rows):
    spend, calls = rng.normal(size=(2, rows)).round(3)
    plan = rng.choice(["basic", "plus", "pro"], rows)
    left = 1.5 * spend - calls + (plan == "basic") + rng.normal(size=rows) > 0.8
    churned = np.where(left, "left", "stayed")
    return pd.DataFrame({"spend": spend, "calls": calls, "plan": plan, "churned": churned})


def messy_table(rng, rows):
    """Return cells of text as a European export has them. Every column bears on `returned`."""
    risk = rng.normal(size=(7, rows))
    days = pd.Timestamp("2024-06-15") + pd.to_timedelta((60 * risk[4]).round(), unit="D")
    complaints = np.where(risk[5] > 0, "broken and late", "works very well")
    table = pd.DataFrame(
        {
            "price": [f"{50 + 10 * x:.2f}".replace(".", ",") for x in risk[0]],
            "weight": [f"{9 + x:.1f} kg".replace(".", ",") for x in risk[1]],
            "visits": [f"{int(50_000 + 9_000 * x):,}".replace(",", ".") for x in risk[2]],
            "cover": np.array(["None", "basic", "full"])[np.digitize(risk[3], [-0.4, 0.4])],
            "size": np.array(["007", "010", "020"])[np.digitize(risk[6], [-0.4, 0.4])],
            "ordered": days.strftime("%d/%m/%Y"),
            "review": [f"parcel {number} {words}" for number, words in enumerate(complaints)],
            "returned": np.where(risk.sum(axis=0) > 0, "yes", "no"),
        }
    )
    table.loc[1::9, "price"] = "-999"
    table.loc[2::9, "price"] = "?"
    table.loc[3, "weight"] = "unweighed"
    table.loc[4::9, "size"] = "?"
    table.loc[5::9, "size"] = ""
    table.loc[6::9, ["ordered", "review"]] = ""
    return table


def store_runs(rng, server_that_is_down):
    churn_table(rng, 60).to_csv("churn.csv", index=False)
    command(
        *CHURN,
        "classifiers=[logistic,tree]",
        "classifiers.tree.tune.space={max_depth: [1,3]}",
        "classifiers.flaky.estimator._target_=own_estimators.Flaky",
        "protocol=bootstrap",
        "protocol.repeats=4",
        "dataset.costs={fn: 5, fp: 1}",
        "compare.gate=tree",
        "compare.baseline=logistic",
        "final_model=best",
        "hydra.run.dir=outputs/study",
        status=3,
    )
    command(
        "-m",
        *CHURN,
        *THREE_FOLDS,
        "classifiers=[logistic,tree]",
        "classifiers.tree.estimator.max_depth=1,3",
        "metrics=[accuracy,f1]",
        "hydra.sweep.dir=outputs/parameter_sweep",
    )
    command(
        "-m",
        "dataset=iris,wine,moons",
        *THREE_FOLDS,
        "classifiers=[majority,naive_bayes,knn]",
        "metrics=[accuracy,f1]",
        "executor=inline",
        UNTRACKED,
        "hydra.sweep.dir=outputs/dataset_sweep",
    )
    command(
        *CHURN,
        *THREE_FOLDS,
        "classifiers=[logistic,knn]",
        "name=offline",
        "final_model=best",
        f"tracking.uri={server_that_is_down}",
        "hydra.run.dir=outputs/pending",
        status=1,
    )

    truth = rng.random(40) < 0.4
    for name, noise in (("sharp", 0.4), ("blunt", 1.0)):
        score = 1 / (1 + np.exp(-3 * (truth - 0.5 + noise * rng.normal(size=40))))
        columns = {"truth": truth, "prediction": score > 0.5, "score": score}
        pd.DataFrame(columns).assign(fold=np.arange(40) % 4).to_csv(f"{name}.csv", index=False)
    command("score", "sharp.csv", "blunt.csv", "--out", "outputs/score", UNTRACKED)

    scores = pd.DataFrame(rng.normal([0.8, 0.78, 0.7], 0.03, (5, 3)), columns=["a", "b", "c"])
    scores.to_csv("fold_scores.csv", index=False)
    command("compare", "--folds", "fold_scores.csv", "--out", "outputs/fold_table", UNTRACKED)

    unanimous = pd.DataFrame({"a": [0.9, 0.8], "b": [0.8, 0.7], "c": [0.7, 0.6]})
    harness.compare(datasets=unanimous, out="outputs/unanimous")


def store_models(rng):
    """Store models, and with each some new rows and what it predicts for them."""
    cases = {}

    def add_saved(name, folder, *inputs):
        model = mlflow.pyfunc.load_model(str(folder))
        predictions = [model.predict(X) for X in inputs]
        cases[name] = {"path": Path(folder).resolve(), "inputs": inputs, "expected": predictions}

    def add_pickled(name, model, X, method="predict"):
        path = Path(f"{name}.pkl").resolve()
        path.write_bytes(pickle.dumps(model))
        predictions = [getattr(model, method)(X)]
        cases[name] = {"path": path, "method": method, "inputs": [X], "expected": predictions}

    def add_study(study, X, y, classifiers, inputs, **options):
        folder = f"models/{study}"
        results = harness.evaluate(X, y, classifiers, out=folder, **FINAL_MODELS, **options)
        assert results.complete, results.cautions
        for name in classifiers:
            add_saved(f"{study}-{name}", results.folder / "models" / name, *inputs)

    messy, new_messy = messy_table(rng, 90), messy_table(rng, 30).drop(columns="returned")
    new_messy.loc[0, "size"] = "999"
    # pandas.read_csv turns the category "None" into NaN, the size "007" into 7 and -999 into a
    # number. A final model undoes that, and finds its columns by name in any order.
    as_pandas_reads = new_messy.assign(
        cover=new_messy.cover.replace("None", np.nan),
        size=pd.to_numeric(new_messy["size"], errors="coerce"),
        price=pd.to_numeric(new_messy.price.str.replace(",", "."), errors="coerce"),
    ).iloc[:, ::-1]
    messy.to_csv("messy.csv", sep=";", index=False)
    command(
        "dataset=file",
        "dataset.path=messy.csv",
        "dataset.target=returned",
        "dataset.missing=[-999,'?']",
        "dataset.categorical=[size]",
        "classifiers=[logistic,svm,naive_bayes]",
        "classifiers.svm.preprocess.encode=ordinal",
        "classifiers.svm.preprocess.category_gaps=most_frequent",
        "threshold=f1",
        "protocol=holdout",
        "metrics=[accuracy]",
        "executor=inline",
        "final_model=all",
        UNTRACKED,
        "hydra.run.dir=models/messy",
    )
    for name in ("logistic", "svm", "naive_bayes"):
        add_saved(f"messy-{name}", f"models/messy/models/{name}", new_messy, as_pandas_reads)

    classifiers = {
        "logistic": {"estimator": LogisticRegression(), "preprocess": {"scale": "robust"}}
    }
    results = harness.evaluate(messy, "returned", classifiers, **FINAL_MODELS)
    add_pickled("pickled-final_model", results.models["logistic"], new_messy)

    typed = pd.DataFrame(
        {
            "price": as_pandas_reads.price,
            "cover": as_pandas_reads.cover.astype("category"),
            "ordered": pd.to_datetime(new_messy.ordered, format="%d/%m/%Y"),
            "review": new_messy.review,
        }
    )
    naive_bayes = harness.NaiveBayes(alpha=0.5).fit(typed[:20], np.arange(20) % 2)
    add_pickled("pickled-naive_bayes", naive_bayes, typed[20:], "predict_proba")

    X, new_X = rng.normal(size=(60, 3)), rng.normal(size=(30, 3))
    noisy = X + 0.5 * rng.normal(size=X.shape)
    from own_estimators import Cubic

    add_study(
        "costs",
        X,
        np.digitize(noisy[:, 0], [-0.4, 0.4]) * 10,
        {
            "own_module": Cubic(),
            "as_given": {"estimator": LogisticRegression(), "preprocess": "none"},
            "one_vs_one": {"estimator": RidgeClassifier(), "multiclass": "ovo"},
            "majority": DummyClassifier(),
        },
        [new_X],
        costs=[{"actual": 10, "predicted": 0, "cost": 6}],
    )
    add_study(
        "multilabel",
        X,
        pd.DataFrame(noisy > 0, columns=["red", "green", "blue"]).astype(int),
        {"one_vs_rest": LogisticRegression(), "native": DecisionTreeClassifier(max_depth=2)},
        [new_X],
        threshold=0.3,
    )
    counts, new_counts = (sparse.csr_matrix(rng.poisson(0.7, (rows, 6))) for rows in (60, 30))
    add_study(
        "sparse",
        counts,
        counts[:, 0].toarray().ravel() + rng.normal(size=60) > 0.7,
        {
            "scaled": {"estimator": LogisticRegression(), "preprocess": {"scale": "minmax"}},
            "naive_bayes": {"estimator": harness.NaiveBayes(), "preprocess": "none"},
        },
        [new_counts, new_counts.toarray()],
    )
    add_study(
        "texts",
        messy.review.tolist(),
        messy.returned,
        {"pipeline": make_pipeline(CountVectorizer(), LogisticRegression())},
        [new_messy.review.tolist()],
    )
    (best,) = Path("outputs/study/models").iterdir()
    add_saved("command-best", best, churn_table(rng, 30))
    Path("model_cases.pkl").write_bytes(pickle.dumps(cases))


def write_blank_svg(canvas, file, **_):
    file.write("<svg ></svg>")


def list_logged_runs():
    """Record what the default MLflow store holds, before a later version writes to it."""
    client = MlflowClient("sqlite:///outputs/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name("demo").experiment_id])
    logged = {run.info.run_id: run.to_dictionary() for run in runs}
    Path("logged_runs.json").write_text(json.dumps(logged))


if __name__ == "__main__":
    source, server_that_is_down = sys.argv[1:]
    assert Path(harness.__file__).is_relative_to(source), f"{harness.__file__} is not the release"
    Path("own_estimators.py").write_text(OWN_MODULE)
    sys.path.append(str(Path.cwd()))
    rng = np.random.default_rng(0)
    store_runs(rng, server_that_is_down)
    # No test opens the reports beside the models, and drawing is most of the time that they take.
    with mock.patch.object(FigureCanvasSVG, "print_svg", write_blank_svg):
        store_models(rng)
    list_logged_runs()
