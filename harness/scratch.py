"""Folders for files that are still being written, which are removed even after `kill -9`.

The owner of a scratch folder holds a lock on a file beside it. The system releases that lock when
the owner ends in any way, and whoever next works in the same place removes the folder.
"""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from harness.disk import writing

_PREFIX = ".writing-"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a new folder inside `parent`, and remove it with its content afterwards."""
    remove_abandoned(parent)
    folder = parent / f"{_PREFIX}{secrets.token_hex(8)}"
    with ExitStack() as stack:
        with writing(parent):
            parent.mkdir(parents=True, exist_ok=True)
            stack.callback(_remove_lock, folder)
            with suppress(NotImplementedError):  # Some network file systems have no locks.
                stack.enter_context(_lock(folder))
            folder.mkdir()
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def remove_abandoned(parent: Path) -> None:
    """Remove the scratch folders in `parent` whose owners have ended."""
    with suppress(OSError):
        for folder in filter(Path.is_dir, parent.glob(f"{_PREFIX}*")):
            with suppress(OSError, NotImplementedError):  # A lock's timeout is an OSError.
                with _lock(folder):
                    shutil.rmtree(folder)
                _remove_lock(folder)


def _lock(folder: Path) -> FileLock:
    return FileLock(f"{folder}.lock", timeout=0)


def _remove_lock(folder: Path) -> None:
    with suppress(OSError):
        Path(f"{folder}.lock").unlink()
