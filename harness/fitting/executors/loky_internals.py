"""The only use of loky, which joblib bundles without documenting."""

import multiprocessing
from typing import Any


def get_spawn_context() -> Any:
    """Return a way to start a fresh Python. Unlike "spawn", loky does not rerun the main script."""
    try:
        from joblib.externals.loky.backend import get_context

        return get_context("loky")
    except (ImportError, ValueError):
        return multiprocessing.get_context("spawn")
