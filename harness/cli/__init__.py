"""The command line. Heavy imports wait until a command needs them, so that help is quick."""

import gc
import importlib
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from harness.cli.status import ExitStatus, print_message
from harness.cli.usage import COMMANDS, format_help, make_parser
from harness.errors import HarnessError
from harness.version import VERSION

_OBJECTS_PER_COLLECTION = 100_000


def run() -> NoReturn:
    """The entry point: set up a process that is ours alone, run the command, and exit."""
    # Nearly all objects come from imports and stay, so collect garbage rarely, and never at exit.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    # OpenBLAS's idle threads would keep a core busy that the workers or MLflow's logger could use.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = main(fork=True)
    except BrokenPipeError:  # As in `harness | head`. Python would flush stdout again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = ExitStatus.INCOMPLETE
    gc.freeze()
    sys.exit(status)


def main(argv: Sequence[str] | None = None, *, fork: bool = False) -> ExitStatus:
    """Run one command and return its exit status. It leaves the process as it found it.

    Args:
        argv: The command's arguments. By default, those of the process.
        fork: Whether workers may start as copies of this process, which is quicker. That is safe
            only if no estimator has run in it. Its objects are then frozen with `gc.freeze`.
    """
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        with _restored_environment(), _importable(Path.cwd()):
            return _dispatch(arguments, fork)
    except HarnessError as error:
        print_message(f"error: {error}")
        return ExitStatus.BAD_INPUT
    except KeyboardInterrupt:
        if arguments and arguments[0] in COMMANDS:
            print_message("interrupted.")
        else:
            print_message("interrupted. The same command goes on from the stored fits.")
        return ExitStatus.INTERRUPTED


def _dispatch(arguments: list[str], fork: bool) -> ExitStatus:
    if arguments == ["--version"]:
        print(f"harness {VERSION}")
        return ExitStatus.DONE
    if arguments and arguments[0] in COMMANDS:
        flags = make_parser(arguments[0]).parse_intermixed_args(arguments[1:])
        from harness.cli.commands import run_command

        return run_command(arguments[0], flags)
    if {"-h", "--help"} & set(arguments):
        print(format_help())
        return ExitStatus.DONE
    from harness.cli.app import run_app

    return run_app(arguments, fork=fork)


@contextmanager
def _restored_environment() -> Iterator[None]:
    """Undo the settings of Hydra and MLflow, which both read them from the environment."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _importable(folder: Path) -> Iterator[None]:
    """Let a config name the estimators, loaders and metrics that the user keeps in `folder`.

    Their modules are unloaded afterwards, so that the next command reads the files again.
    """
    path_before, modules_before = list(sys.path), set(sys.modules)
    sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        imported = sys.modules.keys() - modules_before
        own = {name for name in imported if "." not in name and _is_from(folder, name)}
        for name in imported:
            if name.partition(".")[0] in own:
                del sys.modules[name]
        sys.path[:] = path_before


def _is_from(folder: Path, module: str) -> bool:
    spec = getattr(sys.modules[module], "__spec__", None)
    if spec is None:
        return False
    places = spec.submodule_search_locations or [spec.origin]
    return any(place and Path(place).parent == folder for place in places)
