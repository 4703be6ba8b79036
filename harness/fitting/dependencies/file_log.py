"""The files, folders, variables and programs that one fit uses."""

import hashlib
import os
import re
from collections.abc import Container, Iterable
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

from harness.fitting.dependencies import digests
from harness.fitting.dependencies.callers import Caller
from harness.fitting.dependencies.digests import FileDigests, stamp_file
from harness.fitting.dependencies.events import PROCESS_EVENTS
from harness.fitting.dependencies.libraries import find_owner
from harness.fitting.dependencies.reads import UNSETTLED, Read, ReadKind

_DEVICES = re.compile(r"/(proc|sys)/|/dev/(null|zero|u?random|tty|stdout|stderr)$")
_SYSTEM_FILES = re.compile(r"/(etc|usr/(share|lib\w*)|lib\w*)/")
_READERS_OF_VARIABLES = {"os", "collections.abc", "_collections_abc"}
_SET_BY_WORKERS = ("OMP_NUM_THREADS",)


def digest_read(read: Read, files: FileDigests) -> str | None:
    """Return the present digest of a file, a folder or a variable."""
    match read.kind:
        case "file":
            return files.of_file(read.name)
        case "tree":
            return files.of_tree(read.name)
        case "folder":
            return digests.digest_listing(read.name)
        case "path":
            return digests.describe_path(read.name)
    return digests.digest(read.name, os.environ[read.name]) if read.name in os.environ else None


class FileLog:
    """Turns the events of one fit into reads.

    Attributes:
        digests, inputs, unknown: As in `Reads`.
        written: The files and folders that the fit made or opened for writing.
    """

    def __init__(self, files: FileDigests, outside: Container[FrameType], is_users: bool) -> None:
        self.digests: dict[Read, str | None] = {}
        self.inputs: set[Read] = set()
        self.unknown: str | None = None
        self._files, self._outside, self._is_users = files, outside, is_users
        self._folder = Path.cwd()
        self.written: set[Path] = set()
        self._stamps: dict[Read, list[digests.FileStamp]] = {}

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Note an event. A failure to do so must not become a failure of the fit."""
        try:
            self._on_event(event, arguments)
        except Exception as error:
            self.unknown = f"does something that cannot be followed ({event}: {error})"

    def note(self, kind: ReadKind, name: str, *, is_input: bool = False) -> None:
        """Digest something just before the fit reads it."""
        if (read := Read(kind, name)) in self.digests:
            return
        if len(self.digests) >= digests.MAX_FILES:
            self.unknown = f"reads over {digests.MAX_FILES:,} files"
            return
        try:
            self._stamps[read] = _stamp(read)
            self.digests[read] = digest_read(read, self._files)
        except OSError as error:
            self.unknown = f"names a folder that cannot be kept track of ({error})"
        if is_input:
            self.inputs.add(read)

    def note_content(self, name: str, content: bytes) -> None:
        """Note a file whose content the fit was given from memory."""
        self.digests[Read("file", name)] = hashlib.sha256(content).hexdigest()
        self.inputs.add(Read("file", name))

    def finish(self, outputs: Iterable[Path]) -> None:
        """Leave out what the fit wrote, and notice what changed while it was being read.

        `outputs` are all that this process's fits have opened for writing, and may still hold open.
        """
        is_named = any(read.kind == "tree" for read in self.digests)
        made = {parent for path in outputs for parent in (path, *path.parents)} if is_named else ()
        for read, before in list(self.digests.items()):
            if read not in self._stamps or read.kind == "variable":
                continue
            path = self._folder / read.name
            is_output = path in (made if read.kind == "tree" else self.written)
            is_scratch = not path.exists() and not self.written.isdisjoint(path.parents)
            if is_scratch or (is_output and (read.kind != "file" or before is None)):
                del self.digests[read]
                self.inputs.discard(read)
            elif is_output:
                self.inputs.discard(read)
            elif not self._is_unchanged(read):
                self.digests[read] = UNSETTLED
                if read.kind == "path":  # Compiled code may have written it.
                    self.inputs.discard(read)

    def _is_unchanged(self, read: Read) -> bool:
        with suppress(OSError):
            same_stamps = _stamp(read) == self._stamps[read]
            return same_stamps and digest_read(read, self._files) == self.digests[read]
        return False

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "os.environ":
            self._on_variable(arguments[1])
        elif event in PROCESS_EVENTS:
            self._on_process(event, arguments)
        elif event == "socket.connect":
            if not Caller.find(self._outside).is_importing:
                self.unknown = "connects to a server"
        elif name := self._name_path(event, arguments):
            caller = Caller.find(self._outside)
            is_system = not caller.is_direct and _SYSTEM_FILES.match(name)
            if not caller.is_importing and not is_system:
                self._on_path(event, arguments, name, caller)

    def _name_path(self, event: str, arguments: tuple[Any, ...]) -> str | None:
        """Return the path that an event is about, if it may be the user's."""
        given = arguments[1 if event == "os.rename" else 0]
        given = "." if given is None and event in ("os.listdir", "os.scandir") else given
        if not isinstance(given, str | bytes | os.PathLike):
            return None
        name = os.fsdecode(given)
        if event == "sqlite3.connect":
            name = name.removeprefix("file:").partition("?")[0].removeprefix(":memory:")
        if not name or (event == "ctypes.dlopen" and os.sep not in name):
            return None
        path = Path(name).absolute()
        if _DEVICES.match(name) or find_owner(str(path)) != "user":
            return None
        return str(Path(name)) if Path.cwd() == self._folder else str(path)

    def _on_path(self, event: str, arguments: tuple[Any, ...], name: str, caller: Caller) -> None:
        path = self._folder / name
        if event == "os.stat":
            if caller.is_direct:
                self.note("path", name, is_input=True)
        elif event in ("os.listdir", "os.scandir"):
            self.note("folder", name)
        elif event == "os.rename" or (event == "os.mkdir" and not path.exists()):
            self.written.add(path)
        elif event == "open":
            flags = arguments[2]
            if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
                self._on_read(name, caller)
            if flags & (os.O_WRONLY | os.O_RDWR):
                self.written.add(path)
        elif event != "os.mkdir":
            self._on_read(name, caller)
            if event == "sqlite3.connect" and (digests.stamp_file(f"{name}-wal") or (0,) * 4)[3]:
                self.unknown = f"reads {name}, which another program is writing"

    def _on_read(self, name: str, caller: Caller) -> None:
        path = self._folder / name
        if path.parent.name == "__pycache__":
            self._on_bytecode(path)
        elif path not in self.written and not path.is_dir():
            if path.exists() and not path.is_file():
                self.unknown = f"reads {name}, which is not a regular file"
            self.note("file", name, is_input=bool(caller.modules))

    def _on_bytecode(self, bytecode: Path) -> None:
        """A module that is loaded by its path may be run from bytecode, its source never opened."""
        with suppress(ValueError, OSError):
            source = source_from_cache(str(bytecode))
            self.note("file", source, is_input=True)
            now, header = Path(source).stat(), bytecode.read_bytes()[8:16]
            trusted = [
                (n & 0xFFFFFFFF).to_bytes(4, "little") for n in (int(now.st_mtime), now.st_size)
            ]
            if header == b"".join(trusted) and now.st_ctime_ns > bytecode.stat().st_ctime_ns:
                self.unknown = f"may run old bytecode of {source}; delete {bytecode}"

    def _on_variable(self, name: Any) -> None:
        if self._is_users and isinstance(name, str) and name not in _SET_BY_WORKERS:
            caller = Caller.find(self._outside)
            if caller.is_direct and not caller.is_importing:
                # One that Python reads for itself, such as TMPDIR, may differ between machines.
                self.note("variable", name, is_input=caller.between <= _READERS_OF_VARIABLES)

    def _on_process(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Libraries start programs to count the cores, and joblib to run their own code."""
        caller = Caller.find(self._outside)
        if event == "subprocess.Popen" and not caller.is_direct:
            words = arguments[1] if isinstance(arguments[1], list | tuple) else [arguments[1]]
            files = (Path(os.fsdecode(word)).absolute() for word in words[1:])
            is_unseen = any(os.path.isfile(f) and find_owner(str(f)) == "user" for f in files)  # noqa: PTH113 (it never raises)
        else:
            is_unseen = self._is_users
        if is_unseen and not caller.is_importing:
            self.unknown = "starts another process"


def _stamp(read: Read) -> list[digests.FileStamp]:
    """Return what shows a file that was swapped and then put back."""
    if read.kind == "tree":
        return [stamp_file(path) for path in digests.list_tree(read.name)]
    return [stamp_file(read.name)] if read.kind == "file" else []
