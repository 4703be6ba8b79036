"""The real command, in a process of its own."""

import json
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

HARNESS = [str(Path(sys.executable).with_name("harness"))]
UNTRACKED = "tracking.enabled=false"
MOODY = "classifiers.custom.estimator._target_=learners.Moody"


@dataclass
class Ran:
    status: int
    out: str
    err: str
    cwd: Path

    @property
    def folder(self):
        (line,) = (line for line in self.out.splitlines() if line.startswith("Report"))
        return (self.cwd / line.split(maxsplit=1)[1]).parent

    @property
    def index(self):
        return json.loads((self.folder / "results.json").read_text())

    def table(self, name):
        return pd.read_csv(self.folder / f"{name}.csv")


def start(cwd, *arguments, tracked=False, **popen):
    """MLflow is off unless `tracked`, since it takes most of a small run's time."""
    words = [*map(str, arguments), *[UNTRACKED] * (not tracked)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*HARNESS, *words], cwd=cwd, **pipes | popen)


def finish(process, cwd, status=0):
    out, err = process.communicate(timeout=600)
    assert "Traceback" not in err, err
    assert process.returncode == status, err
    return Ran(process.returncode, out, err, cwd)


def run(cwd, *arguments, status=0, **popen):
    return finish(start(cwd, *arguments, **popen), cwd, status)


def with_learners(folder):
    shutil.copy(Path(__file__).with_name("learners.py"), folder)
    return folder


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
