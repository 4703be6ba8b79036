"""What is used undocumented: loky, which joblib bundles, and multiprocessing's list of children."""

import multiprocessing
from typing import Any


def get_spawn_context() -> Any:
    """Return a way to start a fresh Python. Unlike "spawn", loky does not rerun the main script."""
    try:
        from joblib.externals.loky.backend import get_context

        return get_context("loky")
    except (ImportError, ValueError):
        return multiprocessing.get_context("spawn")


def disown(process: Any) -> None:
    """Take a process off multiprocessing's list of children. It can still be joined.

    Python joins all on that list when it exits, even in a fork, and so do scripts that go through
    `active_children`. They would wait for a worker that is itself waiting for a job.
    """
    getattr(multiprocessing.process, "_children", set()).discard(process)
