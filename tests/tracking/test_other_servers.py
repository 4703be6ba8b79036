"""Servers as teams run them: behind a login or a proxy, with workspaces, or of an older version."""

import json
import shutil
import sys
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec

import pytest
import requests
from mlflow import MlflowClient

from harness.options import TrackingOptions
from harness.tracking import Tracker, connection, lookup, sync
from harness.tracking.address import resolve
from harness.tracking.ui import serve_ui
from harness.tracking.watchdog import Watchdog
from tests.tracking.helpers import (
    Server,
    assert_predicts_alike,
    children,
    log,
    loggers,
    logging_in_process,
    saved,
    small_study,
    statuses,
    using,
    with_model,
)
from tests.tracking.services import PASSWORD, mlflow_server, require

AUTH_CONFIG = f"""
[mlflow]
default_permission = NO_PERMISSIONS
database_uri = sqlite:///users.db
admin_username = admin
admin_password = {PASSWORD}
authorization_function = mlflow.server.auth:authenticate_request_basic_auth
auth_cache_ttl_seconds = 600
"""
has_workspaces = pytest.mark.skipif(
    not hasattr(MlflowClient, "create_workspace"), reason="this MLflow has no workspaces"
)


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """A server's first answers are slow while other tests use the machine."""
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "120")


def rerun_without_logger(uri, results, folder):
    with Tracker(TrackingOptions(uri=uri)) as tracker:
        tracker.submit(saved(results, folder))
        assert not loggers()
        return tracker.finish()[0]


def test_a_user_logs_a_model_through_a_login_and_proxied_artifacts(new_database, here, monkeypatch):
    require(find_spec("flask_wtf"), "mlflow[auth]")
    database, results = new_database(here / "server/mlflow.db"), with_model()
    (here / "auth.ini").write_text(AUTH_CONFIG)
    settings = {"MLFLOW_AUTH_CONFIG_PATH": str(here / "auth.ini")}
    settings["MLFLOW_FLASK_SERVER_SECRET_KEY"] = "only for the tests"
    with mlflow_server(sys.executable, database, "--app-name", "basic-auth", **settings) as url:
        ann = {"username": "ann", "password": "her p@ss/word-1"}
        endpoint = f"{url}/api/2.0/mlflow/users/create"
        requests.post(endpoint, json=ann, auth=("admin", PASSWORD)).raise_for_status()
        (refused,) = log(url, saved(results, here / "1"))
        assert "401" in refused.error

        uri = url.replace("//", "//ann:her%20p%40ss%2Fword-1@")
        (logged,) = sync(uri, [here / "1"])

        assert logged.error is None
        assert rerun_without_logger(uri, results, here / "2").run_id == logged.run_id
        for name, value in ann.items():
            monkeypatch.setenv(f"MLFLOW_TRACKING_{name.upper()}", value)
        with using(url) as client:
            (model,) = client.search_logged_models(["1"])
            assert model.artifact_location.startswith("mlflow-artifacts:")
            assert_predicts_alike(model.model_uri, results)
            assert_predicts_alike(f"runs:/{logged.run_id}/models/logistic", results)
    assert len(list((here / "server/proxied").rglob("report.html"))) == 1


def test_an_older_server_gets_the_runs_and_the_model_in_its_own_way(older_mlflow, here):
    results = with_model()
    (here / "server").mkdir()
    database = here / "server/mlflow.db"
    with mlflow_server(older_mlflow.python, database, **older_mlflow.settings) as url:
        (logged,) = log(url, saved(results, here / "1"))

        assert logged.error is None
        assert statuses(database, "demo") == ["FINISHED"] * 3
        assert rerun_without_logger(url, results, here / "2").run_id == logged.run_id
        with using(url) as client:
            history = client.get_run(logged.run_id).data.tags["mlflow.log-model.history"]
            (model,) = json.loads(history)
            assert "python_function" in model["flavors"]
            assert_predicts_alike(f"runs:/{model['run_id']}/{model['artifact_path']}", results)


@has_workspaces
def test_each_workspace_of_a_server_has_its_own_runs(new_database, here, monkeypatch, capsys):
    database, results = new_database(here / "server/mlflow.db"), with_model()
    with closing(Server(database, MLFLOW_ENABLE_WORKSPACES="true")) as server:
        MlflowClient(server.url).create_workspace("team-a")
        with logging_in_process():
            (default,) = log(server.url, saved(small_study(), here / "1"))
        monkeypatch.setenv("MLFLOW_WORKSPACE", "team-a")

        plain, logged = log(
            server.url, saved(small_study(), here / "2"), saved(results, here / "3")
        )

        assert (plain.error, plain.reused, logged.error) == (None, False, None)
        assert "workspace=team-a" in logged.url
        assert rerun_without_logger(server.url, small_study(), here / "4").run_id == plain.run_id
        serve_ui(server.url)
        assert capsys.readouterr().out.split()[1] in (plain.url, logged.url)
        with using(server.url):
            assert_predicts_alike(f"runs:/{logged.run_id}/logistic", results)
    assert default.run_id not in (None, plain.run_id)


@has_workspaces
def test_a_database_with_workspaces_keeps_its_artifacts_beside_it(database, here, monkeypatch):
    monkeypatch.setenv("MLFLOW_ENABLE_WORKSPACES", "true")
    MlflowClient(f"sqlite:///{shutil.copyfile(database, here / 'team.db')}").create_workspace("ab")
    shutil.copyfile(here / "team.db", database)
    monkeypatch.setenv("MLFLOW_WORKSPACE", "ab")

    (logged,) = log(None, saved(small_study(), here / "1"))

    assert logged.error is None
    assert len(list((here / "outputs/mlartifacts/workspaces/ab").rglob("report.html"))) == 1


@contextmanager
def proxy(server, prefix="", is_busy=lambda path: False, status=503):
    """Serve MLflow under a path, and refuse the requests for which `is_busy` is true."""

    class Forwarding(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if not self.path.startswith(f"{prefix}/api/"):
                return self.send_error(404)
            if is_busy(self.path):
                return self.send_error(status)
            with closing(HTTPConnection("127.0.0.1", server.port)) as behind:
                behind.request(self.command, self.path.removeprefix(prefix), body, self.headers)
                answer = behind.getresponse()
                self.send_response(answer.status)
                self.end_headers()
                return self.wfile.write(answer.read())

        do_POST = do_PUT = do_PATCH = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarding) as front:
        thread = threading.Thread(target=front.serve_forever)
        thread.start()
        try:
            yield f"http://127.0.0.1:{front.server_port}{prefix}"
        finally:
            front.shutdown()
            thread.join()


def test_a_server_under_a_path_with_an_at_sign_gets_the_run_though_it_is_busy(server, here):
    refusals = {"runs/log-batch": 4, "report.html": 3}

    def is_busy(path):
        ending = next((key for key, left in refusals.items() if left and path.endswith(key)), None)
        if ending:
            refusals[ending] -= 1
        return bool(ending)

    with proxy(server, "/ann@127.0.0.1", is_busy) as url:
        (logged,) = log(url, saved(small_study(name="busy"), here / "1"))
    assert logged.error is None
    assert logged.url.startswith(f"{url}/#/")
    assert set(refusals.values()) == {0}
    assert statuses(server.database, "busy") == ["FINISHED"] * 3
    with using(server.url) as client:
        assert "report.html" in [file.path for file in client.list_artifacts(logged.run_id)]


@pytest.mark.parametrize("status", [429, 502, 503, 401, 500])
def test_growing_pauses_are_spent_once_and_only_on_a_busy_server(server, monkeypatch, status):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setattr(connection, "_make_client", MlflowClient)  # It would set the global store.
    watchdog, pauses = Watchdog(), []
    watchdog.pause = pauses.append
    with proxy(server, is_busy=lambda path: True, status=status) as url:
        client = connection.connect(resolve(url), watchdog)
        for _ in range(2):
            with pytest.raises(Exception, match=str(status)):
                client.search_experiments()
    assert pauses == ([] if status in (401, 500) else [0.5, 1, 2, 4, 8, 16])


def test_a_rerun_on_a_server_logs_again_what_has_been_deleted(server, here):
    client, results = MlflowClient(server.url), with_model(name="deleted")
    with logging_in_process():
        (first,) = log(server.url, saved(results, here / "1"))
        client.delete_run(children(client, first.run_id)["guess"].info.run_id)
        (second,) = log(server.url, saved(results, here / "2"))
        client.delete_logged_model(client.get_run(second.run_id).outputs.model_outputs[0].model_id)
        (third,) = log(server.url, saved(results, here / "3"))
    assert [one.reused for one in (first, second, third)] == [False] * 3
    assert rerun_without_logger(server.url, results, here / "4").run_id == third.run_id


def test_a_run_is_found_behind_more_than_a_thousand_newer_experiments(server, here, capsys):
    results = small_study(name="oldest")
    with logging_in_process():
        (first,) = log(server.url, saved(results, here / "1"))
    direct = MlflowClient(f"sqlite:///{server.database}")
    for number in range(1001):
        direct.create_experiment(f"e{number}", tags={"harness.name": f"e{number}"})
    assert len(lookup.RestClient(resolve(server.url), timeout=60).search_experiments()) > 1001

    with logging_in_process():
        (again,) = sync(server.url, [saved(results, here / "2").folder])
    serve_ui(server.url, name="oldest")

    assert (again.run_id, again.reused) == (first.run_id, True)
    assert first.url in capsys.readouterr().out
