"""A real PostgreSQL server on loopback."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import HarnessError
from harness.options import TrackingOptions
from harness.tracking import Tracker, logger, sync
from harness.tracking.address import resolve
from harness.tracking.database import prepare_database
from harness.tracking.ui import serve_ui
from harness.tracking.watchdog import Watchdog
from tests.command import wait_until
from tests.tracking.helpers import (
    assert_predicts_alike,
    closed_port,
    log,
    loggers,
    saved,
    small_study,
    using,
    with_model,
)
from tests.tracking.services import PASSWORD, Postgres

# Each change to a table waits for lock 1. MLflow makes its first tables without such a change.
STALL = """
CREATE FUNCTION stall() RETURNS event_trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_xact_lock(1); END';
CREATE EVENT TRIGGER stall ON ddl_command_start WHEN TAG IN ('ALTER TABLE')
    EXECUTE FUNCTION stall();
SELECT pg_advisory_lock(1);
"""
STALLED = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
LOCATIONS = "SELECT artifact_uri FROM runs"


@pytest.fixture(scope="module")
def postgres():
    server = Postgres()
    yield server
    server.close()


def test_an_empty_database_is_set_up_however_slowly_and_after_a_kill(postgres, here):
    uri = postgres.create("slow")
    first, second = (saved(small_study(name=name), Path("outputs", name)) for name in "ab")
    with ThreadPoolExecutor() as pool, postgres.session("slow") as blocker:
        blocker.execute(STALL)
        with Tracker(TrackingOptions(uri=uri)) as tracker:
            tracker.submit(first)
            ((backend,),) = wait_until(lambda: postgres.query("slow", STALLED))
            loggers()[0].kill()
            assert "its logger was ended" in tracker.finish()[0].error
        postgres.query("slow", f"SELECT pg_terminate_backend({backend})")
        wait_until(lambda: not postgres.query("slow", STALLED))
        assert len({table for table, *_ in postgres.list_columns("slow")}) == 5

        racing = [pool.submit(sync, uri, [first.folder]), pool.submit(log, uri, second)]
        wait_until(lambda: postgres.query("slow", STALLED))
        time.sleep(logger._SERVER_TIMEOUT_SECONDS + 1)
        blocker.execute("SELECT pg_advisory_unlock(1)")
        assert [future.result()[0].error for future in racing] == [None, None]
    assert postgres.query("slow", "SELECT status FROM runs") == [("FINISHED",)] * 6


def test_a_model_is_logged_and_follows_its_project(postgres, tmp_path, monkeypatch):
    uri, results = postgres.create("models"), with_model()
    (tmp_path / "before").mkdir()
    monkeypatch.chdir(tmp_path / "before")
    (first,) = log(uri, saved(results, Path("outputs/1")))
    monkeypatch.chdir((tmp_path / "before").rename(tmp_path / "after"))
    with monkeypatch.context() as patch:  # On another machine, this may be a colleague's copy.
        patch.setattr(socket, "gethostname", lambda: "another-machine")
        prepare_database(resolve(uri), Watchdog())
    assert all("/before/" in at for (at,) in postgres.query("models", LOCATIONS))

    rerun, other = log(uri, saved(results, Path("outputs/2")), saved(small_study(), Path("3")))

    assert (rerun.run_id, rerun.reused, other.error) == (first.run_id, True, None)
    assert not (tmp_path / "before").exists()
    with using(uri) as client:
        (model,) = client.search_logged_models(["1"])
        assert_predicts_alike(model.model_uri, results)
        assert_predicts_alike(f"runs:/{first.run_id}/models/logistic", results)
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert [file for file in files if PASSWORD.encode() in file.read_bytes()] == []


def test_an_older_database_is_refused_and_unchanged(postgres, older_mlflow, here):
    uri = postgres.create("older")
    older_mlflow.run(uri, "", here)
    before = postgres.list_columns("older"), postgres.query("older", "TABLE alembic_version")

    (logged,) = log(uri, saved(small_study(), here / "1"))
    with pytest.raises(HarnessError, match="mlflow db upgrade") as refusal:
        serve_ui(uri)

    assert "mlflow db upgrade postgresql" in logged.error
    assert PASSWORD not in f"{logged.error} {refusal.value}"
    after = postgres.list_columns("older"), postgres.query("older", "TABLE alembic_version")
    assert after == before


def test_a_wrong_password_and_a_closed_port_are_named(postgres, here):
    uri = postgres.create("closed")
    with pytest.raises(HarnessError, match="password authentication failed") as refusal:
        serve_ui(uri.replace(PASSWORD, "not-the-one"))
    assert "not-the-one" not in str(refusal.value)
    with closed_port() as port:
        down = uri.replace(f":{postgres.port}/", f":{port}/")
        (logged,) = log(down, saved(small_study(), here / "1"))
    assert "Connection refused" in logged.error
