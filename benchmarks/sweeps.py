"""Sweeps and tuning, against scikit-learn's own searches."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median

from benchmarks.baseline_grid import GRID
from benchmarks.timing import TOLERANCE, Timed, row, study, timed

SWEPT = [
    f"classifiers.boosting.estimator.{key}={','.join(map(str, values))}"
    for key, values in GRID.items()
]


def grid(rounds: int, scratch: Path) -> Iterator[str]:
    """Each round draws another data set, so that the losses are means over several grids."""
    runs, losses = {name: [] for name in ("script", "whole", "race", "halving")}, {}
    for seed in range(rounds):
        keys, flag = ["-m", *SWEPT, f"dataset.loader.seed={seed}"], f"--seed={seed}"
        folder = scratch / str(seed)
        script = timed("benchmarks.baseline_grid", flag, cwd=folder / "script")
        whole = study("grid", *keys, cwd=folder / "whole")
        halving = timed("benchmarks.baseline_grid", flag, "--halving", cwd=folder / "halving")
        race = study("grid", *keys, "race=true", cwd=folder / "race")
        scores = _read_accuracies(whole)
        if not abs(scores.max() - json.loads(script.output)["score"]) <= TOLERANCE:
            raise SystemExit(f"the best accuracy is {scores.max()}, against {script.output}")
        best = json.loads(halving.output)["best"]
        picks = {
            "race": _read_accuracies(race).idxmax(),
            "halving": f"boosting ({', '.join(f'{key}={best[key]}' for key in GRID)})",
        }
        for name, pick in picks.items():
            losses.setdefault(name, []).append(100 * (scores.max() - scores[pick]))
        for name, one in zip(runs, (script, whole, race, halving), strict=True):
            runs[name].append(one.seconds)

    def against_script(work: str, name: str) -> str:
        if name in losses:
            work += f", whose pick loses {mean(losses[name]):.3f} points"
        return row(work, list(zip(runs[name], runs["script"], strict=True)))

    yield against_script("the grid", "whole")
    yield against_script("the grid with `race=true`", "race")
    yield against_script("`HalvingGridSearchCV` in harness's place", "halving")


def _read_accuracies(run: Timed):
    table = run.table("estimates").query("metric == 'accuracy' and status == 'complete'")
    return table.set_index("classifier").value


def tuning(rounds: int, scratch: Path) -> Iterator[str]:
    """One tuned fit, with one worker in the script's place."""
    space = [word.replace("estimator", "tune.space").replace("=", "=[") + "]" for word in SWEPT]
    keys = ["protocol=holdout", "+dataset.loader.rows=30000", *space]

    def seconds(workers: int, index: int) -> float:
        folder = scratch / f"{index}-{workers}"
        return study("grid", *keys, f"executor.workers={workers}", cwd=folder).seconds

    pairs = [(seconds(2, index), seconds(1, index)) for index in range(rounds)]
    yield row("one tuned fit under a holdout, two workers against one", pairs)


def many_jobs(rounds: int, scratch: Path) -> Iterator[str]:
    def seconds(n_jobs: int, index: int) -> float:
        sizes = f"classifiers.tree.estimator.min_samples_leaf=range(1,{n_jobs + 1})"
        folder = scratch / f"{index}-{n_jobs}"
        return timed("harness", "-m", "classifiers=[tree]", sizes, cwd=folder).seconds

    pairs = [(seconds(200, index), seconds(20, index)) for index in range(rounds)]
    many, few = (median(side) for side in zip(*pairs, strict=True))
    yield f"| a sweep of 200 trees | {many:.1f} s | | {many / few:.1f} times the time of 20 |"


def leave_one_out(rounds: int, scratch: Path) -> Iterator[str]:
    keys = ["dataset=synthetic", "dataset.rows=15000", "dataset.features=6", "protocol=loo"]
    run = timed("harness", *keys, "classifiers=[naive_bayes]", cwd=scratch, watch_memory=True)
    memory = f"{run.peak_bytes / 1e9:.2f} GB in the largest process"
    yield f"| leave-one-out on 15,000 rows (one run) | {run.seconds:.1f} s | | {memory} |"
