"""SQLite files of other versions of MLflow, and of other programs."""

import shlex
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from mlflow import MlflowClient

from harness import HarnessError
from harness.tracking import database as databases
from harness.tracking import internals
from harness.tracking.address import resolve
from harness.tracking.watchdog import Watchdog
from tests.command import run
from tests.tracking.helpers import SMALL, log, saved, small_study, statuses, with_model
from tests.tracking.services import run_quietly

TEAMS_RUN = """
run = client.create_run(client.create_experiment("theirs"), run_name="kept")
client.log_metric(run.info.run_id, "score", 0.5)
"""
# These are the steps by which release 1.0 made its store and its first experiment.
RELEASES_RUN = """
import pathlib
place = pathlib.Path("mlartifacts").absolute().as_uri()
experiment = released.create_experiment("demo", place, {"harness.name": "demo"})
run = released.create_run(experiment, tags={"mlflow.user": "ann", "harness.owner": "laptop 1 1 1"})
released.set_terminated(run.info.run_id)
"""


@pytest.fixture(scope="module")
def older_file(older_mlflow, tmp_path_factory):
    """A team's database, with one of release 1.0 beside it. Both are in a folder named outputs."""
    folder = tmp_path_factory.mktemp("team") / "outputs"
    folder.mkdir()
    second = """
import shutil
shutil.copyfile("mlflow.db", "released.db")
released = mlflow.MlflowClient("sqlite:///released.db")
"""
    older_mlflow.run("sqlite:///mlflow.db", second + TEAMS_RUN + RELEASES_RUN, folder)
    return folder / "mlflow.db"


@pytest.fixture
def released_file(older_file, here):
    """The working folder's store, as release 1.0 made it under an older MLflow."""
    return copy_to(older_file.with_name("released.db"), here / "outputs/mlflow.db")


def copy_to(source, target):
    target.parent.mkdir(exist_ok=True)
    return shutil.copyfile(source, target)


def edit(file, script):
    with closing(sqlite3.connect(file)) as opened:
        opened.executescript(script)


def prepare(file):
    databases.prepare_database(resolve(f"sqlite:///{file}"), Watchdog())


def test_no_command_changes_an_older_database_until_its_owner_does(older_mlflow, older_file, here):
    file = copy_to(older_file, here / "outputs/mlflow.db")
    uri = f"sqlite:///{file}"
    study = run(here, *SMALL, "final_model=best", status=1, tracked=True)
    refusals = [study, run(here, "sync", status=1, tracked=True)]
    refusals.append(run(here, "ui", status=2, tracked=True))

    assert "tree leads" in study.out
    for refusal in refusals:
        assert "older MLflow" in refusal.err
        assert f"mlflow db upgrade {uri}" in refusal.err
    assert file.read_bytes() == older_file.read_bytes()
    names = "print([run.info.run_name for run in client.search_runs(['1'])])"
    assert older_mlflow.run(uri, names, here) == "['kept']\n"

    advice = refusals[-1].err.rpartition("run: ")[2]
    run_quietly(sys.executable, "-m", *shlex.split(advice))
    run(here, "sync", tracked=True)
    assert statuses(file, "demo") == ["FINISHED"] * 3


def test_saving_a_model_does_not_open_the_environments_store(older_file, here, monkeypatch):
    file = copy_to(older_file, here / "team.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{file}")
    saved(with_model(), here / "1")
    assert (here / "1/models/logistic/MLmodel").is_file()
    assert file.read_bytes() == older_file.read_bytes()


def test_a_teams_database_does_not_become_ours_by_holding_our_runs(older_file, here):
    file = copy_to(older_file, here / "outputs/mlflow.db")
    edit(
        file,
        f"""INSERT INTO experiments (experiment_id, name, artifact_location, lifecycle_stage)
        VALUES (2, 'demo', '{(here / "outputs/mlartifacts").as_uri()}', 'active');
        INSERT INTO experiment_tags VALUES ('harness.name', 'demo', 2);""",
    )
    before = file.read_bytes()
    with pytest.raises(HarnessError, match="mlflow db upgrade"):
        prepare(file)
    assert file.read_bytes() == before


@pytest.mark.parametrize("is_ours", [False, True])
def test_a_newer_database_is_left_alone_though_it_lacks_one_of_our_tables(database, is_ours):
    edit(database, "UPDATE alembic_version SET version_num = 'f0f0f0f0f0f0'; DROP TABLE params")
    edit(database, "CREATE TABLE params (id); DROP TABLE input_tags")
    if is_ours:
        databases._mark_as_ours(database)
    before = database.read_bytes()
    with pytest.raises(HarnessError, match="newer MLflow"):
        prepare(database)
    assert database.read_bytes() == before


def test_another_programs_database_gets_no_tables(here):
    edit(here / "shop.db", "CREATE TABLE orders (id); CREATE TABLE tags (id)")
    before = (here / "shop.db").read_bytes()
    with pytest.raises(HarnessError, match="another program's tables"):
        prepare(here / "shop.db")
    assert (here / "shop.db").read_bytes() == before


def test_the_releases_own_store_opens_after_mlflow_is_upgraded(released_file):
    file = released_file

    (logged,) = log(None, saved(small_study(), Path("outputs/demo/1")))

    assert logged.error is None
    assert statuses(file, "demo") == ["FINISHED"] * 4
    assert MlflowClient(f"sqlite:///{file}").get_run(logged.run_id).info.experiment_id == "1"
    (backup,) = file.parent.glob("mlflow.db.*.bak")
    assert statuses(backup, "demo") == ["FINISHED"]
    assert not list(file.parent.glob(".upgrading*"))


@pytest.mark.parametrize(
    "tags",
    [{"mlflow.user": "ann"}, {"mlflow.user": "bob", "harness.owner": "desk 1 1 1"}],
    ids=["another program", "another user"],
)
def test_our_store_is_not_upgraded_once_others_log_to_it(released_file, tags):
    rows = ", ".join(f"('{key}', '{value}', 'theirs')" for key, value in tags.items())
    edit(
        released_file,
        f"""INSERT INTO runs (run_uuid, experiment_id) VALUES ('theirs', 1);
        INSERT INTO tags VALUES {rows};""",
    )
    before = released_file.read_bytes()
    with pytest.raises(HarnessError, match="mlflow db upgrade"):
        prepare(released_file)
    assert released_file.read_bytes() == before


def test_a_store_outside_the_project_is_not_upgraded_though_we_created_it(released_file, here):
    file = copy_to(released_file, here / "team/mlflow.db")
    databases._mark_as_ours(file)
    before = file.read_bytes()
    with pytest.raises(HarnessError, match="mlflow db upgrade"):
        prepare(file)
    assert file.read_bytes() == before


def test_a_failed_upgrade_changes_nothing(released_file):
    # A later migration creates this table, and fails on finding it.
    edit(released_file, "CREATE TABLE assessments (id)")
    before = released_file.read_bytes()
    with pytest.raises(HarnessError, match="could not upgrade the database, which is unchanged"):
        prepare(released_file)
    assert released_file.read_bytes() == before


def test_the_guard_holds_if_mlflows_migrations_cannot_be_found(older_file, database, monkeypatch):
    own = databases._find_own_revision()
    assert own == internals.list_revisions()[:1]
    monkeypatch.setattr(internals, "list_revisions", list)
    monkeypatch.setattr(databases, "_find_own_revision", lambda: own)
    prepare(database)
    copy_to(older_file, database)
    with pytest.raises(HarnessError, match="mlflow db upgrade"):
        prepare(database)
    assert database.read_bytes() == older_file.read_bytes()
