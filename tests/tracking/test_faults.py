"""Kills, crowds and bad disks, on SQLite."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from mlflow import MlflowClient

from harness.options import TrackingOptions
from harness.tracking import Tracker, owner, sync
from harness.tracking.payload import Tag
from tests.command import start, wait_until
from tests.tracking.helpers import (
    SMALL,
    crowd,
    gone,
    log,
    loggers,
    logging_in_process,
    saved,
    small_study,
    statuses,
)

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def halfway(tracker, database):
    tracker.submit(saved(crowd(name="crowd"), Path("outputs/crowd/1")))
    wait_until(lambda: len(statuses(database, "crowd")) > 2)


def test_a_killed_loggers_runs_are_cleared_even_by_a_rerun_and_live_ones_are_not(database, here):
    client = MlflowClient(f"sqlite:///{database}")
    with Tracker(TrackingOptions()) as tracker:
        tracker.submit(saved(small_study(), here / "1"))
        (first,) = tracker.finish()
        halfway(tracker, database)
        loggers()[0].kill()
        assert "its logger was ended" in tracker.finish()[0].error
    assert "RUNNING" in statuses(database, "crowd")
    experiment = client.get_run(first.run_id).info.experiment_id
    elsewhere = f"another-machine 1 {owner.make_tag().split(' ', 2)[2]}"
    others = [{Tag.OWNER: owner.make_tag()}, {Tag.OWNER: elsewhere}, {}]
    live = [client.create_run(experiment, tags=tags).info.run_id for tags in others]

    (rerun,) = log(None, saved(small_study(), here / "2"))

    assert (rerun.run_id, rerun.reused) == (first.run_id, True)
    assert statuses(database, "crowd") == []
    assert [client.get_run(run).info.status for run in live] == ["RUNNING"] * 3
    with logging_in_process():
        assert [one.error for one in sync()] == [None]
    assert statuses(database, "crowd") == ["FINISHED"] * 21


def test_leaving_by_an_exception_takes_back_a_half_written_run(database):
    def interrupted():
        with Tracker(TrackingOptions()) as tracker:
            halfway(tracker, database)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert not loggers()
    assert statuses(database, "crowd") == []


@posix
def test_the_logger_is_one_light_silent_process_that_ignores_ctrl_c(database, here, capfd):
    threads = threading.active_count()
    with Tracker(TrackingOptions()) as tracker:
        tracker.warm()
        tracker.warm()
        halfway(tracker, database)
        (logger,) = loggers()
        logger.send_signal(signal.SIGINT)
        assert threading.active_count() == threads
        assert logger.environ()["MLFLOW_DISABLE_TELEMETRY"] == "true"
        assert tracker.finish()[0].error is None
        if sys.platform == "linux":  # Importing any of these maps its compiled parts.
            folders = {part for file in logger.memory_maps() for part in Path(file.path).parts}
            assert folders & {"sqlalchemy", "pandas", "sklearn"} == {"sqlalchemy"}
    assert statuses(database, "crowd") == ["FINISHED"] * 21
    assert capfd.readouterr() == ("", "")


@posix
def test_the_logger_ends_with_a_killed_parent_whose_worker_holds_the_pipe(database):
    program = """
import os, sys
from harness.options import TrackingOptions
from harness.tracking import Tracker
tracker = Tracker(TrackingOptions())
tracker.warm()
os.fork()
sys.stdin.read()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) as parent:
        found = wait_until(lambda: [one for one in loggers(parent.pid) if one.num_threads() > 2])
        parent.kill()
        assert gone(found)


def test_a_kill_while_the_store_is_created_does_no_harm_in_an_odd_folder(tmp_path, monkeypatch):
    home = tmp_path / "what? 50%20 #1"
    home.mkdir()
    monkeypatch.chdir(home)
    draft = home / "outputs/.mlflow.db.draft"
    with Tracker(TrackingOptions()) as tracker:
        tracker.warm()
        wait_until(lambda: draft.exists() and draft.stat().st_size > 50_000)
        loggers()[0].kill()
    assert not (home / "outputs/mlflow.db").exists()

    (logged,) = log(None, saved(small_study(), Path("outputs/demo/1")))

    assert logged.error is None
    assert statuses(home / "outputs/mlflow.db", "demo") == ["FINISHED"] * 3
    assert (home / f"outputs/mlartifacts/{logged.run_id}/artifacts/report.html").is_file()
    assert (list(tmp_path.iterdir()), draft.exists()) == ([home], False)
    assert log(None, saved(small_study(), Path("outputs/demo/2")))[0].run_id == logged.run_id


def test_commands_at_once_in_an_empty_folder_all_succeed(here):
    for process in [start(here, *SMALL, f"seed={seed}", tracked=True) for seed in (0, 1, 1)]:
        process.finish()
    assert statuses(here / "outputs/mlflow.db", "demo") == ["FINISHED"] * 6
    assert [path.name for path in here.iterdir()] == ["outputs"]


@posix
def test_a_full_disk_gives_an_error_and_sync_makes_up_for_it(here, new_database):
    import resource

    results = saved(small_study(), Path("outputs/demo/1"))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Tracker(TrackingOptions()) as tracker:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, before[1]))
        try:
            tracker.warm()  # The logger inherits the limit.
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
        tracker.submit(results)
        assert "disk" in tracker.finish()[0].error
    assert not (here / "outputs/mlflow.db").exists()
    database = new_database(here / "outputs/mlflow.db")
    with logging_in_process():
        assert [one.error for one in sync()] == [None]
    assert statuses(database, "demo") == ["FINISHED"] * 3


def test_a_place_that_cannot_be_written_gives_an_error(here):
    # A file in a folder's place stops even root, whom permissions do not.
    first, second = (saved(small_study(), here / name) for name in "12")
    (here / "outputs").touch()
    (second.folder / ".mlflow").touch()
    store, folder = log(None, first, second)
    assert f"cannot write to {here / 'outputs/mlflow.db'}" in store.error
    assert f"cannot write to {second.folder}" in folder.error


def test_a_file_that_is_no_database_is_named_and_left_alone(here):
    (here / "notes.db").write_text("my notes " * 100)
    (logged,) = log("sqlite:///notes.db", saved(small_study(), here / "1"))
    assert "not a database" in logged.error
    assert (here / "notes.db").read_text() == "my notes " * 100
