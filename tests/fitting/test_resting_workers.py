"""Workers wait for the next call from Python, unless they could carry something over."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from sklearn.naive_bayes import GaussianNB

import harness
from harness.fitting.executors import resting, worker_process
from tests.builders import evaluate, signal
from tests.command import start_workers_quickly

ONE_WORKER = {"executor": {"workers": 1}, "protocol": "holdout"}


class OwnBayes(GaussianNB):
    pass


@pytest.fixture(autouse=True)
def started(monkeypatch):
    """The id of every worker that the test starts."""
    start_workers_quickly(monkeypatch)
    resting.end_resting_workers()
    ids, start = [], worker_process.WorkerProcess._start

    def start_and_note(self):
        start(self)
        ids.append(self._process.pid)

    monkeypatch.setattr(worker_process.WorkerProcess, "_start", start_and_note)
    yield ids
    resting.end_resting_workers()


def study(estimator, seed=0):
    return harness.evaluate(*signal(seed=seed), {"nb": estimator}, **ONE_WORKER)


def test_a_second_study_has_the_same_worker_and_its_own_data(started):
    for seed in (0, 1, 1):
        expected = evaluate(*signal(seed=seed), {"nb": GaussianNB()}, protocol="holdout")
        assert study(GaussianNB(), seed).estimates.equals(expected.estimates)
    assert len(started) == 1


def test_a_worker_that_ran_the_users_code_is_not_kept(started):
    assert study(OwnBayes()).complete
    assert not psutil.pid_exists(started[0])


def test_a_worker_that_has_ended_or_is_about_to_is_replaced(started, monkeypatch):
    study(GaussianNB())
    psutil.Process(started[0]).kill()
    psutil.wait_procs([psutil.Process(pid) for pid in started if psutil.pid_exists(pid)], 60)
    monkeypatch.setattr(worker_process, "IDLE_SECONDS", 0)
    assert study(GaussianNB()).complete
    assert study(GaussianNB()).complete
    assert len(started) == 3


def test_another_thread_keeps_none(started):
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(study, GaussianNB()).result().complete
    assert not psutil.pid_exists(started[0])


def test_a_script_ends_with_its_workers():
    script = (
        "import harness, psutil, sklearn.datasets as d\n"
        "harness.evaluate(*d.load_iris(return_X_y=True), ['tree'], protocol='holdout')\n"
        "print(*(p.pid for p in psutil.Process().children() if 'popen' in str(p.cmdline())))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=200)
    assert done.returncode == 0, done.stderr
    (worker,) = map(int, done.stdout.split())
    assert not psutil.pid_exists(worker)


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_neither_a_script_nor_its_fork_waits_for_the_workers():
    script = (
        "import harness, multiprocessing, os, sklearn.datasets as d\n"
        "harness.evaluate(*d.load_iris(return_X_y=True), ['tree'], protocol='holdout')\n"
        "assert not multiprocessing.active_children()\n"
        "multiprocessing.get_logger()\n"  # This has it join its children first of all at exit.
        "os.fork() and os.wait()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=200)
    assert done.returncode == 0, done.stderr
    assert b"Traceback" not in done.stderr
