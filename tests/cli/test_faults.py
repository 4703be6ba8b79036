"""Each test causes its fault for real."""

import os
import signal
import sys
from functools import partial

import psutil
import pytest

from harness.processes import is_alive
from tests.command import (
    INLINE,
    MOODY,
    die_while_saving,
    limit_file_size,
    run,
    start,
    start_workers_quickly,
    wait_until,
    with_learners,
)

posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals and limits")
SMALL = ["dataset=wine", "protocol=kfold", "classifiers=[custom]", MOODY, "metrics=[accuracy]"]
MINE = "classifiers.custom.estimator._target_=mine.Mine"


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return run(with_learners(tmp_path_factory.mktemp("calm")), *SMALL, INLINE).table("estimates")


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
def test_an_interrupted_study_resumes(tmp_path, undisturbed, name, status):
    slow = [
        *SMALL,
        "classifiers.custom.estimator.seconds=0.1",
        "classifiers.custom.estimator.diary=diary",
        "executor.workers=2",
    ]
    process = start(with_learners(tmp_path), *slow, prepare=os.setsid)
    wait_until(lambda: len(list(tmp_path.glob("outputs/cache/*/*.fit"))) >= 3)
    workers = psutil.Process(process.pid).children(recursive=True)
    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if name == "SIGINT" else os.kill)(process.pid, getattr(signal, name))
    process.finish(status)
    wait_until(lambda: not any(map(is_alive, workers)), seconds=10)
    assert len(workers) == 2
    assert not list(tmp_path.glob("outputs/demo/*/results.json"))

    resumed = run(tmp_path, *slow, INLINE)
    assert 3 <= resumed.index["fits"]["reused"] < 10
    assert len(list(tmp_path.glob("diary-*"))) <= 10 + len(workers)
    assert resumed.table("estimates").equals(undisturbed)


@posix
def test_a_killed_study_leaves_no_subprocess_and_the_next_removes_its_scratch_files(tmp_path):
    """The estimator's shell has left a child of its own behind, which nothing waits for."""
    (with_learners(tmp_path) / "mine.py").write_text(
        "import subprocess\n"
        "from learners import Moody\n"
        "class Mine(Moody):\n"
        "    def fit(self, X, y):\n"
        "        subprocess.run('(sleep 600 & echo $! > pid); sleep 600', shell=True)\n"
    )
    process = start(tmp_path, *SMALL, MINE, "executor.workers=1")
    pid = wait_until(lambda: "".join(path.read_text() for path in tmp_path.glob("pid")))
    started = [psutil.Process(int(pid)), *psutil.Process(process.pid).children(recursive=True)]
    run(tmp_path, *SMALL, INLINE)
    assert list(tmp_path.glob("outputs/cache/.writing-*")), "a live study's files must stay"
    process.kill()
    wait_until(lambda: not any(map(is_alive, started)), seconds=30)

    start(tmp_path, *SMALL, prepare=die_while_saving).finish(-9)
    assert list(tmp_path.glob("outputs/.writing-*/*.csv"))
    run(tmp_path, *SMALL, INLINE)
    assert list(tmp_path.rglob(".writing-*")) == []


def test_bad_classifiers_fail_alone(tmp_path):
    causes = {"raise": "not today", "hang": "executor.timeout", "crash": "died", "nan": "NaN"}
    moods = [
        f"classifiers.{mood}.estimator={{_target_: learners.Moody, mood: '{mood}', only_rows: 161}}"
        for mood in [*causes, "chatty"]
    ]
    warns = "classifiers.custom.estimator.mood=warn"
    ran = start(with_learners(tmp_path), *SMALL, *moods, warns, "executor.timeout=1").finish(1)

    assert ran.index["fits"] == {"computed": 52, "reused": 0, "failed": 8}
    for failure in ran.index["failures"]:
        assert causes[failure["classifier"]] in failure["cause"]
    assert set(ran.index["panels"][0]["ranked"]) == {"custom", "chatty"}
    estimates = ran.table("estimates").query("classifier in @causes")
    assert estimates.note.str.startswith("incomplete: 2 of 10").all()
    verdicts = ran.table("comparisons").query("a in @causes or b in @causes").verdict
    assert set(verdicts) == {"unavailable"}
    assert len(ran.table("folds").query("classifier == 'crash' and metric == 'accuracy'")) == 8
    assert ran.out.count("uneasy") == 1
    assert "10 of 10" in ran.out
    assert "chatter" not in ran.out


def test_a_changed_source_file_refits(tmp_path, monkeypatch):
    start_workers_quickly(monkeypatch)
    (tmp_path / "mine.py").write_text(
        "from learners import Moody\n"
        "class Mine(Moody):\n"
        "    def fit(self, X, y):\n"
        "        from parts.scale import FACTOR\n"
        "        return super().fit(X * FACTOR, y)\n"
    )
    (with_learners(tmp_path) / "parts").mkdir()
    (tmp_path / "parts/scale.py").write_text("FACTOR = 1\n")
    study = [
        *SMALL,
        MINE,
        "executor.workers=1",
        "protocol.folds=2",
    ]
    first, again = run(tmp_path, *study), run(tmp_path, *study)
    (tmp_path / "parts/scale.py").write_text("FACTOR = 0.5\n")
    changed = run(tmp_path, *study)
    assert [ran.index["fits"]["computed"] for ran in (first, again, changed)] == [2, 0, 2]
    assert not changed.table("estimates").equals(first.table("estimates"))

    assert " 4 fits" in run(tmp_path, "cache", "info").out
    (tmp_path / "outputs/cache/notes.txt").write_text("mine")
    assert "removed 4 fits" in run(tmp_path, "cache", "clear").out
    assert [path.name for path in (tmp_path / "outputs/cache").iterdir()] == ["notes.txt"]


@posix
@pytest.mark.parametrize("room", [1_000, 20_000])
def test_a_disk_that_takes_no_more(tmp_path, room):
    """The smaller limit stops the cache, and the larger one the run's folder."""
    study = ["dataset=wine", "classifiers=[tree]"]
    ran = start(tmp_path, *study, prepare=partial(limit_file_size, room)).finish(2)
    assert "cannot write to outputs" in ran.err
    left = {path.suffix for path in (tmp_path / "outputs").rglob("*") if path.is_file()}
    assert left == ({".fit"} if room > 1000 else set())


def test_an_outputs_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "outputs").write_text("a file")
    assert "cannot write to outputs" in run(tmp_path, status=2).err
