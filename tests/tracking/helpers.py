"""Results to log, real servers, and ways to look into an MLflow store."""

import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import psutil
import pytest
from mlflow import MlflowClient
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

import harness
from harness.options import TrackingOptions
from harness.processes import is_alive
from harness.tracking import Tracker, connection, logger, pending, tracker
from harness.workflows.run_folder import save_run
from tests.builders import evaluate, signal
from tests.command import INLINE, wait_until

SMALL = ["dataset=iris", "classifiers=[tree,majority]", "protocol=kfold", "protocol.folds=3"]
SMALL += ["metrics=[accuracy]", INLINE]
GLOBAL_STORE = "mlflow.tracking._tracking_service.utils._tracking_uri"


class FailsOnOneFold(LogisticRegression):
    def fit(self, X, y):
        if len(y) == 61:
            raise RuntimeError("out of luck")
        return super().fit(X, y)


def study(classifiers=None, **options):
    classifiers = classifiers or {"guess": DummyClassifier(), "logistic": LogisticRegression()}
    options = {"protocol": {"name": "kfold", "folds": 3}} | options
    return evaluate(*signal(91), classifiers, **options)


def small_study(**options):
    """One metric is quicker to log, and enough where what is logged is not the point."""
    return study(metrics=["accuracy"], **options)


def with_model(**options):
    """A study with one final model, named logistic."""
    return small_study(final_model="best", **options)


def crowd(**options):
    """Enough children that the logging can be caught halfway."""
    scores = np.random.default_rng(0).uniform(0.6, 0.9, (5, 20))
    frame = pd.DataFrame(scores).add_prefix("c")
    return harness.compare(folds=frame, compare={"baseline": "c0"}, **options)


def saved(results, folder):
    """Drawing a report takes longer than all that is tested here."""
    results = save_run(results, folder, with_report=False)
    (folder / "report.html").write_text("<p>report</p>")
    return results


def log(uri, *results):
    with Tracker(TrackingOptions(uri=uri)) as tracking:
        for one in results:
            tracking.submit(one)
        return tracking.finish()


class InProcessLogger:
    """Does the work of the logger's process in this one, which has already imported MLflow."""

    def __init__(self, address):
        self._thread, self._outcomes = logger._LoggingThread(address, timeout=60), []
        self.started = False

    def start(self):
        self.started = True

    def send(self, folder):
        self._outcomes.append(replace(self._thread._log(folder.absolute()), folder=folder))

    def collect(self):
        outcomes, self._outcomes = self._outcomes, []
        return outcomes

    def close(self):
        self.started = False


@contextmanager
def logging_in_process():
    """Save the seconds that a logger takes to start, where its process is not the point.

    The MLflow store is real, but must exist already.
    """
    with pytest.MonkeyPatch.context() as patch:
        for name, value in logger._SETTINGS.items():
            patch.setenv(name, value)

        def connect(address, _):
            uri = f"sqlite:///{address.file}" if address.file else address.public
            patch.setattr(GLOBAL_STORE, uri)
            return MlflowClient(uri)

        patch.setattr(connection, "connect", connect)
        for module in (tracker, pending):
            patch.setattr(module, "Logger", InProcessLogger)
        yield


@contextmanager
def using(uri):
    """Make a store the one in which `runs:/` and `models:/` addresses are looked up."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", uri)
        patch.setattr(sys, "path", list(sys.path))  # MLflow puts a model's code on the path.
        yield MlflowClient(uri)


def assert_predicts_alike(address, results):
    X = signal(5)[0]
    found = mlflow.pyfunc.load_model(address).predict(X)
    pd.testing.assert_frame_equal(found, results.models["logistic"].predict(X))


def gone(processes):
    return wait_until(lambda: not any(map(is_alive, processes)))


def loggers(parent=None):
    found = []
    for child in psutil.Process(parent).children():
        with suppress(psutil.Error):
            if "harness.tracking.logger" in " ".join(child.cmdline()):
                found.append(child)
    return found


def statuses(database, name):
    """The status of each run of an experiment that the UI shows or that is still open."""
    query = """
        SELECT status FROM runs JOIN experiments USING (experiment_id)
        WHERE experiments.name = ? AND (runs.lifecycle_stage = 'active' OR status = 'RUNNING')
    """
    if not database.exists():
        return []
    with closing(sqlite3.connect(database, timeout=60)) as opened:
        return [status for (status,) in opened.execute(query, (name,))]


def children(client, run_id):
    experiment = client.get_run(run_id).info.experiment_id
    runs = client.search_runs([experiment], f"tags.mlflow.parentRunId = '{run_id}'")
    return {run.info.run_name: run for run in runs}


@contextmanager
def closed_port():
    """A port of ours that refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


class Server:
    """MLflow's real server, which can be frozen, killed and started again."""

    def __init__(self, database, **settings):
        self.database = database
        with closed_port() as self.port:
            self.url = f"http://127.0.0.1:{self.port}"
        script = Path(__file__).with_name("mlflow_server.py")
        self._starter = subprocess.Popen(
            [sys.executable, "-P", script, database, str(self.port)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=database.parent,
            env=os.environ | settings,
            text=True,
        )
        self.start()

    def start(self):
        print(file=self._starter.stdin, flush=True)
        self._process = psutil.Process(int(self._starter.stdout.readline()))
        wait_until(lambda: any(one.status == "LISTEN" for one in self._process.net_connections()))
        MlflowClient(self.url).search_experiments()  # The first request opens the database.

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            self._process.kill()
        assert gone([self._process])

    def close(self):
        self.kill()
        with self._starter:
            self._starter.kill()

    @contextmanager
    def frozen(self):
        self._process.suspend()
        try:
            yield
        finally:
            self._process.resume()
