"""A final model under Models, with a made-up example and a signature that refuses nothing."""

import json
import socket
import sys
import threading
from collections import Counter
from contextlib import contextmanager

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import requests
import uvicorn
from fastapi import FastAPI
from mlflow.exceptions import MlflowException
from mlflow.models import Model, infer_signature, validate_schema
from mlflow.pyfunc import scoring_server
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from harness import HarnessError
from harness.tracking import sync
from harness.tracking.models import save_models
from harness.tracking.writer import Writer
from tests.builders import evaluate
from tests.tracking.helpers import (
    assert_predicts_alike,
    children,
    log,
    logging_in_process,
    saved,
    using,
    with_model,
)

N_ROWS = 60
Y = np.arange(N_ROWS) % 2
WRAPPER = """
import importlib, pathlib, sys

def _load_pyfunc(path):
    (package,) = pathlib.Path(path).glob("code/harness_model_*")
    sys.path.append(str(package.parent))
    return importlib.import_module(package.name)._load_pyfunc(f"{path}/data/model.pkl")
"""


def make_people(seed=0):
    rng = np.random.default_rng(seed)
    words = [f"secret{number}" for number in range(30)]
    return pd.DataFrame(
        {
            "Age": rng.integers(7000, 7060, N_ROWS) + 9 * Y,
            "town": pd.Categorical(rng.choice(["secret Ely", "secret Rye"], N_ROWS)),
            "seen": pd.Timestamp("1987-03-14") + pd.to_timedelta(rng.integers(0, 99, N_ROWS), "D"),
            "born": [f"{day}/05/1987" for day in rng.integers(13, 29, N_ROWS)],
            "note": [" ".join(rng.choice(words, 12)) for _ in range(N_ROWS)],
            "site": "secret constant",
        }
    )


def prepared(estimator):
    return {"estimator": estimator, "preprocess": {}}


def make_cases():
    """By name, the training data, the labels, the classifier, and forms of input for its model."""
    people, numbers = make_people(), np.random.default_rng(0).normal(7000, 1, (N_ROWS, 3))
    texts, logistic = people.note.tolist(), LogisticRegression(max_iter=2000)
    numbered = pd.DataFrame(numbers, columns=[10, 2, 7])
    records = [{"town": town, "age": 7000 + at % 7} for at, town in enumerate(people.town)]
    bags = [Counter(text.split()) for text in texts]
    by_town = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["town"]))
    tables = [
        people,
        people.iloc[:, ::-1].assign(extra=1),
        people.drop(columns="site"),
        people.rename(columns=str.upper),
        people.astype(str),
        people.to_numpy(),
        people.to_dict("list"),
        people.to_dict("records"),
        people.set_axis(list("ab") * 30).assign(Age=np.nan, town=None),
    ]
    matrices = [numbers, numbers.astype("float32"), numbers.astype(int), numbers.tolist()]
    matrices += [sparse.csr_matrix(numbers), sparse.csc_array(numbers), pd.DataFrame(numbers)]
    several = np.column_stack([Y, np.arange(N_ROWS) % 3 == 0]).astype(int)
    return {
        "table": (people, Y, prepared(logistic), tables),
        "array": (numbers, Y.astype(bool), prepared(logistic), matrices),
        "sparse": (sparse.csr_matrix(numbers), Y, prepared(logistic), matrices),
        "numbered": (numbered, Y, prepared(SVC()), [numbered, numbered[[2, 7, 10]], numbers]),
        "multilabel": (numbers, several, prepared(logistic), [numbers]),
        "own_array": (numbers, np.where(Y, "yes", "no"), logistic, matrices),
        "own_table": (people, Y, make_pipeline(by_town, logistic), [people, people[["town"]]]),
        "own_texts": (
            *(texts, Y, make_pipeline(CountVectorizer(), logistic)),
            [texts, np.array(texts), people.note],
        ),
        "own_records": (records, Y, make_pipeline(DictVectorizer(), logistic), [records]),
        "own_bags": (bags, Y, make_pipeline(DictVectorizer(), logistic), [bags]),
    }


CASES = make_cases()


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))  # MLflow puts a model's code on the path.


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """Return a case's model as it was fitted, and the folder in which it is saved."""
    folder, models = tmp_path_factory.mktemp("models"), {}

    def fit(name):
        if name not in models:
            X, y, classifier, _ = CASES[name]
            results = evaluate(X, y, {name: classifier}, protocol="holdout", final_model="all")
            save_models(results.models, folder)
            models.update(results.models)
        return models[name], folder / name

    return fit


@pytest.mark.parametrize("name", CASES)
def test_the_signature_lets_every_form_of_input_through(fitted, name):
    model, folder = fitted(name)
    loaded = mlflow.pyfunc.load_model(folder)
    for X in CASES[name][-1]:
        pd.testing.assert_frame_equal(loaded.predict(X), model.predict(X), check_exact=True)


@pytest.mark.parametrize("name", CASES)
def test_the_example_is_made_up_and_gives_what_the_signature_says(fitted, name):
    _, folder = fitted(name)
    loaded = mlflow.pyfunc.load_model(folder)
    predictions, signature = loaded.predict(loaded.input_example), loaded.metadata.signature
    assert len(predictions) == 1
    assert list(predictions) == signature.outputs.input_names()
    validate_schema(predictions, signature.outputs)
    shown = json.dumps(signature.to_dict())
    shown += "".join(file.read_text() for file in folder.glob("*example.json"))
    assert "inputs" in shown
    assert [word for word in ("secret", "1987", "699", "700") if word in shown] == []


def test_the_signature_names_the_columns_that_the_model_reads(fitted):
    names = {
        name: mlflow.pyfunc.load_model(fitted(name)[1]).metadata.get_input_schema().input_names()
        for name in ("table", "own_table", "own_records")
    }
    assert names["own_table"] == list(make_people())
    assert names["table"] == list(make_people().drop(columns="site"))
    assert names["own_records"] == ["town", "age"]


def test_a_missing_column_gets_the_models_own_error(fitted):
    with pytest.raises(HarnessError, match="lacks columns that the model was trained on: town"):
        mlflow.pyfunc.load_model(fitted("table")[1]).predict(make_people().drop(columns="town"))


def test_a_table_passes_even_where_mlflow_enforces_the_signature(fitted):
    model, folder = fitted("table")
    loaded = mlflow.pyfunc.load_model(folder)
    loaded.metadata.__class__ = Model
    for X in CASES["table"][-1][:3]:
        pd.testing.assert_frame_equal(loaded.predict(X), model.predict(X))
    # If this passes one day, MLflow no longer needs to be kept from enforcing it.
    with pytest.raises((HarnessError, MlflowException)):
        loaded.predict(make_people().to_numpy())


def test_a_model_that_wraps_ours_keeps_its_own_signature(fitted, tmp_path):
    (tmp_path / "wrapper.py").write_text(WRAPPER)
    mlflow.pyfunc.save_model(
        tmp_path / "outer",
        loader_module="wrapper",
        data_path=fitted("table")[1],
        code_paths=[tmp_path / "wrapper.py"],
        mlflow_model=Model(signature=infer_signature(pd.DataFrame({"needed": [1.0]}))),
        pip_requirements=[],
    )
    with pytest.raises(MlflowException, match="missing inputs"):
        mlflow.pyfunc.load_model(tmp_path / "outer").predict(make_people())


@contextmanager
def serving(model):
    """Run the application of `mlflow models serve` on loopback."""
    server = uvicorn.Server(uvicorn.Config(scoring_server.init(model), log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def test_a_served_model_takes_every_format_of_request(fitted, monkeypatch):
    if not hasattr(FastAPI, "route"):  # MLflow 3.4 calls this, which today's FastAPI lacks.
        monkeypatch.setattr(FastAPI, "route", FastAPI.api_route, raising=False)

    def post(name, body, content_type="application/json"):
        loaded = mlflow.pyfunc.load_model(fitted(name)[1])
        with serving(loaded) as url:
            headers = {"Content-Type": content_type}
            answer = requests.post(f"{url}/invocations", body.encode(), headers=headers)
        assert answer.status_code == 200, answer.text
        return pd.DataFrame(answer.json()["predictions"])

    people, numbers = make_people(1).astype(str), CASES["array"][0]
    bodies = [
        ("table", people, people.to_csv(index=False), "text/csv"),
        ("table", people, json.dumps({"dataframe_split": people.to_dict("split")})),
        ("table", people, json.dumps({"dataframe_records": people.to_dict("records")})),
        ("table", people, json.dumps({"inputs": people.to_dict("list")})),
        ("array", numbers, json.dumps({"instances": numbers.tolist()})),
        ("own_texts", people.note.tolist(), json.dumps({"inputs": people.note.tolist()})),
    ]
    for name, X, *request in bodies:
        pd.testing.assert_frame_equal(post(name, *request), fitted(name)[0].predict(X))
    for name in ("table", "array", "sparse", "own_table", "own_texts"):
        assert len(post(name, (fitted(name)[1] / "serving_input_example.json").read_text())) == 1


def test_a_model_is_listed_linked_to_its_run_and_loads_by_every_address(database, here):
    results = saved(with_model(), here / "1")
    with logging_in_process():
        (logged,) = log(None, results)
    with using(f"sqlite:///{database}") as client:
        (model,) = client.search_logged_models(["1"])
        child = children(client, logged.run_id)["logistic"]
        assert (model.name, model.status, model.source_run_id) == (
            "logistic",
            "READY",
            logged.run_id,
        )
        outputs = client.get_run(logged.run_id).outputs.model_outputs
        assert [output.model_id for output in outputs] == [model.model_id]
        assert model.params == child.data.params
        estimates = {metric.key: metric.value for metric in model.metrics}
        assert estimates["accuracy.low"] == child.data.metrics["accuracy.low"]
        info = mlflow.models.get_model_info(model.model_uri)
        assert (info.model_id, info.run_id) == (model.model_id, logged.run_id)
        assert info.signature.inputs
        assert info.saved_input_example_info
        by_run = f"runs:/{logged.run_id}"
        for address in (model.model_uri, f"{by_run}/models/logistic", f"{by_run}/logistic"):
            assert_predicts_alike(address, results)
        assert_predicts_alike("1/models/logistic", results)


def test_a_half_written_run_takes_its_model_with_it(database, here, monkeypatch):
    with logging_in_process(), using(f"sqlite:///{database}") as client:
        with monkeypatch.context() as patch:
            patch.setattr(Writer, "_fill", lambda *_: 1 / 0)
            (failed,) = log(None, saved(with_model(), here / "1"))
        assert "ZeroDivisionError" in failed.error
        assert len(list(here.glob("outputs/mlartifacts/models/*"))) == 1
        assert list(client.search_logged_models(["1"])) == []
        (logged,) = sync(folders=[here / "1"])
        assert [one.source_run_id for one in client.search_logged_models(["1"])] == [logged.run_id]
