"""The command: in this process, or in one of its own where signals or limits are the point."""

import io
import json
import multiprocessing
import os
import runpy
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harness.cli import main
from harness.fitting.executors import worker_process
from harness.reporting.render import html
from harness.workflows import run_folder

HARNESS = [str(Path(sys.executable).with_name("harness"))]
PRELOADED = [
    *("harness.api", "harness.cli.app", "harness.cli.job", "harness.workflows.evaluate"),
    *("sklearn.datasets", "sklearn.tree", "jinja2"),
]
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


def run_installed(cwd, *arguments):
    """Run the installed command, from the start of Python to its end."""
    command = [*HARNESS, *_to_words(arguments, tracked=False)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == 0, done.stderr
    return Ran(0, done.stdout, done.stderr, cwd)


def get_preloaded_context():
    """Return a way to start processes as copies of one that has done only the slow imports."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    return context


def start_workers_quickly(monkeypatch):
    """Start workers from the preloaded process. Like spawned ones, they inherit nothing of ours."""
    monkeypatch.setattr(worker_process, "get_spawn_context", get_preloaded_context)


class ModuleProcess:
    """`python -m module`, in a preloaded process of its own.

    `prepare` is called in the new process first, and must be picklable.
    """

    def __init__(self, cwd, module, *arguments, prepare=None):
        self.cwd = Path(cwd)
        self._output = tempfile.TemporaryDirectory()
        argv = [module, *map(str, arguments)]
        self._process = get_preloaded_context().Process(
            target=_run_module, args=(argv, cwd, dict(os.environ), self._output.name, prepare)
        )
        self._process.start()
        self.pid = self._process.pid

    def is_alive(self):
        return self._process.is_alive()

    def finish(self, status=0):
        self._process.join(600)
        ran = self.kill()
        assert "Traceback" not in ran.err, ran.err
        assert ran.status == status, ran.err
        return ran

    def kill(self):
        self._process.kill()
        self._process.join()
        with self._output as folder:
            out, err = (Path(folder, name).read_text() for name in ("out", "err"))
        return Ran(self._process.exitcode, out, err, self.cwd)


def _run_module(argv, cwd, environment, output, prepare):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, name in ((1, "out"), (2, "err")):
        with Path(output, name).open("w") as file:
            os.dup2(file.fileno(), descriptor)
    if prepare:
        prepare()
    html.draw_svg = draw_blank
    sys.argv = argv
    runpy.run_module(argv[0], run_name="__main__")


def start(cwd, *arguments, tracked=False, prepare=None):
    """Start the real command, in a process of its own."""
    return ModuleProcess(cwd, "harness", *_to_words(arguments, tracked), prepare=prepare)


def draw_blank(draw):
    """Stands in for the drawing of a figure."""
    return "<svg></svg>"


def limit_file_size(n_bytes):
    import resource

    sys.dont_write_bytecode = True  # Python would leave bytecode that is cut short.
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, n_bytes))


def die_while_saving():
    """Have the command killed after it has written its tables, and before it moves them in."""
    run_folder.write_summary = lambda *_: os.kill(os.getpid(), signal.SIGKILL)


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
