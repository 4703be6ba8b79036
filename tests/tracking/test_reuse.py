"""Reruns and sync, on SQLite."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from mlflow import MlflowClient

from harness import HarnessError
from harness.options import TrackingOptions
from harness.tracking import Tracker, sync
from tests.command import run
from tests.tracking.helpers import (
    SMALL,
    children,
    closed_port,
    log,
    logging_in_process,
    saved,
    small_study,
    statuses,
    with_model,
)


@pytest.fixture(autouse=True)
def without_a_process():
    with logging_in_process():
        yield


def test_a_rerun_points_to_its_run_until_that_is_deleted(database, here):
    client = MlflowClient(f"sqlite:///{database}")
    (first,) = log(None, saved(small_study(), here / "1"))
    assert (first.reused, first.url, first.error) == (False, None, None)

    with Tracker(TrackingOptions()) as tracker:
        tracker.submit(saved(small_study(), here / "2"))
        assert not tracker._logger.started
        (rerun,) = tracker.finish()
        assert (rerun.run_id, rerun.reused) == (first.run_id, True)

        client.delete_run(first.run_id)
        tracker.submit(saved(small_study(), here / "2"))
        tracker.submit(saved(small_study(), here / "3"))
        tracker.submit(saved(small_study(level=0.9), here / "4"))
        again, twin, changed = tracker.finish()
        assert [one.reused for one in (again, twin, changed)] == [False, True, False]
        assert first.run_id != again.run_id == twin.run_id != changed.run_id

    client.delete_experiment(client.get_experiment_by_name("demo").experiment_id)
    (successor,) = log(None, saved(small_study(), here / "5"))
    assert not successor.reused
    assert statuses(database, "demo (2)") == ["FINISHED"] * 3
    assert log(None, saved(small_study(), here / "6"))[0].run_id == successor.run_id


def test_a_study_is_logged_again_if_a_classifiers_run_or_a_model_was_deleted(database, here):
    client, results = MlflowClient(f"sqlite:///{database}"), with_model()
    (first,) = log(None, saved(results, here / "1"))
    client.delete_run(children(client, first.run_id)["guess"].info.run_id)
    (second,) = log(None, saved(results, here / "2"))
    assert sorted(children(client, second.run_id)) == ["guess", "logistic"]
    client.delete_logged_model(client.get_run(second.run_id).outputs.model_outputs[0].model_id)
    third, fourth = log(None, saved(results, here / "3"), saved(results, here / "4"))
    assert [one.reused for one in (first, second, third, fourth)] == [False, False, False, True]
    assert fourth.run_id == third.run_id


def test_recent_studies_are_found_without_mlflow_until_another_program_writes(database, here):
    def rerun(name):
        with Tracker(TrackingOptions()) as tracker:
            tracker.submit(saved(small_study(name=name), here / name))
            return tracker._logger.started, tracker.finish()[0].reused

    assert [rerun(name) for name in "abab"] == [(True, False)] * 2 + [(False, True)] * 2
    MlflowClient(f"sqlite:///{database}").create_experiment("theirs")
    assert [rerun(name) for name in "aab"] == [(True, True), (False, True), (False, True)]
    (listed,) = database.parent.glob(".*.json")
    listed.write_text("[damaged")
    assert rerun("a") == (True, True)


def test_mlflows_variable_names_the_experiment_unless_name_does(database, here, monkeypatch):
    run(here, *SMALL, tracked=True)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "/Users/ann@corp/churn")
    first, rerun = (run(here, *SMALL, tracked=True) for _ in range(2))
    run(here, *SMALL, "name=mine", tracked=True)
    small_study(tracking=True)
    assert first.folder.parent == here / "outputs/demo"
    assert ["already logged" in ran.out for ran in (first, rerun)] == [False, True]
    assert len(statuses(database, "/Users/ann@corp/churn")) == 6
    assert len(statuses(database, "demo")) == len(statuses(database, "mine")) == 3


def test_sync_logs_only_what_was_meant_for_mlflow_and_is_missing(database):
    saved(small_study(name="untracked"), Path("outputs/a/1"))
    results = small_study()
    meant = results.config | {"tracking": {"enabled": True, "uri": None}}
    # As if killed between saving and submitting.
    killed = saved(replace(results, config=meant), Path("outputs/demo/1"))

    assert [(one.folder, one.error) for one in sync()] == [(killed.folder, None)]
    assert sync() == []
    assert (statuses(database, "demo"), statuses(database, "untracked")) == (["FINISHED"] * 3, [])

    shutil.rmtree(killed.folder / ".mlflow")
    named = sync(folders=[Path("outputs/demo"), Path("outputs/a/1")])
    assert [(one.reused, one.error) for one in named] == [(True, None), (False, None)]


def test_sync_keeps_to_the_store_that_a_run_was_meant_for_unless_told(database):
    with closed_port() as port:
        (down,) = log(f"http://127.0.0.1:{port}", saved(small_study(), Path("outputs/demo/1")))
        assert down.error.endswith(f"{port} did not get the run: Connection refused.")
        assert sync() == [down]
    assert [one.error for one in sync(f"sqlite:///{database}")] == [None]


def test_sync_names_a_folder_without_a_run_and_a_damaged_one(here):
    with pytest.raises(HarnessError, match="holds no finished run"):
        sync(folders=[here])
    (saved(small_study(), here / "1").folder / "estimates.csv").unlink()
    assert "damaged" in sync(folders=[here / "1"])[0].error
