"""Final models run the source that they carry, whatever the loading process has installed."""

import json
import pickle
import pickletools
import shutil
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import joblib
import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from joblib.externals.loky import get_reusable_executor
from mlflow import MlflowClient
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression

import harness
from harness.tracking import model_folder, models
from harness.tracking.models import save_models
from harness.tracking.payload import read_receipt
from tests.builders import evaluate, signal
from tests.command import INLINE, run
from tests.tracking.helpers import logging_in_process

OWN = """
import importlib
import harness
from .settings import POWER

class Own(harness.NaiveBayes):
    def predict_proba(self, X):
        import harness.errors
        assert importlib.import_module("harness.errors").HarnessError is harness.HarnessError
        powers = super().predict_proba(X) ** POWER
        return powers / powers.sum(axis=1, keepdims=True)
"""

# It loads the model once for each folder, with that folder as the only place to find a harness.
SERVICE = """
import json, pickle, sys
sys.path += json.loads(sys.argv[1])
import mlflow.pyfunc, pandas

outcomes = {}
for folder in sys.argv[2:]:
    path, meta_path = list(sys.path), list(sys.meta_path)
    sys.path.append(folder)
    if folder == "none":
        harness = sys.modules["harness"] = None  # Any import of it now fails.
    else:
        import harness
    model = mlflow.pyfunc.load_model("model")
    predictions = model.predict(pandas.read_csv("new.csv"))
    try:
        model.predict(pandas.DataFrame({"height": [1.0]}))
    except getattr(harness, "HarnessError", ValueError) as error:
        message = error.args[0]
    ours = [name for name in sys.modules if name.startswith(("harness", "mine"))]
    outcomes[folder] = predictions, message, ours, sys.modules.get("harness") is harness
    for name in ours:
        del sys.modules[name]
    sys.path[:], sys.meta_path[:] = path, meta_path
sys.stdout.buffer.write(pickle.dumps(outcomes))
"""
# The core of format 1's loader, which stays in sys.modules once such a model has been loaded.
FORMAT_1_LOADER = """
import pathlib, pickle
def _load_pyfunc(data):
    return pickle.loads(pathlib.Path(data, "model.pkl").read_bytes())
"""
INSTALLED = {
    "none": None,
    "unrelated": "def wire(): ...",
    "another_layout": "class HarnessError(ValueError): ...",
}


@pytest.fixture(autouse=True)
def unload_models(monkeypatch):
    """MLflow leaves a model's code on the path, and its loader imported."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    before = set(sys.modules)
    yield
    for name in sys.modules.keys() - before:
        if name.startswith("harness_model_"):
            del sys.modules[name]


@pytest.fixture(scope="module")
def service(tmp_path_factory, new_database):
    """A folder with new rows and a model from MLflow, far from the user's code."""
    home, elsewhere = tmp_path_factory.mktemp("study"), tmp_path_factory.mktemp("service")
    database = new_database(home / "outputs/mlflow.db")
    rng = np.random.default_rng(0)
    age = rng.normal(40, 10, 120).round()
    table = pd.DataFrame({"age": age, "town": rng.choice(["Ely", "Rye"], 120)})
    table["income"] = np.where(age + rng.normal(0, 4, 120) > 44, ">50K", "<=50K")
    table.to_csv(home / "people.csv", index=False)
    (home / "mine").mkdir()
    (home / "mine/__init__.py").touch()
    (home / "mine/own.py").write_text(OWN)
    (home / "mine/settings.py").write_text("POWER = 0.5")
    # MLflow 3.4 prints a few lines when a process first opens a store.
    client = MlflowClient(f"sqlite:///{database}")
    with logging_in_process():
        ran = run(
            home,
            *[
                "dataset=file",
                "dataset.path=people.csv",
                "dataset.target=income",
                "protocol=holdout",
            ],
            *["classifiers=[custom]", "classifiers.custom.estimator._target_=mine.own.Own"],
            *["final_model=best", "threshold=0.2", "metrics=[accuracy]", INLINE],
            tracked=True,
        )
    assert "mlflow" not in ran.err.lower()
    run_id = read_receipt(ran.folder).run_id
    logged = client.download_artifacts(run_id, "models/custom", str(elsewhere))
    shutil.move(logged, elsewhere / "model")
    shutil.rmtree(home / "mine")
    new = pd.DataFrame({"town": "Ely", "age": np.arange(20.0, 70)})
    new.loc[len(new)] = ["Unheard", np.nan]
    new.to_csv(elsewhere / "new.csv", index=False)
    return elsewhere


@pytest.fixture(scope="module")
def outcomes(service):
    """What the model does in a process that cannot import our package."""
    for name, source in INSTALLED.items():
        if source:
            (service / name / "harness").mkdir(parents=True)
            (service / name / "harness/__init__.py").write_text(source)
    # With -S and -I, neither a .pth file nor PYTHONPATH leads to an editable harness.
    command = [sys.executable, "-I", "-S", "-c", SERVICE, json.dumps(site.getsitepackages())]
    return pickle.loads(subprocess.check_output([*command, *INSTALLED], cwd=service))


def test_a_logged_model_predicts_from_raw_columns_with_neither_harness_nor_the_users_code(outcomes):
    predictions = outcomes["none"][0]
    y_score = predictions["score_>50K"]
    assert list(predictions) == ["prediction", "score_<=50K", "score_>50K"]
    assert list(predictions.prediction == ">50K") == list(y_score >= 0.2)
    assert y_score.between(0.2, 0.5).any()
    assert y_score[:-1].is_monotonic_increasing


@pytest.mark.parametrize("installed", INSTALLED)
def test_what_is_installed_as_harness_is_neither_used_nor_disturbed(service, outcomes, installed):
    predictions, message, modules, is_same_harness = outcomes[installed]
    here = mlflow.pyfunc.load_model(service / "model").predict(pd.read_csv(service / "new.csv"))
    pd.testing.assert_frame_equal(predictions, here, check_exact=True)
    assert message == "the input lacks columns that the model was trained on: age, town."
    public = [name for name in modules if not name.startswith("harness_model_")]
    assert public == ["harness"]
    assert is_same_harness


def test_it_imports_only_what_prediction_needs(outcomes):
    parts = {part for name in outcomes["none"][2] for part in name.split(".")[2:]}
    assert {"naive_bayes", "errors", "own"} <= parts
    assert parts & {"formats", "executors", "inference", "results", "reporting", "cli"} == set()


def test_it_holds_source_and_a_format_number_but_no_bytecode(service):
    folder = service / "model"
    assert mlflow.models.Model.load(folder).metadata["format"] == 2
    (archive,) = folder.glob("code/*/harness.zip")
    with zipfile.ZipFile(archive) as files:
        assert {Path(name).suffix for name in files.namelist()} == {".py"}
    pickled = pickletools.genops((folder / "data/model.pkl").read_bytes())
    names = {argument for _, argument, _ in pickled if isinstance(argument, str)}
    assert "mine.own" in names
    assert [name for name in names if name.startswith(("cloudpickle", "pathlib"))] == []
    requirements = (folder / "requirements.txt").read_text()
    assert "scikit-learn==" in requirements
    assert "harness" not in requirements


def test_a_loaded_model_can_be_pickled_for_another_process(service, tmp_path):
    model = mlflow.pyfunc.load_model(shutil.copytree(service / "model", tmp_path / "model"))
    rows = pd.read_csv(service / "new.csv").rename(columns=str.upper)  # Not as in the signature.
    sent = pickle.dumps((model, rows))
    shutil.rmtree(tmp_path / "model")
    worker = (
        "import pickle, sys; model, rows = pickle.load(sys.stdin.buffer);"
        "pickle.dump(model.predict(rows), sys.stdout.buffer)"
    )
    received = subprocess.check_output([sys.executable, "-c", worker], input=sent, cwd=tmp_path)
    pd.testing.assert_frame_equal(pickle.loads(received), model.predict(rows))


def test_bad_input_raises_the_installed_harness_error(service):
    with pytest.raises(harness.HarnessError) as caught:
        mlflow.pyfunc.load_model(service / "model").predict(pd.DataFrame({"age": [30]}))
    assert caught.value.cause == "the input lacks columns that the model was trained on: town."
    assert caught.value.fix == "It has: age"


def test_two_models_with_different_modules_of_one_name_each_run_their_own(here, monkeypatch):
    X, y = signal(200)
    monkeypatch.syspath_prepend(here)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    expected = {}
    for depth in (1, 6):
        (here / "mine.py").write_text(
            "from sklearn.tree import DecisionTreeClassifier\n"
            "class Tree(DecisionTreeClassifier):\n"
            "    def predict_proba(self, X):\n"
            f"        return super().predict_proba(X).round({depth})\n"
        )
        classifiers = {f"d{depth}": __import__("mine").Tree(max_depth=2)}
        fitted = evaluate(X, y, classifiers, protocol="holdout", final_model="all").models
        save_models(fitted, here / "models")
        expected[depth] = fitted[f"d{depth}"].predict(X)
        del sys.modules["mine"]
    assert not expected[1].equals(expected[6])
    loaded = {depth: mlflow.pyfunc.load_model(f"models/d{depth}") for depth in expected}
    for depth, model in loaded.items():
        pd.testing.assert_frame_equal(model.predict(X), expected[depth])


def test_two_models_each_run_their_own_harness_and_modules(here, monkeypatch):
    X, y = signal()
    copy = shutil.copytree(Path(harness.__file__).parent, here / "package/harness")
    monkeypatch.setattr(models, "__file__", str(copy / "tracking/models.py"))
    monkeypatch.syspath_prepend(here)
    versions = {"first": (0.25, "0.1"), "second": (0.125, "0.1"), "third": (0.125, "0.2")}
    for name, (share, version) in versions.items():
        (copy / "version.py").write_text(f"VERSION = '{version}'")
        (here / "fixed.py").write_text(
            "import harness, numpy\n"
            "class Fixed(harness.NaiveBayes):\n"
            "    def predict_proba(self, X):\n"
            f"        share = {share} + float(harness.__version__[:3]) % 1\n"
            "        return numpy.tile([1 - share, share], (len(X), 1))\n"
        )
        classifiers = {name: __import__("fixed").Fixed()}
        results = evaluate(X, y, classifiers, protocol="holdout", final_model="all")
        save_models(results.models, here / "models")
        del sys.modules["fixed"]
    loaded = [mlflow.pyfunc.load_model(f"models/{name}") for name in versions]
    shutil.rmtree("models")
    assert [model.predict(X).score_1[0] for model in loaded] == pytest.approx([0.35, 0.225, 0.325])
    assert "fixed" not in sys.modules


@pytest.mark.parametrize("order", [["old", "new"], ["new", "old"]])
def test_models_of_both_formats_load_in_either_order(here, order):
    # A test that has loaded a released model leaves its loader, which would be used for this one.
    sys.modules.pop("harness_model_loader", None)
    X, y = signal()
    classifiers = {"old": LogisticRegression(), "new": harness.NaiveBayes()}
    fitted = evaluate(X, y, classifiers, protocol="holdout", final_model="all").models
    save_models({"new": fitted["new"]}, here)
    (here / "harness_model_loader.py").write_text(FORMAT_1_LOADER)
    (here / "data").mkdir()
    (here / "data/model.pkl").write_bytes(pickle.dumps(fitted["old"]))
    mlflow.pyfunc.save_model(
        "old",
        loader_module="harness_model_loader",
        data_path="data",
        code_paths=["harness_model_loader.py"],
        pip_requirements=[],
    )
    for name in order:
        found = mlflow.pyfunc.load_model(name).predict(X)
        pd.testing.assert_frame_equal(found, fitted[name].predict(X))


def test_a_class_from_a_script_uses_the_copy_and_the_live_class_is_left_alone(here):
    script = {"__name__": "__main__"}
    exec(
        "import harness\n"
        "class Mine(harness.NaiveBayes):\n"
        "    def name_packages(self):\n"
        "        import harness.errors as errors\n"
        "        return harness.__name__, errors.__package__, type(self).__base__.__module__\n",
        script,
    )
    X, y = signal()
    results = evaluate(X, y, {"mine": script["Mine"]()}, protocol="holdout", final_model="all")
    save_models(results.models, here / "models")
    loaded = mlflow.pyfunc.load_model("models/mine")
    pd.testing.assert_frame_equal(loaded.predict(X), results.models["mine"].predict(X))
    estimator = loaded._model_impl.final_model.model.estimator
    assert {name.partition(".")[0] for name in estimator.name_packages()} == {loaded.loader_module}
    assert {name.partition(".")[0] for name in script["Mine"]().name_packages()} == {"harness"}


def test_an_ensemble_predicts_in_parallel_though_joblibs_workers_are_older_than_the_model(here):
    X, y = signal()
    ensemble = BaggingClassifier(harness.NaiveBayes(), n_estimators=2)
    results = evaluate(X, y, {"bagged": ensemble}, protocol="holdout", final_model="all")
    expected = results.models["bagged"].predict(X)
    results.models["bagged"].model.estimator.n_jobs = 2
    save_models(results.models, here)
    try:
        joblib.Parallel(n_jobs=2)(joblib.delayed(abs)(number) for number in range(2))
        pd.testing.assert_frame_equal(mlflow.pyfunc.load_model("bagged").predict(X), expected)
    finally:
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def test_saved_models_give_what_the_fitted_ones_give(here):
    from lightgbm import LGBMClassifier

    X, y = signal(classes=3)
    classifiers = {"a/b": LogisticRegression(), "A/B": LGBMClassifier(n_estimators=5, verbose=-1)}
    results = evaluate(X, y + 10, classifiers, protocol="holdout", final_model="all")
    save_models(results.models, here / "staged")
    (here / "staged").rename("models")
    assert [path.name for path in here.iterdir()] == ["models"]
    for name in classifiers:
        loaded = mlflow.pyfunc.load_model(f"models/{model_folder(name)}")
        pd.testing.assert_frame_equal(loaded.predict(X), results.models[name].predict(X))
    assert "lightgbm==" in (here / "models" / model_folder("A/B") / "requirements.txt").read_text()
