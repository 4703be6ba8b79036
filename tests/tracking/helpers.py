"""Results to log, real commands and servers, and ways to look into a store."""

import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress

import numpy as np
import pandas as pd
import psutil
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

import harness
from harness.options import TrackingOptions
from harness.study.publishing import publish
from harness.tracking import Tracker, owner
from harness.tracking.address import resolve
from harness.tracking.serving import LocalServer
from tests.builders import evaluate, signal

HARNESS = [sys.executable, "-m", "harness"]
SMALL = ["dataset=iris", "classifiers=[tree,majority]", "protocol=kfold", "protocol.folds=3"]
SMALL += ["metrics=[accuracy]", "executor.workers=1"]


class FailsOnOneFold(LogisticRegression):
    def fit(self, X, y):
        if len(y) == 61:
            raise RuntimeError("out of luck")
        return super().fit(X, y)


def study(classifiers=None, **options):
    classifiers = classifiers or {"guess": DummyClassifier(), "logistic": LogisticRegression()}
    options = {"protocol": {"name": "kfold", "folds": 3}} | options
    return evaluate(*signal(91), classifiers, **options)


def crowd(**options):
    """Enough children that the logging can be caught halfway."""
    scores = np.random.default_rng(0).uniform(0.6, 0.9, (5, 35))
    frame = pd.DataFrame(scores).add_prefix("c")
    return harness.compare(folds=frame, compare={"baseline": "c0"}, **options)


def saved(results, folder):
    """Drawing a report takes longer than all that is tested here."""
    results = publish(results, folder, drawn=False)
    (folder / "report.html").write_text("<p>report</p>")
    return results


def log(uri, *results):
    with Tracker(TrackingOptions(uri=uri)) as tracker:
        for one in results:
            tracker.submit(one)
        return tracker.finish()


def command(folder, *arguments, **environment):
    return subprocess.run(
        [*HARNESS, *arguments],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return found


def gone(processes):
    return until(lambda: not any(map(owner.alive, processes)))


def loggers(parent=None):
    found = []
    for child in psutil.Process(parent).children():
        with suppress(psutil.Error):
            found += [child] * ("harness.tracking.logger" in " ".join(child.cmdline()))
    return found


def statuses(database, name):
    """The status of each run of an experiment that the UI shows or that is still open."""
    query = """
        SELECT status FROM runs JOIN experiments USING (experiment_id)
        WHERE experiments.name = ? AND (runs.lifecycle_stage = 'active' OR status = 'RUNNING')
    """
    if not database.exists():
        return []
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        return [status for (status,) in connection.execute(query, (name,))]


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
    """A real `mlflow server`, which can be frozen, killed and started again."""

    def __init__(self, database):
        self.database = database
        with closed_port() as self.port:
            self.url = f"http://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        before = set(psutil.Process().children(recursive=True))
        with tempfile.TemporaryFile() as output:
            self._server = LocalServer(resolve(f"sqlite:///{self.database}"), self.port, output)
            assert self._server.start()
        self.processes = set(psutil.Process().children(recursive=True)) - before

    def kill(self):
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._server.stop()

    @contextmanager
    def frozen(self):
        for process in self.processes:
            process.suspend()
        try:
            yield
        finally:
            for process in self.processes:
                process.resume()
