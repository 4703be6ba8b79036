"""Fits on a dask.distributed cluster. No shared disk is assumed."""

import logging
import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker, as_completed
from joblib import cpu_count

from harness.errors import HarnessError, one_line
from harness.fitting.dependencies import libraries
from harness.fitting.executors import cluster_tasks as tasks
from harness.fitting.executors.base import FinishedJob, FitOutcome, Workload
from harness.fitting.executors.cluster_tasks import CallerSetup
from harness.fitting.job import FailedFit

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_NOISY_LOGGERS = ("distributed", "distributed.client", "tornado.application")


class DaskExecutor:
    """Connects to the scheduler at `address`, or else starts a local cluster, when first used."""

    def __init__(self, address: str | None, workers: int | None, timeout: float | None) -> None:
        self.address, self.workers, self.timeout = address, workers or cpu_count(), timeout
        self._cleanup = ExitStack()
        self._client: Any = None
        self._processes: Any = None
        self._data: dict[str, Any] = {}

    def run(self, *workloads: Workload) -> Iterator[FinishedJob]:
        try:
            if self._client is None:
                self._connect()
            self._check_libraries(workloads[0])
            jobs = self._submit(workloads)
            for future in as_completed(jobs, loop=self._client.loop):
                yield jobs.pop(future), _collect(future)
        except (CancelledError, OSError) as error:
            self.close()
            raise HarnessError(
                f"the connection to the Dask scheduler at {self.address} was lost.",
                "Start it again, and run the same command. Fits that are in the cache are kept.",
            ) from error

    def close(self) -> None:
        self._client, self._processes, self._data = None, None, {}
        self._cleanup.close()

    def _connect(self) -> None:
        for logger in map(logging.getLogger, _NOISY_LOGGERS):
            # Dask logs a traceback for each lost connection. The error of `run` says what matters.
            self._cleanup.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        if self.address is None:
            # Fits run in processes of their own, so Dask's workers can be threads of this one.
            # Dask's way to start a process would run the caller's script again.
            client = Client(
                processes=False,
                n_workers=self.workers,
                threads_per_worker=1,
                protocol="tcp://",
                host="127.0.0.1",
                dashboard_address=None,
                memory_limit=None,
                set_as_default=False,
            )
            self._cleanup.callback(client.close)
        else:
            try:
                client = Client(self.address, timeout=_CONNECT_SECONDS, set_as_default=False)
                self._cleanup.callback(_close_quietly, client)
                client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            except (OSError, ValueError) as error:
                raise HarnessError(
                    f"no Dask scheduler with a worker answers at {self.address}: {one_line(error)}",
                    "Start the cluster or mend executor.address. Without it, a local one starts.",
                ) from error
        self._client = client
        self._processes = client.submit(tasks.StudyProcesses, self.timeout, pure=False)

    def _check_libraries(self, workload: Workload) -> None:
        """Refuse workers whose libraries differ, since their numbers could differ too."""
        own = [name for name in workload.libraries if not libraries.is_from_an_index(name)]
        arguments = [*workload.libraries, "harness"], [*own, "harness"]
        ours = tasks.describe_libraries(*arguments)
        fix = "Install the same versions of harness and its libraries on every worker."
        try:
            answers = self._client.run(tasks.describe_libraries, *arguments)
        except OSError:
            raise
        except Exception as error:
            raise HarnessError(f"a Dask worker cannot run fits: {one_line(error)}", fix) from error
        for worker, theirs in answers.items():
            for name, (version, source) in ours.items():
                if theirs[name][0] != version:
                    found = f"{name} {theirs[name][0]}" if theirs[name][0] else f"no {name}"
                    raise HarnessError(f"{worker} has {found}, not {version}.", fix)
                if theirs[name][1] != source:
                    raise HarnessError(f"{worker} has other code in its {name} {version}.", fix)

    def _submit(self, workloads: Sequence[Workload]) -> dict[Any, Any]:
        """Return each job by its future."""
        submit = partial(self._client.submit, pure=False)
        self._data = {
            one.data_digest: self._data.get(one.data_digest)
            or submit(tasks.keep, cloudpickle.dumps(one.dataset))
            for one in workloads
        }
        caller = CallerSetup(
            secrets.token_hex(),
            workloads[0].environment,
            str(Path.cwd()),
            libraries.list_user_folders(),
        )
        kept_caller = submit(tasks.keep, caller)
        return {
            submit(
                tasks.run_job,
                self._processes,
                job.classifier,
                cloudpickle.dumps(job),
                workload.data_digest,
                self._data[workload.data_digest],
                kept_caller,
            ): job
            for workload in workloads
            for job in workload.jobs
        }


def _collect(future: Any) -> FitOutcome:
    if future.status == "finished" or future.cancelled():
        outcome: FitOutcome = future.result()
        return outcome
    if isinstance(error := future.exception(), KilledWorker):
        return FitOutcome(FailedFit("it killed each Dask worker that tried it"))
    return FitOutcome(FailedFit(f"Dask could not run it: {one_line(error)}"))


def _close_quietly(client: Any) -> None:
    with suppress(OSError):
        client.close(timeout=_CONNECT_SECONDS)
