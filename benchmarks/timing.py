"""Runs one whole command, and checks that both sides found the same scores."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import pandas as pd
import psutil

ROOT = Path(__file__).parents[1]
TOLERANCE = 1e-5  # The script takes 1 - p for the negative class, which rounds in log loss.


@dataclass(frozen=True)
class Timed:
    seconds: float
    output: str
    cwd: Path
    peak_bytes: int

    def table(self, name: str) -> pd.DataFrame:
        (line,) = (line for line in self.output.splitlines() if line.startswith("Report"))
        return pd.read_csv((self.cwd / line.split()[1]).with_name(f"{name}.csv"))


def timed(module: str, *arguments: str, cwd: Path, watch_memory: bool = False) -> Timed:
    """Both sides get the same environment, and so the same thread limits."""
    dropped = ("PYTHONDONTWRITEBYTECODE", "MLFLOW_TRACKING_URI")
    env = {key: value for key, value in os.environ.items() if key not in dropped}
    env |= {"PYTHONPATH": str(ROOT), "MLFLOW_DISABLE_TELEMETRY": "true"}
    cwd.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(
            [sys.executable, "-m", module, *arguments], cwd=cwd, env=env, stdout=out, stderr=err
        )
        while watch_memory and process.poll() is None:
            with suppress(psutil.Error):
                family = psutil.Process().children(recursive=True)
                peak = max([peak, *(member.memory_info().rss for member in family)])
            time.sleep(0.05)
        status = process.wait()
        seconds = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        if status:
            raise SystemExit(f"{module} {' '.join(arguments)} failed:\n{err.read()}")
        return Timed(seconds, out.read(), cwd, peak)


def time_call(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def check_equal(ours: Timed, theirs: Timed) -> None:
    means = ours.table("folds").groupby(["classifier", "metric"]).value.mean()
    for model, scores in json.loads(theirs.output).items():
        for metric, value in scores.items():
            if not abs(means[model, metric] - value) <= TOLERANCE:
                raise SystemExit(f"{model} {metric}: {means[model, metric]} against {value}")


def study(name: str, *overrides: str, **how) -> Timed:
    return timed(
        "harness",
        "--config-dir",
        str(ROOT / "benchmarks/conf"),
        f"experiment={name}",
        *overrides,
        **how,
    )


def row(work: str, pairs: list[tuple[float, float]]) -> str:
    ours, theirs = (median(side) for side in zip(*pairs, strict=True))
    ratios = [script / harness for harness, script in pairs]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    return f"| {work} | {ours:.3g} s | {theirs:.3g} s | {median(ratios):.2f}x ({spread}) |"
