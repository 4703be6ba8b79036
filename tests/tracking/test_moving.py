"""A project's folder is moved or copied, with its SQLite store."""

import shutil
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import pytest
from mlflow import MlflowClient

from harness.tracking import sync
from harness.tracking.address import resolve
from harness.tracking.database import prepare_database
from harness.tracking.watchdog import Watchdog
from tests.tracking.helpers import (
    assert_predicts_alike,
    log,
    logging_in_process,
    saved,
    small_study,
    using,
    with_model,
)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder whose store harness created, with a study and a registered model."""
    home, results = tmp_path_factory.mktemp("project"), with_model()
    with chdir(home):
        (logged,) = log(None, saved(results, Path("outputs/demo/1")))
    with using(f"sqlite:///{home}/outputs/mlflow.db") as client:
        (model,) = client.search_logged_models(["1"])
        client.create_registered_model("chosen")
        client.create_model_version("chosen", model.model_uri, model_id=model.model_id)
    return SimpleNamespace(home=home, results=results, run_id=logged.run_id, model=model.model_uri)


def open_in(folder):
    prepare_database(resolve(f"sqlite:///{folder}/outputs/mlflow.db"), Watchdog())
    return MlflowClient(f"sqlite:///{folder}/outputs/mlflow.db")


def test_after_a_move_new_files_go_to_the_new_folder_and_old_ones_open(project, here, monkeypatch):
    monkeypatch.chdir(moved := project.home.rename(here / "new name"))
    try:
        (logged,) = log(None, saved(small_study(), Path("outputs/demo/2")))
        with logging_in_process():
            (old,) = sync(folders=[Path("outputs/demo/1")])

        assert (old.error, old.run_id, old.reused) == (None, project.run_id, True)
        assert not project.home.exists()
        assert (moved / f"outputs/mlartifacts/{logged.run_id}/artifacts/report.html").is_file()
        with using(f"sqlite:///{moved}/outputs/mlflow.db"):
            for address in (f"runs:/{old.run_id}/models/logistic", "models:/chosen/1"):
                assert_predicts_alike(address, project.results)
            assert_predicts_alike(project.model, project.results)
    finally:
        open_in(moved.rename(project.home))


def test_a_copy_of_the_project_keeps_to_its_own_folder(project, tmp_path):
    client = open_in(shutil.copytree(project.home, tmp_path / "copy"))
    own = (tmp_path / "copy/outputs/mlartifacts").as_uri()
    assert client.get_experiment("1").artifact_location == own
    assert client.get_run(project.run_id).info.artifact_uri.startswith(own)


def test_a_copy_of_the_database_alone_still_reaches_the_old_files(project, tmp_path):
    (tmp_path / "outputs").mkdir()
    shutil.copy(project.home / "outputs/mlflow.db", tmp_path / "outputs")
    client = open_in(tmp_path)
    assert client.get_experiment("1").artifact_location.startswith(tmp_path.as_uri())
    assert "report.html" in [file.path for file in client.list_artifacts(project.run_id)]


def test_a_teams_database_keeps_locations_that_are_not_known_to_have_moved(database, here):
    client = MlflowClient(f"sqlite:///{database}")
    place = (here / "unmounted/mlartifacts").as_uri()
    client.create_run(client.create_experiment("demo", place, {"harness.name": "demo"}))
    before = database.read_bytes()
    open_in(here)
    assert database.read_bytes() == before


def test_a_folder_that_cannot_be_looked_into_has_not_moved(database, here):
    (here / "theirs").symlink_to("theirs")  # A loop stops root too, which permissions do not.
    client = MlflowClient(f"sqlite:///{database}")
    place = (here / "theirs/mlartifacts").as_uri()
    run = client.create_run(client.create_experiment("demo", place, {"harness.name": "demo"}))
    (here / "outputs/mlartifacts" / run.info.run_id / "artifacts").mkdir(parents=True)
    before = database.read_bytes()
    open_in(here)
    assert database.read_bytes() == before


def test_a_new_store_is_known_for_ours_under_any_name(project, tmp_path):
    shutil.copytree(project.home / "outputs/mlartifacts", tmp_path / "mlartifacts")
    uri = f"sqlite:///{shutil.copy(project.home / 'outputs/mlflow.db', tmp_path / 'runs.db')}"
    prepare_database(resolve(uri), Watchdog())
    assert MlflowClient(uri).get_run(project.run_id).info.artifact_uri.startswith(tmp_path.as_uri())
