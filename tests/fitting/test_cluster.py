"""A real Dask scheduler with two worker processes, which share no folder with the command."""

import json

import psutil
import pytest

from tests.command import INLINE, MOODY, ModuleProcess, run, start, wait_until, with_learners

pytest.importorskip("distributed")
STUDY = [
    "dataset=wine",
    "protocol=kfold",
    "classifiers=[custom,tree]",
    MOODY,
    "cache.enabled=false",
]


@pytest.fixture
def cluster(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("cluster"), []

    def launch(*arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        processes.append(ModuleProcess(folder, "dask", *arguments, *local))

    about = folder / "scheduler.json"
    try:
        launch("scheduler", "--port", "0", "--scheduler-file", about)
        wait_until(lambda: about.exists() and about.read_text().endswith("}"))
        address = json.loads(about.read_text())["address"]
        for _ in range(2):
            launch("worker", address, "--nthreads", "1", "--no-nanny")
        yield address, [process.pid for process in processes[1:]]
    finally:
        for process in processes:
            process.kill()


def test_the_same_numbers_though_a_worker_is_killed(cluster, tmp_path):
    address, workers = cluster
    diary = with_learners(tmp_path) / "diary"
    slow = [
        f"classifiers.custom.estimator.diary={diary}",
        "classifiers.custom.estimator.seconds=0.2",
    ]
    from distributed import Client

    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
    process = start(tmp_path, *STUDY, *slow, "executor=dask", f"executor.address={address}")
    wait_until(lambda: any(tmp_path.glob("diary-*")) or not process.is_alive())
    victim = int(next(tmp_path.glob("diary-*")).name.split("-")[1])
    assert victim in workers
    psutil.Process(victim).kill()
    survived = process.finish()
    assert survived.table("estimates").equals(run(tmp_path, *STUDY, INLINE).table("estimates"))
    assert {int(path.name.split("-")[1]) for path in tmp_path.glob("diary-*")} == set(workers)


def test_a_local_cluster_reports_a_timeout(tmp_path):
    hang = ["classifiers.custom.estimator.mood=hang", "executor.timeout=3", "protocol=holdout"]
    ran = run(
        with_learners(tmp_path), *STUDY, *hang, "executor=dask", "executor.workers=1", status=1
    )
    assert ran.index["fits"] == {"computed": 1, "reused": 0, "failed": 1}
    assert "executor.timeout" in ran.index["failures"][0]["cause"]
