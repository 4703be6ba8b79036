"""Where results go, and writing that either completes or leaves nothing behind."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from harness.errors import HarnessError

OUTPUTS = Path("outputs")


def folder_name(name: str) -> str:
    """Make a study's name safe as a folder's on any system."""
    return re.sub(r"[^\w.-]+", "_", name).strip(".")[:100] or "_"


def run_stamp() -> str:
    """Name a run's folder. The suffix keeps runs of the same second apart."""
    return f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}"


def unwritable(place: object, error: OSError) -> HarnessError:
    """Build the error for a file or folder that cannot be written."""
    reason = os.strerror(error.errno) if error.errno else str(error)
    return HarnessError(
        f"cannot write to {place}: {reason}.",
        "Free some space or work in a writable folder, then run the same command again.",
    )


@contextmanager
def writing(place: Path) -> Iterator[None]:
    """Turn a full or read-only disk into an error that names `place`."""
    try:
        yield
    except OSError as error:
        raise unwritable(place, error) from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` once the block has finished."""
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            with suppress(OSError):
                scratch.unlink()
