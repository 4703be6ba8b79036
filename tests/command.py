"""The command: in this process, or in one of its own where signals or limits are the point."""

import io
import json
import shutil
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harness.cli import main

HARNESS = [str(Path(sys.executable).with_name("harness"))]
UNTRACKED = "tracking.enabled=false"
INLINE = "executor.name=inline"
"""Outside the real command, each worker takes seconds to import scikit-learn."""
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


def run(cwd, *arguments, status=0, tracked=False):
    """Run the command in this process. MLflow is off unless `tracked`, since it takes seconds."""
    out, err = io.StringIO(), io.StringIO()
    with chdir(cwd), redirect_stdout(out), redirect_stderr(err):
        try:
            found = main(_to_words(arguments, tracked))
        except SystemExit as stop:  # argparse and Hydra end their help this way.
            found = stop.code
    assert found == status, err.getvalue()
    return Ran(found, out.getvalue(), err.getvalue(), Path(cwd))


def start(cwd, *arguments, tracked=False, **popen):
    """Start the real command, in a process of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*HARNESS, *_to_words(arguments, tracked)], cwd=cwd, **pipes | popen)


def finish(process, cwd, status=0):
    out, err = process.communicate(timeout=600)
    assert "Traceback" not in err, err
    assert process.returncode == status, err
    return Ran(process.returncode, out, err, cwd)


def run_process(cwd, *arguments, status=0, **popen):
    return finish(start(cwd, *arguments, **popen), cwd, status)


def _to_words(arguments, tracked):
    words = [str(argument) for argument in arguments]
    return words if tracked else [*words, UNTRACKED]


def with_learners(folder):
    shutil.copy(Path(__file__).with_name("learners.py"), folder)
    return folder


def wait_until(condition, seconds=120):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found
