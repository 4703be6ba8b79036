"""A validation in MLflow: its figures, its name, the values of its rows and the registry."""

import mlflow.pyfunc
import pandas as pd
import pytest
from pytest import approx
from sklearn.datasets import load_iris

import harness
from harness import HarnessError
from harness.tracking import explain_unregistered, sync
from tests.builders import signal, value
from tests.command import run
from tests.tracking.helpers import (
    SMALL,
    assert_predicts_alike,
    children,
    log,
    logging_in_process,
    saved,
    study,
    using,
    with_model,
)

REGISTER = {"enabled": True, "register": "churn"}


@pytest.fixture
def uri(database):
    with logging_in_process():
        yield f"sqlite:///{database}"


def registered(folder, **options):
    """Return results that ask for their model to be registered, and have not been logged."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("harness.api._save_and_log", lambda results, *_: results)
        return saved(with_model(tracking=REGISTER, **options), folder)


def list_versions(client):
    return sorted(int(one.version) for one in client.search_model_versions("name = 'churn'"))


def test_the_registered_model_is_the_tested_one(uri, here):
    results = registered(here / "run", final_test={"size": 0.3})
    (logged,) = log(uri, results)
    assert logged.registered == "logistic is registered as churn, version 1 (models:/churn/1)"
    with using(uri) as client:
        assert_predicts_alike("models:/churn/1", results)
        version = client.get_model_version("churn", "1")
    assert version.run_id == logged.run_id
    assert (
        version.tags["fitted_on"] == "the 63 rows of the study, and tested once on the 28 set aside"
    )


def test_a_server_registers_it_too(server, here):
    with logging_in_process():
        log(server.url, results := registered(here / "run"))
    with using(server.url):
        assert_predicts_alike("models:/churn/1", results)


def test_a_rerun_makes_no_new_version_and_another_result_does(uri, here):
    first, again, other = (
        log(uri, registered(here / f"run{index}", seed=seed))[0].registered
        for index, seed in enumerate([0, 0, 1])
    )
    assert "was already registered as churn, version 1" in again != first
    assert "is registered as churn, version 2" in other
    with using(uri) as client:
        assert list_versions(client) == [1, 2]


def test_a_run_that_was_logged_before_can_be_registered_later(uri, here):
    (before,) = log(uri, saved(with_model(), here / "before"))
    (after,) = log(uri, registered(here / "after"))
    assert after.run_id == before.run_id
    assert "version 1" in after.registered


def test_sync_registers_a_run_that_was_not_logged(uri, here):
    results = registered(here / "run")
    (logged,) = sync(uri, [results.folder])
    assert "is registered as churn, version 1" in logged.registered


@pytest.mark.parametrize(
    ("compare", "reason"),
    [
        ({"at_least": {"accuracy": 0.99}}, "the gate failed"),
        (
            {"gate": "guess", "at_least": {"accuracy": 0.1}},
            "the gate checked guess, and the winner is logistic",
        ),
    ],
)
def test_a_model_that_did_not_pass_the_gate_is_not_registered(uri, here, compare, reason):
    results = registered(here / "run", compare=compare)
    (logged,) = log(uri, results)
    assert (logged.error, logged.registered, explain_unregistered(results)) == (None, None, reason)
    with using(uri) as client:
        assert list_versions(client) == []


def test_the_command_prints_the_version_and_names_the_run(uri, here):
    keys = ["final_model=best", "tracking.register=churn", "tracking.run_name=may-check"]
    ran = run(here, *SMALL, *keys, tracked=True)
    assert "Registry tree is registered as churn, version 1 (models:/churn/1)" in ran.out
    with using(uri) as client:
        run_id = client.get_model_version("churn", "1").run_id
        assert client.get_run(run_id).info.run_name == "may-check"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tracking": REGISTER}, "needs a final model"),
        ({"tracking": REGISTER | {"register": "a/b"}, "final_model": "best"}, "without / :"),
        ({"tracking": {"run_name": " "}}, "tracking.run_name"),
    ],
)
def test_what_could_not_be_registered_is_refused_first(here, options, words):
    with pytest.raises(HarnessError, match=words):
        study(**options)
    assert not list(here.iterdir())


def test_the_figures_of_a_validation_are_those_of_its_tables(uri, here):
    results = study(
        metrics=["recall_at_fpr_0.1", "calibration_slope"],
        rank_by="recall_at_fpr_0.1",
        slices={"1": [0.5]},
        learning_curve=[0.5],
        final_test={"size": 0.4},
        compare={"at_least": {"recall_at_fpr_0.1": 0.01}},
    )
    (logged,) = log(uri, saved(results, here / "run"))
    own = "classifier == 'logistic' and metric == 'recall_at_fpr_0.1'"
    with using(uri) as client:
        parent, child = client.get_run(logged.run_id), children(client, logged.run_id)["logistic"]
        curve = client.get_metric_history(child.info.run_id, "learning_curve/recall_at_fpr_0.1")
    found = child.data.metrics
    assert found["final_test/recall_at_fpr_0.1.low"] == results.final_test.query(own).low.item()
    assert (
        found["slices/1/under 0.5/recall_at_fpr_0.1.gap"] == results.slices.query(own).gap.iloc[0]
    )
    slope = value(results, "logistic", "calibration_slope").value
    assert found["calibration_slope.distance"] == approx(abs(slope - 1))
    assert [[point.step, point.value] for point in curve] == (
        results.learning_curve.query(own)[["train_rows", "value"]].to_numpy().tolist()
    )
    for place, condition in zip(("", "final_test/"), results.gate.conditions, strict=True):
        key = f"{place}gate/at_least/recall_at_fpr_0.1.bound"
        assert parent.data.metrics[key] == condition.bound


@pytest.mark.parametrize("show_values", [False, True])
def test_the_values_of_rows_reach_the_store_only_on_request(uri, here, show_values):
    X, y = signal(90)
    frame = pd.DataFrame(X).add_prefix("x").assign(name=[f"secret person {i}" for i in range(90)])
    options = {"errors": {"show_values": show_values}, "final_test": {"size": 0.3}}
    options |= {"dataset": {"drop": ["name"]}, "protocol": "holdout", "executor": "inline"}
    harness.evaluate(frame, y, ["tree"], out=here / "run", tracking=uri, **options)
    assert "secret person" in (here / "run/errors.csv").read_text()
    stored = [path for path in (here / "outputs").rglob("*") if path.is_file()]
    telling = sorted(path.name for path in stored if b"secret person" in path.read_bytes())
    assert telling == (["errors.csv", "errors.csv", "report.html"] if show_values else [])


def test_a_sweep_registers_its_winner_once(uri, here):
    keys = [
        "classifiers.tree.estimator.max_depth=1,3",
        "final_model=best",
        "tracking.register=churn",
    ]
    ran = run(here, "-m", *SMALL, *keys, "final_test.size=0.3", tracked=True)
    assert "Registry tree (max_depth=3) is registered as churn, version 1" in ran.out
    X = load_iris(as_frame=True).data
    with using(uri) as client:
        assert list_versions(client) == [1]
        found = mlflow.pyfunc.load_model("models:/churn/1").predict(X)
    assert found.prediction.tolist() == harness.predict(ran.folder, X).prediction.tolist()
