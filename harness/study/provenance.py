"""What a result was made from and with."""

import platform
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from harness.data import Dataset
from harness.problem import Problem
from harness.results import Source
from harness.version import VERSION

_NAMES = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}


def source(problem: Problem, dataset: Dataset | None = None) -> Source:
    known = Source(
        rows=len(problem),
        classes=dict(zip(problem.classes, problem.class_counts.tolist(), strict=True)),
        positive=None if problem.positive is None else problem.classes[problem.positive],
    )
    if dataset is None:
        return known
    return replace(
        known,
        features=dataset.features.shape[1],
        columns=dataset.roles,
        fingerprint=dataset.fingerprint,
        origin=dataset.origin,
    )


def versions(libraries: Mapping[str, str] | None = None) -> dict[str, str]:
    found = {name: sys.modules[name].__version__ for name in ("numpy", "pandas", "scipy")}
    found = {
        _NAMES.get(name, name): v for name, v in sorted({**found, **(libraries or {})}.items())
    }
    commit = _git_commit(Path.cwd())
    return {"harness": VERSION, "python": platform.python_version(), **found, **commit}


def _git_commit(folder: Path) -> dict[str, str]:
    """Return the commit of the working folder, marked if files differ from it."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=True, timeout=10
        )
    except (OSError, subprocess.SubprocessError):
        return {}
    return {"git_commit": done.stdout.strip()}
