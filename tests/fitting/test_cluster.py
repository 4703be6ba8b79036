"""A real Dask scheduler with two worker processes, which share no folder with the command."""

import json
import subprocess
import sys
from dataclasses import dataclass

import psutil
import pytest

import harness
from harness.processes import is_alive
from tests.builders import codes
from tests.command import (
    INLINE,
    MOODY,
    ModuleProcess,
    run,
    start,
    start_workers_quickly,
    wait_until,
    with_learners,
)
from tests.fitting.projects import Project, find_depth, source

pytest.importorskip("distributed")
WINE = ["dataset=wine", "protocol=kfold", "cache.enabled=false"]
STUDY = [*WINE, "classifiers=[custom,tree]", MOODY]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@dataclass
class Cluster:
    folder: object
    address: str
    scheduler: ModuleProcess
    workers: list

    @property
    def overrides(self):
        return ["executor=dask", f"executor.address={self.address}"]

    def list_fitting_processes(self):
        workers = [psutil.Process(worker.pid) for worker in self.workers]
        children = (child for worker in workers for child in worker.children())
        return [one for one in children if is_alive(one) and "Loky" in " ".join(one.cmdline())]


def start_cluster(folder, n_workers):
    from distributed import Client

    about = folder / "scheduler.json"
    arguments = ["scheduler", "--port", "0", "--scheduler-file", about, *LOOPBACK]
    processes = [ModuleProcess(folder, "dask", *arguments)]
    try:
        wait_until(lambda: about.exists() and about.read_text().endswith("}"))
        address = json.loads(about.read_text())["address"]
        arguments = ["worker", address, "--nthreads", "1", "--no-nanny", *LOOPBACK]
        processes += [ModuleProcess(folder, "dask", *arguments) for _ in range(n_workers)]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(n_workers, timeout=120)
        yield Cluster(folder, address, processes[0], processes[1:])
    finally:
        for process in processes:
            process.kill()


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    """One worker, so that every fit of every study meets it."""
    yield from start_cluster(tmp_path_factory.mktemp("cluster"), 1)


@pytest.fixture
def cluster(tmp_path_factory):
    yield from start_cluster(tmp_path_factory.mktemp("cluster"), 2)


@pytest.fixture
def remote(shared_cluster, tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    executor = {"name": "dask", "address": shared_cluster.address}
    project = Project(tmp_path / "project", monkeypatch, executor)
    yield project
    project.restart()


def test_two_studies_at_once_each_fit_their_own_modules(shared_cluster, tmp_path):
    """Each fit waits until both studies have submitted all of theirs, so they take turns."""
    processes, expected = [], []
    for depth in (1, 6):
        (folder := tmp_path / f"depth{depth}").mkdir()
        (folder / "mine.py").write_text(source("import h\ndepth = h.get()"))
        (folder / "h.py").write_text(f"def get(): return {depth}")
        mine = [*WINE, "classifiers=[custom]", "classifiers.custom.estimator._target_=mine.Mine"]
        expected.append(run(folder, *mine, INLINE).table("estimates"))
        processes.append((folder, mine))
    from distributed import Client, Event

    with Client(shared_cluster.address, set_as_default=False) as client:
        blocker = client.submit(Event.wait, both_submitted := Event(client=client), pure=False)
        processes = [start(folder, *mine, *shared_cluster.overrides) for folder, mine in processes]

        def count_jobs(dask_scheduler):
            return sum(key.startswith("run_job") for key in dask_scheduler.tasks)

        wait_until(lambda: client.run_on_scheduler(count_jobs) == 20)
        both_submitted.set()
        blocker.result()
    found = [process.finish().table("estimates") for process in processes]
    assert not expected[0].equals(expected[1])
    assert all(table.equals(own) for table, own in zip(found, expected, strict=True))
    wait_until(lambda: not shared_cluster.list_fitting_processes(), seconds=30)


def test_modules_reach_a_worker_that_cannot_see_the_callers_disk(
    remote, shared_cluster, monkeypatch
):
    """The worker is told of no folder, and has a file of its own with the helper's name."""
    from harness.fitting.executors import cluster, cluster_tasks

    def hide_folders(token, environment, folder, user_folders):
        return caller_setup(token, environment, "/no/such/folder", [])

    caller_setup = cluster_tasks.CallerSetup
    monkeypatch.setattr(cluster, "CallerSetup", hide_folders)
    body = (
        "depth = importlib.import_module('PARTS.H'.lower()).D\n"
        "try: Path('NOTES.TXT'.lower()).read_text()\nexcept OSError: pass"
    )
    remote.write({"mine.py": source(body), "parts/h.py": "D = 6", "notes.txt": "here"})
    (shared_cluster.folder / "notes.txt").write_text("there")
    results = remote.run()
    assert find_depth(results) == 6
    assert "changed_input" in codes(results)
    assert remote.evaluate(remote.make(), executor="inline").fit_counts["reused"] == 0


def test_a_variable_that_only_the_worker_has_raises_a_caution(remote, monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS")
    remote.write({"mine.py": source("depth = 6 if os.getenv('OPENBLAS_NUM_THREADS') else 1")})
    assert "changed_input" in codes(remote.run())


def test_a_timeout_leaves_the_next_fit_unchanged(remote):
    """The late fit would go on drawing from the global generator that the next one uses."""
    body = (
        "import numpy, time\n"
        "while self.weights: numpy.random.random()\n"
        "time.sleep(0.1)\ndepth = numpy.random.randint(1, 7)"
    )
    remote.write({"mine.py": source(body)})
    classifiers = {"late": remote.make(weights=True), "m": remote.make()}
    options = {"protocol": "holdout", "cache": False}
    results = remote.evaluate(classifiers, **options, executor=remote.executor | {"timeout": 3})
    alone = remote.evaluate({"m": remote.make()}, **options, executor="inline")
    assert [failure.cause for failure in results.failures] == [
        "no result within executor.timeout (3 s)"
    ]
    assert results.predictions.query("classifier == 'm'").prediction.tolist() == (
        alone.predictions.prediction.tolist()
    )


def test_a_worker_with_other_code_of_the_same_version_is_refused(remote, monkeypatch):
    from harness.fitting.dependencies import libraries

    monkeypatch.setattr(libraries, "digest_source", lambda name: "edited")
    remote.write({"mine.py": source("depth = 1")})
    with pytest.raises(harness.HarnessError, match="has other code in its harness"):
        remote.run()


def test_the_same_numbers_though_a_worker_is_killed_and_a_short_error_if_the_scheduler_is(
    cluster, tmp_path
):
    def start_and_find_fitting_process():
        for path in tmp_path.glob("diary-*"):
            path.unlink()
        process = start(tmp_path, *STUDY, *slow, *cluster.overrides)
        wait_until(lambda: any(tmp_path.glob("diary-*")) or not process.is_alive())
        return process, psutil.Process(int(next(tmp_path.glob("diary-*")).name.split("-")[1]))

    slow = [
        f"classifiers.custom.estimator.diary={with_learners(tmp_path) / 'diary'}",
        "classifiers.custom.estimator.seconds=0.2",
    ]
    process, victim = start_and_find_fitting_process()
    assert victim.ppid() in [worker.pid for worker in cluster.workers]
    victim.parent().kill()
    survived = process.finish()
    assert survived.table("estimates").equals(run(tmp_path, *STUDY, INLINE).table("estimates"))
    assert not is_alive(victim)

    process, _ = start_and_find_fitting_process()
    psutil.Process(cluster.scheduler.pid).kill()
    lost = process.finish(2)
    assert lost.err.count("\n") <= 3
    assert f"the connection to the Dask scheduler at {cluster.address} was lost" in lost.err


def test_a_local_cluster_reports_a_timeout_and_a_crash(tmp_path, monkeypatch):
    start_workers_quickly(monkeypatch)
    bad = [
        "classifiers.custom.estimator.mood=hang",
        "classifiers.crash.estimator={_target_: learners.Moody, mood: crash}",
    ]
    dask = ["executor=dask", "executor.workers=1", "executor.timeout=3", "protocol=holdout"]
    ran = run(with_learners(tmp_path), *STUDY, *bad, *dask, status=1)
    assert ran.index["fits"] == {"computed": 1, "reused": 0, "failed": 2}
    causes = {failure["classifier"]: failure["cause"] for failure in ran.index["failures"]}
    assert "executor.timeout" in causes["custom"]
    assert "died" in causes["crash"]


def test_a_script_without_a_main_guard_runs_once(tmp_path):
    """This also fails if joblib stops bundling loky, whose stand-in would run the script again."""
    (tmp_path / "script.py").write_text(
        "print('started', flush=True)\n"
        "import harness\n"
        "from sklearn import datasets, naive_bayes\n"
        "X, y = datasets.load_iris(return_X_y=True)\n"
        "executor = {'name': 'dask', 'workers': 1}\n"
        "print(harness.evaluate(X, y, {'m': naive_bayes.GaussianNB()}, executor=executor).complete)"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300
    )
    assert (done.stdout.split(), done.stderr) == (["started", "True"], "")
