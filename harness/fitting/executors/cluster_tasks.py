"""What runs on a Dask worker. It hands each fit to a process that belongs to one study alone.

Studies that share a cluster therefore never share modules or random state, and a fit that hangs or
crashes can be ended without harm to the Dask worker.
"""

import multiprocessing
import os
import sys
import tempfile
import threading
import weakref
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from distributed import get_worker

from harness.fitting.code_sources import SourceFile
from harness.fitting.dependencies import libraries
from harness.fitting.dependencies.recorder import FitEnvironment
from harness.fitting.executors.base import FitOutcome
from harness.fitting.executors.worker import WorkerSetup
from harness.fitting.executors.worker_process import Shipment, WorkerProcess
from harness.version import VERSION


@dataclass(frozen=True, eq=False)
class CallerSetup:
    """The caller's environment, with its working folder and the folders of its own modules."""

    token: str
    environment: FitEnvironment
    folder: str
    user_folders: list[str]


class StudyProcesses:
    """One study's worker processes on one Dask worker, one for each of its threads.

    It is the result of a Dask task, so the processes end when Dask forgets the study. That also
    happens if the caller is killed.
    """

    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout
        self._processes: dict[int, WorkerProcess] = {}
        self._setups: dict[str, WorkerSetup] = {}
        self._lock = threading.Lock()
        self._cleanup = ExitStack()
        weakref.finalize(self, self._cleanup.close)

    def __reduce__(self) -> tuple[Any, ...]:
        """Each Dask worker that gets a copy starts processes of its own."""
        return StudyProcesses, (self._timeout,)

    def run(
        self, classifier: str, job: bytes, data_digest: str, data: bytes, caller: CallerSetup
    ) -> FitOutcome:
        """Make one fit, and wait for it."""
        with self._lock:
            if (process := self._processes.get(threading.get_ident())) is None:
                self._processes[threading.get_ident()] = process = self._add_process()
            if caller.token not in self._setups:
                self._setups = {caller.token: self._adapt(caller)}
            setup = self._setups[caller.token]
        process.send(classifier, job, Shipment(data_digest, lambda: data, setup))
        while (outcome := process.poll()) is None:
            process.pipe.poll(process.poll_seconds)
        return outcome

    def _add_process(self) -> WorkerProcess:
        # Dask's nanny marks its worker as a daemon, which may have no children. Ours end with it.
        multiprocessing.current_process().daemon = False
        process = WorkerProcess(self._timeout, fork=False)
        self._cleanup.callback(process.stop)
        return process

    def _adapt(self, caller: CallerSetup) -> WorkerSetup:
        """Use the caller's folders where this machine has them, and else copies of its modules."""
        scratch = tempfile.TemporaryDirectory(dir=get_worker().local_directory)
        copies = Path(self._cleanup.enter_context(scratch))
        modules = dict(caller.environment.modules)
        for name, module in modules.items():
            copy = copies / SourceFile(module.path.name, module.source).place(name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(module.source)
            if copy.suffix != ".py" or not module.path.is_file():
                modules[name] = replace(module, path=copy)
        own = libraries.list_user_folders()
        installed = [folder for folder in sys.path if str(Path(folder).absolute()) not in own]
        return WorkerSetup(
            environment=replace(caller.environment, modules=modules),
            folder=caller.folder if Path(caller.folder).is_dir() else str(Path.cwd()),
            path=[*installed, *caller.user_folders, str(copies), *own],
            variables=dict(os.environ),
        )


def run_job(processes: StudyProcesses, *arguments: Any) -> FitOutcome:
    """The task that makes one fit."""
    return processes.run(*arguments)


def keep(value: Any) -> Any:
    """The task that holds a value. Dask makes it again if it is lost, unlike scattered data."""
    return value


def describe_libraries(packages: list[str], by_source: list[str]) -> dict[str, tuple[str, str]]:
    """Return each package's version and, for those `by_source`, the digest of its source."""
    return {
        name: (
            VERSION if name == "harness" else libraries.find_version(name),
            libraries.digest_source(name) if name in by_source else "",
        )
        for name in packages
    }
