"""One worker process per core."""

import os
import sys
from collections import deque
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import groupby
from multiprocessing.connection import wait
from pathlib import Path

import cloudpickle
from joblib import cpu_count

from harness.fitting.executors.base import FinishedJob, Workload, identify_split
from harness.fitting.executors.worker import WorkerSetup
from harness.fitting.executors.worker_process import Shipment, WorkerProcess
from harness.fitting.job import FitJob


class LocalExecutor:
    """Workers start when there is work, and stay for the next study until closed."""

    def __init__(self, n_workers: int | None, timeout: float | None, fork: bool) -> None:
        self.workers = [WorkerProcess(timeout, fork) for _ in range(n_workers or cpu_count())]

    def run(self, *workloads: Workload) -> Iterator[FinishedJob]:
        setup = WorkerSetup(workloads[0].environment, str(Path.cwd()), [*sys.path], {**os.environ})
        # Data sets are taken in turn, so only the latest pickles are kept.
        pickle_data = lru_cache(maxsize=2)(lambda workload: cloudpickle.dumps(workload.dataset))
        shipments: dict[FitJob, Shipment] = {}
        splits: deque[deque[FitJob]] = deque()
        for workload in workloads:
            shipment = Shipment(workload.data_digest, partial(pickle_data, workload), setup)
            shipments |= dict.fromkeys(workload.jobs, shipment)
            splits += (deque(jobs) for _, jobs in groupby(workload.jobs, identify_split))
        workers = self.workers[: len(shipments)]
        queues: dict[WorkerProcess, deque[FitJob]] = {worker: deque() for worker in workers}
        running: dict[WorkerProcess, FitJob] = {}

        def send_next_job(worker: WorkerProcess) -> None:
            """Keep a worker on one split while it can, so that its jobs share preprocessing."""
            if not queues[worker] and splits:
                queues[worker] = splits.popleft()
            if queue := queues[worker] or max(queues.values(), key=len):
                running[worker] = job = queue.popleft()
                worker.send(job.classifier, cloudpickle.dumps(job), shipments[job])

        try:
            for worker in workers:  # All start before any is waited for.
                worker.prepare(setup)
            for worker in workers:
                send_next_job(worker)
            while running:
                wait([worker.pipe for worker in running], workers[0].poll_seconds)
                for worker in list(running):
                    if (outcome := worker.poll()) is not None:
                        yield running.pop(worker), outcome
                        send_next_job(worker)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        for worker in self.workers:
            worker.stop()
