"""Digests of values, of compiled code, and of what is on disk."""

import hashlib
import os
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

MAX_FILES = 10_000
_SETTLED_NANOSECONDS = 2e9
"""Some file systems keep times to two seconds, so a file this new can change and look the same."""


class FileStamp(NamedTuple):
    """What changes whenever a file is written or replaced, even with its old time kept."""

    changed_ns: int
    modified_ns: int
    size: int
    mode: int
    inode: int


def digest(*parts: Any) -> str:
    """Digest bytes, numeric arrays, and other values by their `repr`."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = part.astype("<f8").tobytes()
        content = part if isinstance(part, bytes) else repr(part).encode()
        total.update(len(content).to_bytes(8) + content)
    return total.hexdigest()


def digest_code(code: CodeType) -> str:
    """Digest what a function does. Its file and line numbers do not count."""

    def describe(constant: Any) -> Any:
        if isinstance(constant, CodeType):
            return digest_code(constant)
        return sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant

    constants = [describe(constant) for constant in code.co_consts]
    return digest(code.co_qualname, code.co_code, constants, code.co_names, code.co_varnames)


def stamp_file(path: str) -> FileStamp | None:
    """Return the stamp of a file or a folder, or None if there is none."""
    try:
        link, target = os.lstat(path), Path(path).stat()
    except (OSError, ValueError):
        return None
    changed = max(link.st_ctime_ns, target.st_ctime_ns, target.st_mtime_ns)
    return FileStamp(changed, target.st_mtime_ns, target.st_size, target.st_mode, target.st_ino)


def describe_path(path: str) -> str | None:
    """Say whether a path is a `file` or a `folder`. None means that nothing is there."""
    if (stamp := stamp_file(path)) is None:
        return None
    return "folder" if stat.S_ISDIR(stamp.mode) else "file"


def digest_listing(folder: str) -> str | None:
    """Digest the names in a folder."""
    try:
        return digest(sorted(_list_names(folder)))
    except OSError:
        return None


def list_tree(path: str) -> list[str]:
    """Return a path and all that is below it, through links to folders too."""
    found, visited = [path], set()
    for entry in found:  # The list grows as folders are met.
        if describe_path(entry) == "folder" and (real := Path(entry).resolve()) not in visited:
            visited.add(real)
            found += sorted(str(Path(entry, name)) for name in _list_names(entry))
        if len(found) > MAX_FILES:
            raise OSError(f"{path} has over {MAX_FILES:,} files")
    return found


def _list_names(folder: str) -> Iterator[str]:
    return (entry.name for entry in Path(folder).iterdir() if entry.name != "__pycache__")


class FileDigests:
    """Digests the content of files. One that has not changed since is not read again."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[FileStamp, str]] = {}

    def of_file(self, path: str) -> str | None:
        """Return the digest of a regular file, or None if there is none that can be read."""
        stamp = stamp_file(path)
        if stamp is None or not stat.S_ISREG(stamp.mode):
            return None
        known_stamp, known = self._known.get(path, (None, None))
        if stamp == known_stamp:
            return known
        is_settled = time.time_ns() - stamp.changed_ns > _SETTLED_NANOSECONDS
        try:
            with Path(path).open("rb") as file:
                content = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError:
            return None
        if is_settled:
            self._known[path] = stamp, content
        return content

    def of_tree(self, path: str) -> str | None:
        """Return the digest of a file, or of a folder with all that is in it."""
        if stamp_file(path) is None:
            return None
        return digest([(entry, self.of_file(entry)) for entry in list_tree(path)])
