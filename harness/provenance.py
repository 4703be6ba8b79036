"""The software that a result was made with."""

import platform
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from harness.version import VERSION

_DISTRIBUTIONS = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}


def collect_versions(libraries: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return the versions of harness, Python and the libraries, and the working folder's commit."""
    versions = {name: sys.modules[name].__version__ for name in ("numpy", "pandas", "scipy")}
    versions.update(libraries or {})
    named = {_DISTRIBUTIONS.get(name, name): v for name, v in sorted(versions.items())}
    commit = _git_commit(Path.cwd())
    return {"harness": VERSION, "python": platform.python_version(), **named, **commit}


def _git_commit(folder: Path) -> dict[str, str]:
    """Return the commit of a folder, marked as dirty if files differ from it."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=True, timeout=10
        )
    except (OSError, subprocess.SubprocessError):
        return {}
    return {"git_commit": done.stdout.strip()}
