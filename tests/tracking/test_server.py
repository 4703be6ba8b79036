"""MLflow's real server on loopback: up, down, hanging and dying."""

import threading
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from harness.options import TrackingOptions
from harness.tracking import Tracker, logger, sync
from harness.tracking.ui import serve_ui
from tests.command import run, wait_until
from tests.tracking.helpers import (
    SMALL,
    crowd,
    log,
    loggers,
    logging_in_process,
    saved,
    small_study,
    statuses,
    using,
)


def test_a_run_gets_its_link_and_a_rerun_starts_no_logger(server, here, capsys):
    (first,) = log(server.url, saved(small_study(name="up"), here / "1"))
    assert first.url.startswith(f"{server.url}/#/experiments/")
    with using(server.url) as client:
        assert "report.html" in [file.path for file in client.list_artifacts(first.run_id)]
    with Tracker(TrackingOptions(uri=server.url)) as tracker:
        tracker.submit(saved(small_study(name="up"), here / "2"))
        assert not loggers()
        (rerun,) = tracker.finish()
    assert (rerun.url, rerun.reused) == (first.url, True)
    serve_ui(server.url, name="up")
    assert first.url in capsys.readouterr().out


def test_a_server_that_hangs_midway_is_given_up(server, here, monkeypatch):
    assert logger._SERVER_TIMEOUT_SECONDS == 8
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "3")
    with Tracker(TrackingOptions(uri=server.url)) as tracker:
        tracker.submit(saved(crowd(name="hung"), Path("outputs/hung/1")))
        wait_until(lambda: len(statuses(server.database, "hung")) > 2)
        with server.frozen():
            (logged,) = tracker.finish()
    assert logged.error.endswith("it gave no answer for 3 seconds.")
    with logging_in_process():
        assert [one.error for one in sync()] == [None]
    assert statuses(server.database, "hung") == ["FINISHED"] * 21


def test_what_a_dead_server_missed_is_logged_once_by_racing_syncs(server, here, monkeypatch):
    with Tracker(TrackingOptions(uri=server.url)) as tracker:
        tracker.submit(saved(crowd(name="died"), Path("outputs/died/1")))
        wait_until(lambda: len(statuses(server.database, "died")) > 2)
        server.kill()
        assert server.url in tracker.finish()[0].error
    try:
        uri = server.url.replace("//", "//ann:s3cret@")
        down = run(here, *SMALL, "name=down", f"tracking.uri={uri}", status=1, tracked=True)
    finally:
        server.start()
    assert "tree leads" in down.out
    assert "harness sync" in down.err
    assert "RUNNING" in statuses(server.database, "died")

    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with ThreadPoolExecutor() as pool:
        one, other = pool.map(sync, [None, None])

    assert [logged.error for logged in one + other] == [None] * 4
    assert [logged.run_id for logged in one] == [logged.run_id for logged in other]
    assert statuses(server.database, "died") == ["FINISHED"] * 21
    assert statuses(server.database, "down") == ["FINISHED"] * 3
    assert "Nothing is waiting" in run(here, "sync").out
    assert "s3cret" not in f"{down.out} {down.err} {one}"
    files = [*here.rglob("*"), *server.database.parent.rglob("*")]
    assert [file for file in files if file.is_file() and b"s3cret" in file.read_bytes()] == []


def test_credentials_reach_the_server_and_its_echo_of_them_is_not_shown(here):
    heard = set()

    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.add(self.headers["Authorization"])
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_error(401, "p@ss/word is wrong")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Refusing) as refusing:
        thread = threading.Thread(target=refusing.serve_forever)
        thread.start()
        uri = f"http://ann:p%40ss%2Fword@127.0.0.1:{refusing.server_port}"
        try:
            (logged,) = log(uri, saved(small_study(), here / "1"))
        finally:
            refusing.shutdown()
            thread.join()
    assert heard == {f"Basic {b64encode(b'ann:p@ss/word').decode()}"}
    assert "401" in logged.error
    assert "p@ss" not in logged.error
