"""The main loop of a worker process."""

import gc
import importlib
import os
import pickle
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from harness.errors import one_line
from harness.fitting.dependencies.recorder import FitEnvironment, Recorder
from harness.fitting.executors.base import FitOutcome
from harness.fitting.executors.lifetime import ending_with
from harness.fitting.job import FailedFit, Fit, fit_and_predict
from harness.fitting.preprocessing_cache import PreprocessingCache

IDLE_SECONDS = 300
"""A worker that has been told to rest ends if it gets no job for this long."""


@dataclass(frozen=True, eq=False)
class WorkerSetup:
    """The state that a worker takes on for a workload.

    Attributes:
        folder, path, variables: Its working folder, `sys.path` and environment variables.
    """

    environment: FitEnvironment
    folder: str
    path: Sequence[str]
    variables: Mapping[str, str]


@dataclass(frozen=True)
class Assignment:
    """A pickled job. The data set and the setup come with it if they differ from the last job's."""

    classifier: str
    job: bytes
    data: bytes | None
    setup: WorkerSetup | None


def serve(pipe: Connection, parent: int) -> None:
    """Answer each assignment with None when its fit starts, and with its outcome when it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.dup2(2, 1)  # What estimators print goes to stderr, since stdout is for results.
    gc.freeze()
    gc.set_threshold(700)  # Restore Python's default, since a fit's garbage can be large.
    with ending_with(parent), suppress(EOFError, OSError):
        server = JobServer(pipe)
        while True:
            server.answer()


class JobServer:
    """A worker's data set and modules, which stay from one job to the next."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._recorder = Recorder()
        self._preprocessing: PreprocessingCache | None = None
        # These are kept until they have loaded, so that no job is fitted with the previous ones.
        self._new_data: bytes | None = None
        self._new_setup: WorkerSetup | None = None

    def answer(self) -> None:
        """Wait for an assignment, and carry it out."""
        classifier, pickled_job = self._receive()
        try:
            self._set_up()
            self._recorder.require_callers_values(classifier)
        except Exception as error:
            self._pipe.send(FitOutcome(_not_loaded(error)))
            return
        with self._recorder.recording(classifier) as recording:
            fit = self._load_and_fit(pickled_job)
        self._pipe.send(FitOutcome(fit, recording.reads))

    def _receive(self) -> tuple[str, bytes]:
        while (assignment := self._pipe.recv()) is None:  # This tells the worker to rest.
            self._preprocessing = None
            os.chdir(Path(sys.executable).anchor)  # Windows cannot delete a folder that is in use.
            if not self._pipe.poll(IDLE_SECONDS):
                raise EOFError
        self._new_data = assignment.data or self._new_data
        self._new_setup = assignment.setup or self._new_setup
        return assignment.classifier, assignment.job

    def _set_up(self) -> None:
        if (setup := self._new_setup) is None:
            return
        os.chdir(setup.folder)
        sys.path[:] = setup.path
        importlib.invalidate_caches()
        for name in os.environ.keys() - setup.variables.keys():
            del os.environ[name]
        os.environ.update(setup.variables, OMP_NUM_THREADS="1")
        self._recorder.enter(setup.environment)
        self._new_setup = None

    def _load_and_fit(self, pickled_job: bytes) -> Fit | FailedFit:
        try:
            if self._new_data:
                self._preprocessing = PreprocessingCache(pickle.loads(self._new_data))
                self._new_data = None
            job = pickle.loads(pickled_job)
        except (Exception, SystemExit) as error:
            return _not_loaded(error)
        assert self._preprocessing is not None
        self._pipe.send(None)
        return fit_and_predict(job, self._preprocessing)


def _not_loaded(error: BaseException) -> FailedFit:
    return FailedFit(f"it could not be loaded in a worker: {one_line(error)}")
