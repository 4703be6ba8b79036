"""The command line. Heavy imports wait until a command needs them, so that help is quick."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from harness.cli.commands import COMMANDS, run_command
from harness.cli.status import Status, say
from harness.cli.usage import usage
from harness.errors import HarnessError
from harness.version import VERSION

_OBJECTS_PER_COLLECTION = 100_000


def run() -> NoReturn:
    """The process's entry point."""
    # Importing scikit-learn makes a million objects and no garbage. Searching them again and
    # again, and once more at exit, would be a tenth of a small run.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    status = main()
    gc.freeze()
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.path.append(str(Path.cwd()))  # For the user's own estimators, loaders and metrics.
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        if arguments == ["--version"]:
            print(f"harness {VERSION}")
            return Status.DONE
        if arguments and arguments[0] in COMMANDS:
            return run_command(arguments)
        if {"-h", "--help"} & set(arguments):
            print(usage())
            return Status.DONE
        from harness.cli.app import run_app

        return run_app(arguments)
    except HarnessError as error:
        say(f"error: {error}")
        return Status.BAD_INPUT
    except BrokenPipeError:  # As in `harness | head`. Python would flush stdout again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Status.IN_PART
    except KeyboardInterrupt:
        fitting = not arguments or arguments[0] not in COMMANDS
        say("interrupted." + " The same command goes on from the stored fits." * fitting)
        return Status.INTERRUPTED
