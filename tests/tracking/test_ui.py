"""Real commands, then `harness ui`, then a browser."""

import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import psutil
import pytest
from mlflow import MlflowClient

import harness
from harness import HarnessError
from harness.processes import is_alive
from harness.tracking.payload import read_receipt
from harness.tracking.ui import serve_ui
from tests.command import HARNESS, run
from tests.tracking.browser import expect, new_page, open_browser, read_table
from tests.tracking.helpers import SMALL, children, closed_port

SWEEP = ["-m", *SMALL, "classifiers.tree.estimator.max_depth=1,3,-1"]
STAND_IN = """
import os, sys
from http.server import BaseHTTPRequestHandler, HTTPServer

if __name__ != "__main__":  # The command itself imports the real MLflow, to check the database.
    sys.path.remove(os.path.dirname(__file__))
    del sys.modules["mlflow"]
    import mlflow

class Empty(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"{}")

    do_POST = do_GET

if __name__ == "__main__":
    port = int(sys.argv[sys.argv.index("--port") + 1])
    os.wait() if os.fork() else HTTPServer(("127.0.0.1", port), Empty).serve_forever()
"""
pytestmark = pytest.mark.figures


@pytest.fixture(scope="module")
def swept(tmp_path_factory, new_database):
    home = tmp_path_factory.mktemp("ui") / "what? 50%20"
    database = new_database(home / "outputs/mlflow.db")
    run(home, *SWEEP, status=1, tracked=True)  # One depth cannot be fitted.
    (folder,) = (home / "outputs/demo").iterdir()
    readable = shutil.copyfile(database, home.parent / "copy.db")
    return SimpleNamespace(home=home, folder=folder, client=MlflowClient(f"sqlite:///{readable}"))


@contextmanager
def ui(home, port, env=None):
    with subprocess.Popen(
        [*HARNESS, "ui", "--port", str(port)],
        cwd=home,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        said, family = "", []
        try:
            while "is ready" not in said:
                said += (line := process.stdout.readline())
                assert line, said
            family = psutil.Process(process.pid).children(recursive=True)
            link = re.search(r"(?:Leaderboard|MLflow) +(http\S+)", said)[1]
            yield SimpleNamespace(process=process, said=said, family=family, link=link)
        finally:
            process.terminate()
            process.wait(60)
            for one in family:
                with suppress(psutil.NoSuchProcess):
                    one.kill()


@pytest.fixture(scope="module")
def served(swept):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with ui(swept.home, port) as running:
            running.busy = port
            yield running


def test_a_sweeps_run_links_its_jobs(swept):
    parent = swept.client.get_run(read_receipt(swept.folder).run_id)
    jobs = [receipt.run_id for n in "012" if (receipt := read_receipt(swept.folder / n))]
    assert len(jobs) == 2
    for job in jobs:
        assert f"/runs/{job}?" in parent.data.tags["mlflow.note.content"]
        assert swept.client.get_run(job).data.tags["harness.sweep"] == parent.info.run_id
    assert set(children(swept.client, parent.info.run_id)) == {
        *harness.load(swept.folder).leaderboards[0].order,
        "job 2 (max_depth=-1)",
    }
    assert parent.data.params["swept.classifiers.tree.estimator.max_depth"] == "1, 3, -1"
    assert "classifiers.tree.estimator.max_depth" not in parent.data.params
    assert "accuracy.bbc_cv" in parent.data.metrics


def test_a_sweep_repeated_in_other_processes_logs_no_twin(swept, joblib_launcher):
    again = run(swept.home, *SWEEP, *joblib_launcher, status=1, tracked=True)
    assert f"already logged as run {read_receipt(swept.folder).run_id}" in again.out


def test_the_ui_takes_another_port_on_loopback(served):
    assert f"Port {served.busy} is busy" in served.said
    listening = [one for process in served.family for one in process.net_connections()]
    ((host, port),) = {one.laddr for one in listening if one.status == "LISTEN"}
    assert served.link.startswith(f"http://{host}:{port}/#/")
    assert host == "127.0.0.1"


def test_an_unknown_experiment_is_named_with_the_nearest(served):
    with pytest.raises(HarnessError, match='Did you mean "demo"'):
        serve_ui(served.link, name="dmeo")


def test_the_command_names_the_switch_that_shows_the_runs(served):
    assert 'choose "Model training"' in served.said
    assert re.search(r"All studies +http\S+viewStateShareKey=studies", served.said)


def test_the_link_opens_a_sorted_leaderboard_and_leads_to_the_report(swept, served):
    """This is a first visit, on which MLflow's assistant takes a quarter of the window."""
    results = harness.load(swept.folder)
    order = list(results.leaderboards[0].order)
    with open_browser() as browser:
        page = new_page(browser, served.link, is_first_visit=True)
        table = read_table(page, "job failed")
        assert table["Run Name"] == [*order, "job 2 (max_depth=-1)"]
        assert (table["verdict"][0], table["verdict"][-1]) == ("leads", "not ranked: job failed")
        assert float(table["accuracy"][0]) == pytest.approx(results.estimates.value.max())

        page.get_by_role("link", name=order[1], exact=True).click()
        with page.expect_popup() as popup:
            page.get_by_role("link", name="Open the report").click()
        report = popup.value.frame_locator("iframe").locator("body")
        expect(report).to_contain_text(results.verdict[:25])


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_no_process_is_left_after_sigterm_or_ctrl_c(swept, served, tmp_path):
    """MLflow takes long to start, so the second command gets a stand-in that also has a worker."""
    (tmp_path / "mlflow.py").write_text(STAND_IN)
    path = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])
    with ui(swept.home, 0, os.environ | {"PYTHONPATH": path}) as second:
        for running, number in ((served, signal.SIGTERM), (second, signal.SIGINT)):
            running.process.send_signal(number)
            assert running.process.wait(60) == 0
            assert running.family
            assert not any(map(is_alive, running.family))
            assert "Traceback" not in running.process.stdout.read()


def test_without_a_store_there_is_nothing_to_serve(here):
    with pytest.raises(HarnessError, match="no MLflow store"):
        serve_ui()
    assert not list(here.iterdir())


def test_a_server_that_is_down_still_gets_its_link_without_credentials(capsys):
    with closed_port() as port:
        serve_ui(f"http://ann:s3cret@127.0.0.1:{port}")
    out, err = capsys.readouterr()
    assert out.split() == ["MLflow", f"http://127.0.0.1:{port}"]
    assert "refused" in err
