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
from harness.fitting.dependencies.callers import Caller, is_called_by_user
from harness.fitting.dependencies.digests import FileDigests, stamp_file
from harness.fitting.dependencies.events import PROCESS_EVENTS
from harness.fitting.dependencies.libraries import find_owner
from harness.fitting.dependencies.reads import UNSETTLED, Read, ReadKind

_DEVICES = re.compile(r"/(proc|sys)/|/dev/(null|zero|u?random|tty|stdout|stderr)$")
_SYSTEM_FILES = re.compile(r"/(etc|usr/(share|lib\w*)|lib\w*)/")
_READERS_OF_VARIABLES = {"os", "collections.abc", "_collections_abc"}
_ALL_VARIABLES = "*"
_SET_BY_WORKERS = ("OMP_NUM_THREADS",)
_MACHINE_VARIABLES = re.compile(r"PATH|HOME|TMPDIR|TE?MP|LANG(UAGE)?|LC_\w+|TERM|COLUMNS|LINES")
"""These describe the machine. They count only where the user's own code reads them."""
_PROBING_MODULES = ("platform", "ctypes.util", "uuid")
"""These start programs to learn about the machine."""
_READERS_OF_TIMES = (None, "stat", "lstat", "getmtime", "getctime", "getsize")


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
        case "time":
            stamp = stamp_file(read.name)
            return stamp and digests.digest(stamp.modified_ns, stamp.size)
    if read.name == _ALL_VARIABLES:
        return digests.digest(sorted(os.environ.keys() - _SET_BY_WORKERS))
    return digests.digest(read.name, os.environ[read.name]) if read.name in os.environ else None


class FileLog:
    """Turns the events of one fit into reads.

    Attributes:
        digests, inputs, unknown: As in `FitDependencies`.
        written: The files and folders that the fit made or opened for writing.
    """

    def __init__(
        self, files: FileDigests, outside: Container[FrameType], has_user_code: bool
    ) -> None:
        self.digests: dict[Read, str | None] = {}
        self.inputs: set[Read] = set()
        self.unknown: str | None = None
        self._files, self._outside, self._has_user_code = files, outside, has_user_code
        self._folder = Path.cwd()
        self.written: set[Path] = set()
        self._stamps: dict[Read, list[digests.FileStamp | None]] = {}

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
            if kind != "variable":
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
        for read in [read for read in self._stamps if read in self.digests]:
            if self._is_own_output(read, outputs):
                del self.digests[read]
                self.inputs.discard(read)
            elif self._folder / read.name in self.written:
                self.inputs.discard(read)  # The fit itself changed the file after reading it.
            elif not self._is_unchanged(read):
                self.digests[read] = UNSETTLED
                if read.kind == "path":  # Compiled code may have written it.
                    self.inputs.discard(read)

    def _is_own_output(self, read: Read, outputs: Iterable[Path]) -> bool:
        path = self._folder / read.name
        if not path.exists() and not self.written.isdisjoint(path.parents):
            return True  # It was in a temporary folder.
        if read.kind == "tree":
            return any(output.is_relative_to(path) for output in outputs)
        had_content = read.kind == "file" and self.digests[read] is not None
        return path in self.written and not had_content

    def _is_unchanged(self, read: Read) -> bool:
        with suppress(OSError):
            same_stamps = _stamp(read) == self._stamps[read]
            return same_stamps and digest_read(read, self._files) == self.digests[read]
        return False

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "os.environ":
            self._on_variable(arguments[1] if arguments[1:] else _ALL_VARIABLES)
        elif event in PROCESS_EVENTS:
            self._on_process(event, arguments)
        elif event == "socket.connect":
            if not Caller.find(self._outside).is_importing:
                self.unknown = "connects to a server, whose answers may change"
        elif event == "os.stat" and not is_called_by_user(self._outside):
            return  # Libraries look at thousands of paths, and open those that matter.
        elif name := self._name_path(event, arguments):
            caller = Caller.find(self._outside)
            is_system = _SYSTEM_FILES.match(name) and not is_called_by_user(self._outside)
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
        if _DEVICES.match(name) or find_owner(name) != "user":
            return None
        return str(Path(name) if Path.cwd() == self._folder else Path(name).absolute())

    def _on_path(self, event: str, arguments: tuple[Any, ...], name: str, caller: Caller) -> None:
        path = self._folder / name
        if event == "os.stat":
            self.note("path", name, is_input=True)
            if caller.called in _READERS_OF_TIMES:
                self.note("time", name)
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
            if event == "sqlite3.connect" and (log := stamp_file(f"{name}-wal")) and log.size:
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
        if not self._has_user_code or not isinstance(name, str) or name in _SET_BY_WORKERS:
            return
        caller = Caller.find(self._outside)
        is_asked_for = caller.between <= _READERS_OF_VARIABLES
        is_relevant = is_asked_for or not _MACHINE_VARIABLES.fullmatch(name)
        if caller.modules and is_relevant and not caller.is_importing:
            # A copy of the whole environment holds much that differs between machines.
            is_scanned = name == _ALL_VARIABLES or Read("variable", _ALL_VARIABLES) in self.digests
            self.note("variable", name, is_input=is_asked_for and not is_scanned)

    def _on_process(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Libraries start programs to count the cores, and joblib to run their own code."""
        caller = Caller.find(self._outside)
        if caller.is_importing or not caller.between.isdisjoint(_PROBING_MODULES):
            return
        if event == "subprocess.Popen" and not is_called_by_user(self._outside):
            is_unseen = _names_user_file(arguments[1])
        else:  # Popen may go on to raise an event of a lower level for the same process.
            is_repeated = event != "subprocess.Popen" and "subprocess" in caller.between
            is_unseen = self._has_user_code and not is_repeated
        if is_unseen:
            self.unknown = "starts another process, whose reads cannot be seen"


def _names_user_file(command: Any) -> bool:
    words = command[1:] if isinstance(command, list | tuple) else []
    paths = map(os.fsdecode, words)
    return any(digests.describe_path(p) == "file" and find_owner(p) == "user" for p in paths)


def _stamp(read: Read) -> list[digests.FileStamp | None]:
    """Return what shows a file that was swapped and then put back."""
    if read.kind == "tree":
        return [stamp_file(path) for path in digests.list_tree(read.name)]
    return [stamp_file(read.name)] if read.kind == "file" else []
