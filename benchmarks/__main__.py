"""Prints the figures of docs/performance.md."""

import argparse
import compileall
import platform
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from joblib import cpu_count

from benchmarks import data, in_python, many_classes, sweeps
from benchmarks.timing import ROOT, Timed, check_equal, row, study, timed

ADDED = [
    "classifiers.added.estimator={_target_:sklearn.linear_model.LogisticRegression,C:0.1,max_iter:1000}",
    "classifiers.added.preprocess=${classifiers.logistic.preprocess}",
]
STEPS = {
    "empty folder": ([], []),
    "unchanged rerun": ([], []),
    "one cheap classifier added": (ADDED, ["--added"]),
}


def workload(name: str, rounds: int, scratch: Path) -> Iterator[str]:
    def script(jobs: int, *flags: str, cwd: Path) -> Timed:
        return timed("benchmarks.baseline", name, f"--n-jobs={jobs}", *flags, cwd=cwd)

    jobs = min(
        {1, cpu_count()}, key=lambda jobs: script(jobs, cwd=scratch / f"pilot{jobs}").seconds
    )
    pairs = defaultdict(list)
    for index in range(rounds):
        for step, (overrides, flags) in STEPS.items():
            theirs = script(jobs, *flags, cwd=scratch / f"script{index}")
            ours = study(name, *overrides, cwd=scratch / f"harness{index}")
            check_equal(ours, theirs)
            pairs[step].append((ours.seconds, theirs.seconds))
    yield from (row(f"{name}, {step} (`--n-jobs {jobs}`)", found) for step, found in pairs.items())


def scoring(rounds: int, scratch: Path) -> Iterator[str]:
    data.write_predictions(scratch)
    files, pairs = [str(scratch / name) for name in ("a.csv", "b.csv")], []
    for index in range(rounds):
        theirs = timed("benchmarks.baseline_score", *files, cwd=scratch)
        ours = timed("harness", "score", *files, "--score", "p", cwd=scratch / str(index))
        check_equal(ours, theirs)
        pairs.append((ours.seconds, theirs.seconds))
    yield row("`harness score`, 2 x 1,000,000 rows", pairs)


def wide(rounds: int, scratch: Path) -> Iterator[str]:
    data.write_wide(path := scratch / "wide.csv")
    pairs = []
    for index in range(rounds):
        theirs = timed("benchmarks.baseline_wide", str(path), cwd=scratch)
        ours = study("wide", f"dataset.path={path}", cwd=scratch / str(index))
        check_equal(ours, theirs)
        pairs.append((ours.seconds, theirs.seconds))
    yield row("200 rows x 20,000 columns, without MLflow", pairs)


def scale(rounds: int, scratch: Path) -> Iterator[str]:
    once = study("M", cwd=scratch / "once")
    tenfold = study("M", "dataset.loader.rows=300000", cwd=scratch / "tenfold", watch_memory=True)
    times, gigabytes = tenfold.seconds / once.seconds, tenfold.peak_bytes / 1e9
    figures = f"{times:.1f} times M's time, {gigabytes:.2f} GB in the largest process"
    yield f"| M with ten times the rows (one run) | {tenfold.seconds:.1f} s | | {figures} |"


PARTS = {
    "S": partial(workload, "S"),
    "M": partial(workload, "M"),
    "score": scoring,
    "wide": wide,
    "evaluate": in_python.second_evaluate,
    "entries": in_python.many_entries,
    "grid": sweeps.grid,
    "tuning": sweeps.tuning,
    "jobs": sweeps.many_jobs,
    "classes": many_classes.growth,
    "loo": sweeps.leave_one_out,
    "scale": scale,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    for package in ("harness", "benchmarks"):
        compileall.compile_dir(ROOT / package, quiet=1)
    print(f"{cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| work | harness | script | speed-up |\n| --- | --- | --- | --- |")
    for part in args.only:
        with tempfile.TemporaryDirectory() as scratch:
            print(*PARTS[part](args.rounds, Path(scratch)), sep="\n", flush=True)


if __name__ == "__main__":
    main()
